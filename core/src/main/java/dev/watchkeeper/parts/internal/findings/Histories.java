package dev.watchkeeper.parts.internal.findings;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.write.WriteRecord;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * The last reconciles of each of a controller's objects. An object has room for its own alone, so a hot loop pushes out
 * nobody else's. Past a budget for all, the objects that have been quiet longest are forgotten. Not thread-safe.
 */
public final class Histories {
    public static final int PER_OBJECT = 20;

    /** In records, writes, fields and warnings, each of which takes about 150 bytes. */
    static final int BUDGET = 20_000;

    private final Map<Key, Deque<ReconcileRecord>> objects = new LinkedHashMap<>();
    private int weight;

    void add(ReconcileRecord record) {
        Deque<ReconcileRecord> own = objects.remove(record.key());
        own = own == null ? new ArrayDeque<>(2) : own;
        objects.put(record.key(), own);
        own.addFirst(record);
        weight += weightOf(record);
        if (own.size() > PER_OBJECT) {
            weight -= weightOf(own.removeLast());
        }
        while (weight > BUDGET && objects.size() > 1) {
            Iterator<Deque<ReconcileRecord>> quietest = objects.values().iterator();
            quietest.next().forEach(old -> weight -= weightOf(old));
            quietest.remove();
        }
    }

    private static int weightOf(ReconcileRecord record) {
        int sum = 1
                + record.triggers().size()
                + record.warnings().size()
                + record.deletions().size()
                + record.error().length() / 100;
        for (WriteRecord write : record.sent()) {
            sum += 1 + (write.fields() == null ? 0 : write.fields().size());
        }
        return sum;
    }

    /** Each object's newest first. */
    List<ReconcileRecord> of(Predicate<Key> keys) {
        return objects.entrySet().stream()
                .filter(entry -> keys.test(entry.getKey()))
                .flatMap(entry -> entry.getValue().stream())
                .toList();
    }
}
