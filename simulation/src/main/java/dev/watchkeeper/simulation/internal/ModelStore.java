package dev.watchkeeper.simulation.internal;

import dev.watchkeeper.informer.StateStore;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A store that outlives processes. While it is failing, a commit may or may not have happened. */
final class ModelStore {
    private final World world;
    private final Map<String, Map<String, byte[]>> checkpoints = new HashMap<>();
    private long failsUntil;

    ModelStore(World world) {
        this.world = world;
    }

    void fail(long nanos) {
        failsUntil = world.now() + nanos;
    }

    StateStore connect() {
        return (name, takeOver) -> {
            requireUp();
            Map<String, byte[]> rows = checkpoints.computeIfAbsent(name, unused -> new HashMap<>());
            return new StateStore.Checkpoint() {
                @Override
                public void load(BiConsumer<String, byte[]> entries) {
                    rows.forEach(entries);
                }

                @Override
                public void commit(Map<String, byte @Nullable []> entries, int changes) throws IOException {
                    if (world.now() >= failsUntil || world.random.nextBoolean()) {
                        entries.forEach((key, value) -> rows.compute(key, (unused, old) -> value));
                    }
                    requireUp();
                }

                @Override
                public void close() {}
            };
        };
    }

    private void requireUp() throws IOException {
        if (world.now() < failsUntil) {
            throw new IOException("the store is down");
        }
    }
}
