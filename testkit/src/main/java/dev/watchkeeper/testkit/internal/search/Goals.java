package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What the user of an exploration has said of its samples and their fields. Only the exploration changes it. */
public final class Goals {
    public final List<ObjectNode> samples = new ArrayList<>();
    public final Set<String> fixed = new HashSet<>();
    public final Set<String> withoutEffect = new HashSet<>();
    public final Map<String, List<JsonNode>> values = new HashMap<>();
    public Duration budget = Duration.ofMinutes(2);
    public long seed;

    /** Whether a field, or one that it is part of, is among some. */
    static boolean isAmong(Set<String> fields, String field) {
        return fields.stream()
                .anyMatch(each -> field.equals(each) || field.startsWith(each + ".") || field.startsWith(each + "["));
    }

    /** The step that makes the samples, with one of them replaced. */
    Step create(ObjectNode sample, ObjectNode replacement, String how) {
        return Step.all(samples.stream()
                .map(each -> each.equals(sample)
                        ? Step.apply("create " + Step.titleOf(each) + how, replacement)
                        : Step.apply("create " + Step.titleOf(each), each))
                .toList());
    }
}
