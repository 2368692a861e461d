package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * What is left to try, the likeliest first. Trying one thing may add others.
 *
 * <p>A pass needs all that is required. How many extras are tried follows from the budget and from the runs so far, and
 * never from the clock. So the clock can only end a search that would not have passed yet.
 */
final class Agenda {
    /** The order of the work. */
    enum Rank {
        DELETION,
        /** The fields that stateful operators are most often wrong about, each by itself. */
        SINGLE_FIELDS,
        /** After a delete in an edit, what the operator knew by that object is gone. */
        CRASHES_AFTER_DELETES,
        CRASHES_OF_SAMPLE,
        GROUPS,
        CHILDREN,
        EFFECTS,
        EDITED_CHILDREN,
        EXTRAS
    }

    /** Ends the search from within a piece of work. */
    static final class Over extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Over() {
            super(null, null, false, false);
        }
    }

    private static final Duration BETWEEN_REPORTS = Duration.ofSeconds(10);

    /** The shares of the budget up to which extras are begun: of all the work, or else of the extras alone. */
    private static final double SHARE_OF_ALL = 0.75;

    private static final double SHARE_OF_EXTRAS = 0.1;

    private record Item(Rank rank, int later, long order, String sort, boolean required, Runnable work) {}

    private final Queue<Item> items = new PriorityQueue<>(
            Comparator.comparing(Item::rank).thenComparingInt(Item::later).thenComparingLong(Item::order));
    private final Map<String, Integer> untried = new TreeMap<>();
    private final Goals goals;
    private final Judge judge;
    private final Deadline end;
    private Deadline report = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS);
    private Duration onExtras = Duration.ZERO;
    private int required;

    Agenda(Goals goals, Judge judge) {
        this.goals = goals;
        this.judge = judge;
        end = Deadline.after(Clock.SYSTEM, goals.budget);
    }

    /** The seed and the {@code id} order those of one rank. {@code sort} is a plural noun. */
    void require(Rank rank, String id, String sort, Runnable work) {
        required++;
        items.add(new Item(rank, 0, orderOf(id), sort, true, work));
    }

    /** {@code later} is how far it is behind the first of its rank. */
    void addExtra(Rank rank, int later, String id, String sort, Runnable work) {
        items.add(new Item(rank, later, orderOf(id), sort, false, work));
    }

    private long orderOf(String id) {
        return new SplittableRandom(goals.seed * 31 + id.hashCode()).nextLong();
    }

    void run(Supplier<String> progress) {
        judge.beforeEachRun(() -> {
            if (Thread.currentThread().isInterrupted()
                    || (end.hasPassed() && (required > 0 || judge.verdict.hasFailures()))) {
                throw new Over();
            }
            if (report.hasPassed()) {
                report = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS);
                goals.progress.accept(progress.get());
            }
        });
        for (Item item = items.poll(); item != null; item = items.poll()) {
            Duration before = judge.effort();
            if (!item.required && exceeds(before, SHARE_OF_ALL) && exceeds(onExtras, SHARE_OF_EXTRAS)) {
                untried.merge(item.sort, 1, Integer::sum);
                continue;
            }
            try {
                item.work.run();
            } catch (RuntimeException | Error e) {
                items.add(item);
                throw e;
            }
            required -= item.required ? 1 : 0;
            onExtras = item.required ? onExtras : onExtras.plus(judge.effort().minus(before));
        }
    }

    private boolean exceeds(Duration effort, double share) {
        return effort.toMillis() >= goals.budget.toMillis() * share;
    }

    /** Such as "3 crashes, 2 children"; empty if nothing of that kind is left. */
    String left(boolean ofRequired) {
        Map<String, Integer> counts = new TreeMap<>(ofRequired ? Map.of() : untried);
        items.stream()
                .filter(item -> item.required == ofRequired)
                .forEach(item -> counts.merge(item.sort, 1, Integer::sum));
        return counts.entrySet().stream()
                .map(each -> each.getKey() + " (" + each.getValue() + ")")
                .collect(Collectors.joining(", "));
    }
}
