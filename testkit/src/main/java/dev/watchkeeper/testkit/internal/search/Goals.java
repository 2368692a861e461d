package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Backoff;
import dev.watchkeeper.testkit.Exploration;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;

/** What the user of an exploration has said of its fields and its size. Only the exploration changes it. */
public final class Goals {
    private static final Duration LONGEST = Duration.ofDays(30);

    public final Set<String> fixed = new HashSet<>();
    public final Set<String> withoutEffect = new HashSet<>();
    public final Set<String> only = new TreeSet<>();
    public final Set<String> skipped = new TreeSet<>();
    public final Map<String, List<JsonNode>> values = new HashMap<>();
    public long seed;
    public Consumer<String> progress = LoggerFactory.getLogger(Exploration.class)::info;
    Duration budget = Duration.ofMinutes(2);
    int part = 1;
    int parts = 1;

    public void setBudget(Duration time) {
        if (Backoff.positive("the budget", time).compareTo(LONGEST) > 0) {
            throw new IllegalArgumentException("the budget is at most 30 days");
        }
        budget = time;
    }

    public void setPart(int number, int count) {
        if (number < 1 || number > count) {
            throw new IllegalArgumentException("there is no part " + number + " of " + count + "; parts count from 1");
        }
        part = number;
        parts = count;
    }

    /** Whether the thing with this number is for this part of the search. */
    boolean isInPart(int number) {
        return Math.floorMod(number, parts) == part - 1;
    }

    /** Whether a field, or one that it is part of, is among some. */
    static boolean isAmong(Set<String> fields, String field) {
        return fields.stream().anyMatch(each -> isWithin(each, field));
    }

    static boolean isWithin(String outer, String field) {
        return field.startsWith(outer)
                && (field.length() == outer.length() || ".[".indexOf(field.charAt(outer.length())) >= 0);
    }
}
