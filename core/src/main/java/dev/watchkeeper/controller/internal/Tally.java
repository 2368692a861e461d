package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.transport.Kind;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** What one pass has done through its clients. A reconciler may use them from several threads. */
final class Tally {
    final LongAdder apiNanos = new LongAdder();
    final LongAdder writes = new LongAdder();
    final LongAdder skipped = new LongAdder();
    /** The targets that were applied, created or changed, and so are not to be pruned. */
    final Set<String> kept = ConcurrentHashMap.newKeySet();

    volatile boolean over;

    static String id(Kind<?> kind, Key key) {
        return kind.group() + "/" + kind.name() + "/" + key;
    }
}
