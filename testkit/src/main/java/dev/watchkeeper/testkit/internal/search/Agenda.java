package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What is left to try, the likeliest first, for as long as the budget lasts. Trying one thing may add others. */
final class Agenda {
    private static final Logger log = LoggerFactory.getLogger("dev.watchkeeper.testkit.Exploration");
    private static final Duration BETWEEN_REPORTS = Duration.ofSeconds(10);

    private record Item(int rank, long order, String sort, Runnable work) {}

    private final Queue<Item> items =
            new PriorityQueue<>(Comparator.comparingInt(Item::rank).thenComparingLong(Item::order));
    private final Map<String, Integer> done = new TreeMap<>();
    private final Random random;
    private final Deadline end;

    Agenda(Duration budget, long seed) {
        random = new Random(seed);
        end = Deadline.after(Clock.SYSTEM, budget);
    }

    /** The seed orders those of one rank. {@code sort} is a plural noun. */
    void add(int rank, String sort, Runnable work) {
        items.add(new Item(rank, random.nextLong(), sort, work));
    }

    void run(IntSupplier failures) {
        for (Deadline report = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS); !items.isEmpty() && !end.hasPassed(); ) {
            Item item = items.remove();
            item.work.run();
            done.merge(item.sort, 1, Integer::sum);
            if (report.hasPassed()) {
                report = Deadline.after(Clock.SYSTEM, BETWEEN_REPORTS);
                log.info(
                        "Tried {}; {} more are due; {} failures so far",
                        describe(done),
                        items.size(),
                        failures.getAsInt());
            }
        }
    }

    Map<String, Integer> done() {
        return done;
    }

    Map<String, Integer> left() {
        return items.stream().collect(Collectors.toMap(Item::sort, item -> 1, Integer::sum, TreeMap::new));
    }

    static String describe(Map<String, Integer> counts) {
        return counts.entrySet().stream()
                .map(each -> each.getValue() + " " + each.getKey())
                .collect(Collectors.joining(", "));
    }
}
