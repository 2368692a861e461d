package dev.watchkeeper.simulation.internal.controllers;

import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A store that all of a hub's replicas see, as PostgreSQL is. Opening a checkpoint fences its earlier writer out. */
final class SharedStore {
    private final Map<String, Map<String, byte[]>> checkpoints = new HashMap<>();
    private final Map<String, Integer> epochs = new HashMap<>();

    StateStore connect(BooleanSupplier dead) {
        return new StateStore() {
            @Override
            public boolean isShared() {
                return true;
            }

            @Override
            public boolean mayHave(String name) {
                return checkpoints.containsKey(name);
            }

            @Override
            public Checkpoint open(String name, boolean takeOver) throws IOException {
                requireAlive();
                Map<String, byte[]> rows = checkpoints.computeIfAbsent(name, unused -> new TreeMap<>());
                Integer epoch = epochs.merge(name, 1, Integer::sum);
                return new Checkpoint() {
                    @Override
                    public void load(BiConsumer<String, byte[]> entries) {
                        rows.forEach(entries);
                    }

                    @Override
                    public void commit(Map<String, byte @Nullable []> entries, int changes) throws IOException {
                        requireAlive();
                        if (!epoch.equals(epochs.get(name))) {
                            throw new StateException(name + " has been taken over", null);
                        }
                        entries.forEach((key, value) -> rows.compute(key, (unused, old) -> value));
                    }

                    @Override
                    public void close() {}
                };
            }

            private void requireAlive() throws IOException {
                if (dead.getAsBoolean()) {
                    throw new IOException("the process is dead");
                }
            }
        };
    }
}
