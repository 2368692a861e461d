package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where a cluster's writes end. By default that is the cluster; a plan keeps what they would have made of it. */
public interface Destination {
    Destination CLUSTER = new Destination() {};

    default boolean isDryRun() {
        return false;
    }

    default Transport guarding(Transport wire) {
        return wire;
    }

    default JsonCodec observing(JsonCodec classes) {
        return classes;
    }

    /** The end of the chain of writers. {@code name} says who writes. */
    default Writer writer(
            Writer server, String fieldManager, Function<Target<?>, Observed> read, Supplier<String> name) {
        return server;
    }

    /** The same for a write that its caller only tries out. */
    default Writer trying(Writer server) {
        return server;
    }

    /** A state that the server does not know of; null if there is none. */
    default @Nullable Observed find(Target.Id id) {
        return null;
    }

    /** All such objects of a kind. */
    default Stream<Observed> all(Kind<?> kind) {
        return Stream.empty();
    }
}
