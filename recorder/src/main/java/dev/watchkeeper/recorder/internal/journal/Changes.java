package dev.watchkeeper.recorder.internal.journal;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** How two states of an object differ, and who made them differ. */
public final class Changes {
    private static final int SHOWN = 8;
    private static final Set<String> BOOKKEEPING =
            Set.of("/metadata/resourceVersion", "/metadata/generation", "/metadata/managedFields");

    private final ArrayNode changes = JsonNodeFactory.instance.arrayNode();
    /** Each change's path, as names and indexes. */
    private final List<List<Object>> fields = new ArrayList<>();

    public Changes(JsonNode before, JsonNode after) {
        diff("", List.of(), before, after);
    }

    /** Each with its {@code path}, a JSON Pointer, and its {@code from} and {@code to}. */
    public ArrayNode json() {
        return changes;
    }

    private void diff(String path, List<Object> steps, JsonNode before, JsonNode after) {
        if (before.equals(after) || BOOKKEEPING.contains(path)) {
            return;
        }
        BiConsumer<Object, UnaryOperator<JsonNode>> descend = (step, child) -> diff(
                path + "/" + step.toString().replace("~", "~0").replace("/", "~1"),
                Stream.concat(steps.stream(), Stream.of(step)).toList(),
                child.apply(before),
                child.apply(after));
        if (before.isObject() && after.isObject()) {
            Stream.concat(before.propertyNames().stream(), after.propertyNames().stream())
                    .distinct()
                    .forEach(name -> descend.accept(name, node -> node.path(name)));
        } else if (before.isArray() && after.isArray()) {
            IntStream.range(0, Math.max(before.size(), after.size()))
                    .forEach(i -> descend.accept(i, node -> node.path(i)));
        } else {
            fields.add(steps);
            ObjectNode change = changes.addObject().put("path", path);
            if (!before.isMissingNode()) {
                change.set("from", before);
            }
            if (!after.isMissingNode()) {
                change.set("to", after);
            }
        }
    }

    /**
     * The field managers of the fields that changed. Of several that share one, those whose entries have moved. Nobody
     * holds a field that was removed, so for that the entry whose time has moved speaks.
     */
    public List<String> managers(JsonNode entriesBefore, JsonNode entries) {
        Set<JsonNode> unmoved = entriesBefore.valueStream().collect(Collectors.toSet());
        Set<JsonNode> oldTimes = entriesBefore.valueStream().map(Changes::stamp).collect(Collectors.toSet());
        Set<String> names = new TreeSet<>();
        for (int i = 0; i < fields.size(); i++) {
            List<Object> field = fields.get(i);
            List<JsonNode> holders = changes.get(i).has("to")
                    ? closestHolders(entries, field)
                    : entries.valueStream()
                            .filter(entry -> !entriesBefore.isEmpty() && !oldTimes.contains(stamp(entry)))
                            .toList();
            List<JsonNode> moved =
                    holders.stream().filter(entry -> !unmoved.contains(entry)).toList();
            (moved.isEmpty() ? holders : moved).forEach(entry -> names.add(Facts.text(entry, "/manager")));
        }
        return List.copyOf(names);
    }

    /** One that holds the field itself comes before one that holds only what it lies in. */
    private static List<JsonNode> closestHolders(JsonNode entries, List<Object> field) {
        ToIntFunction<JsonNode> closeness =
                entry -> entry.path("fieldsV1").isEmpty() ? -1 : depthHeld(entry.path("fieldsV1"), field);
        int closest = entries.valueStream().mapToInt(closeness).max().orElse(-1);
        return entries.valueStream()
                .filter(entry -> closest >= 0 && closeness.applyAsInt(entry) == closest)
                .toList();
    }

    /**
     * How many steps of a path a set holds; -1 if it leaves the path. A set without members holds all below it. A
     * list's elements are not told apart.
     */
    private static int depthHeld(JsonNode set, List<Object> steps) {
        if (steps.isEmpty() || set.isEmpty()) {
            return 0;
        }
        return set.properties().stream()
                .filter(member -> steps.get(0) instanceof String name
                        ? member.getKey().equals("f:" + name)
                        : !member.getKey().equals("."))
                .mapToInt(member -> depthHeld(member.getValue(), steps.subList(1, steps.size())))
                .filter(depth -> depth >= 0)
                .map(depth -> depth + 1)
                .max()
                .orElse(-1);
    }

    /** Those whose entries are as old as the object. The server's clock may pass a second in between. */
    public static List<String> makers(JsonNode entries, String created) {
        return created.isEmpty()
                ? List.of()
                : stampedFirst(
                        entries,
                        Comparator.naturalOrder(),
                        time -> time.compareTo(
                                        Instant.parse(created).plusSeconds(1).toString())
                                <= 0);
    }

    /** Those whose entries are the newest. Times are to the second, so there may be several. */
    public static List<String> lastWriters(JsonNode entries) {
        return stampedFirst(entries, Comparator.reverseOrder(), time -> true);
    }

    private static List<String> stampedFirst(JsonNode entries, Comparator<String> order, Predicate<String> counts) {
        String first = entries.valueStream()
                .map(entry -> Facts.text(entry, "/time"))
                .filter(time -> !time.isEmpty())
                .min(order)
                .filter(counts)
                .orElse("never");
        return entries.valueStream()
                .filter(entry -> Facts.text(entry, "/time").equals(first))
                .map(entry -> Facts.text(entry, "/manager"))
                .distinct()
                .sorted()
                .toList();
    }

    private static JsonNode stamp(JsonNode entry) {
        return Json.object().setAll((ObjectNode) entry).without("fieldsV1");
    }

    /** As tables print it, and as {@link FieldPath} reads it. */
    public static String dotted(JsonNode change) {
        return Facts.text(change, "/path")
                .replaceFirst("^/", "")
                .replace('/', '.')
                .replace("~1", "/")
                .replace("~0", "~");
    }

    public static String describe(JsonNode changes) {
        return changes.valueStream()
                        .limit(SHOWN)
                        .map(change ->
                                dotted(change) + ": " + brief(change.path("from")) + " -> " + brief(change.path("to")))
                        .collect(Collectors.joining("; "))
                + (changes.size() > SHOWN ? "; and " + (changes.size() - SHOWN) + " more" : "");
    }

    private static String brief(JsonNode value) {
        return value.isMissingNode() ? "(none)" : Text.line(Json.text(value), 60);
    }
}
