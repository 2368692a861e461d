package dev.watchkeeper.informer.internal.spec;

import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.runtime.internal.Text;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Delivery}. */
public record DeliverySpec(Mode mode, String name, @Nullable Duration resync) implements Delivery {
    public static final DeliverySpec COALESCED = new DeliverySpec(Mode.COALESCED, "handler", null);

    /** The three promises, weakest first. */
    public enum Mode {
        COALESCED,
        EVERY_CHANGE,
        DURABLE
    }

    public DeliverySpec {
        if (!name.matches("[A-Za-z0-9][A-Za-z0-9._/-]{0,252}")) {
            throw new IllegalArgumentException(
                    "a subscriber's name takes up to 253 letters, digits and ._/-, not '" + Text.line(name, 300) + "'");
        }
    }

    @Override
    public DeliverySpec named(String chosen) {
        return new DeliverySpec(mode, chosen, resync);
    }

    @Override
    public DeliverySpec withResync(Duration period) {
        return new DeliverySpec(mode, name, Backoff.positive("the resync period", period));
    }
}
