package dev.watchkeeper.informer.internal.reflector;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class WatchHealthTest {
    private long now;
    private final WatchHealth health = new WatchHealth(
            Duration.ofSeconds(40),
            new Clock() {
                @Override
                public long nanos() {
                    return now;
                }

                @Override
                public Instant now() {
                    return Instant.EPOCH.plusNanos(now);
                }

                @Override
                public void sleep(Duration time) {
                    now += time.toNanos();
                }
            },
            () -> {});

    @Test
    void whatIsReadAfterAWaitForAHandlerProvesNothingAboutThePresent() {
        long firstWatch = now;
        health.whileHeldUp(() -> now += Duration.ofHours(1).toNanos());
        health.proven();
        health.ranItsTime(firstWatch);
        assertThat(health.sinceComplete()).hasHours(1);

        health.ranItsTime(++now);
        assertThat(health.sinceComplete()).hasNanos(1);
    }
}
