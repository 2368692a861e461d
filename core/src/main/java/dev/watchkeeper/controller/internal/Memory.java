package dev.watchkeeper.controller.internal;

import dev.watchkeeper.transport.Kind;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What a controller remembers of one object between reconciles. Only the worker that holds the key changes it. */
final class Memory {
    /**
     * The last apply to one target.
     *
     * @param given a digest of the reconciler's very bytes, which is quick to check
     * @param sent a digest of the request, whatever the order of its members
     * @param live a digest of what came of it
     * @param shape the request without its values
     */
    record Applied(String given, String sent, String live, String resourceVersion, byte[] shape) {}

    private static final int MOST_APPLIES = 4096;

    final String uid;
    final Map<String, Applied> applied = new ConcurrentHashMap<>();
    /** Kinds with a write whose outcome is unknown, and when it failed. */
    final Map<Kind<?>, Long> unsure = new ConcurrentHashMap<>();

    volatile @Nullable Trouble trouble;
    volatile boolean undecodable;

    Memory(String uid) {
        this.uid = uid;
    }

    /** Forgetting costs one needless apply each, and keeps ever-changing names from piling up. */
    void remember(String target, Applied apply) {
        if (applied.size() >= MOST_APPLIES) {
            applied.clear();
        }
        applied.put(target, apply);
    }
}
