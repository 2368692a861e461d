package dev.watchkeeper.recorder.internal.journal;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** How two states of an object differ. A list's elements are paired as {@link ListPairing} says. */
public final class Changes {
    private static final int SHOWN = 8;
    private static final int LONGEST = 60;
    private static final Set<String> BOOKKEEPING =
            Set.of("/metadata/resourceVersion", "/metadata/generation", "/metadata/managedFields");

    /**
     * One difference.
     *
     * @param holders the entries of the new {@code managedFields} that hold the field; none for a field that has gone
     */
    record Field(String path, List<JsonNode> holders) {}

    /**
     * A field, with what each entry of {@code managedFields} says of it.
     *
     * @param element the key of the innermost list element that it lies in; empty if there is none
     */
    private record Place(String path, String element, List<FieldSet> sets) {
        Place member(String name) {
            return new Place(
                    path + "/" + name.replace("~", "~0").replace("/", "~1"),
                    element,
                    sets.stream().flatMap(set -> set.member(name).stream()).toList());
        }

        Place element(ListPairing.Pair pair) {
            return new Place(
                    path + "/" + pair.index(),
                    pair.key().isEmpty() ? element : pair.key(),
                    sets.stream()
                            .flatMap(set -> set.element(pair.after()).stream())
                            .toList());
        }
    }

    private final ArrayNode changes = JsonNodeFactory.instance.arrayNode();
    private final List<Field> fields = new ArrayList<>();

    public Changes(JsonNode before, JsonNode after) {
        this(before, after, MissingNode.getInstance());
    }

    /** With the {@code managedFields} of the later state. */
    public Changes(JsonNode before, JsonNode after, JsonNode managedFields) {
        diff(new Place("", "", FieldSet.of(managedFields)), before, after);
    }

    /** Each with its {@code path}, a JSON Pointer, its {@code from} and {@code to}, and perhaps its {@code element}. */
    public ArrayNode json() {
        return changes;
    }

    List<Field> fields() {
        return fields;
    }

    private void diff(Place place, JsonNode before, JsonNode after) {
        if (before.equals(after) || BOOKKEEPING.contains(place.path())) {
            return;
        }
        if (before.isObject() && after.isObject()) {
            Stream.concat(before.propertyNames().stream(), after.propertyNames().stream())
                    .distinct()
                    .forEach(name -> diff(place.member(name), before.path(name), after.path(name)));
        } else if (before.isArray() && after.isArray()) {
            var pairing = new ListPairing(before, after, FieldSet.keysIn(place.sets()));
            pairing.pairs().forEach(pair -> diff(place.element(pair), pair.before(), pair.after()));
            if (pairing.isReordered()) {
                // Nobody holds the order of a list with keys.
                add(place, before, after, set -> set.members().isEmpty());
            }
        } else {
            add(place, before, after, set -> !after.isMissingNode() || set.isAtomicList());
        }
    }

    private void add(Place place, JsonNode before, JsonNode after, Predicate<FieldSet> holds) {
        fields.add(new Field(
                place.path(),
                place.sets().stream().filter(holds).map(FieldSet::entry).toList()));
        ObjectNode change = changes.addObject().put("path", place.path());
        if (!place.element().isEmpty()) {
            change.put("element", place.element());
        }
        if (!before.isMissingNode()) {
            change.set("from", before);
        }
        if (!after.isMissingNode()) {
            change.set("to", after);
        }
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
        return changes.valueStream().limit(SHOWN).map(Changes::describeOne).collect(Collectors.joining("; "))
                + (changes.size() > SHOWN ? "; and " + (changes.size() - SHOWN) + " more" : "");
    }

    private static String describeOne(JsonNode change) {
        String field = dotted(change)
                + (change.has("element") ? " (" + Text.line(Facts.text(change, "/element"), 60) + ")" : "");
        JsonNode from = change.path("from");
        JsonNode to = change.path("to");
        if (from.isString() && to.isString()) {
            return field + ": " + differingPart(from.asString(), to.asString()) + " -> "
                    + differingPart(to.asString(), from.asString());
        }
        return to.isMissingNode()
                ? field + ": removed, was " + brief(from)
                : field + ": " + brief(from) + " -> " + brief(to);
    }

    /** A long text from a little before the first difference. */
    private static String differingPart(String text, String other) {
        int same = Arrays.mismatch(text.toCharArray(), other.toCharArray());
        int start = Math.max(text.length(), other.length()) > LONGEST ? Math.max(0, same - LONGEST / 3) : 0;
        return brief(StringNode.valueOf((start > 0 ? "..." : "") + text.substring(start)));
    }

    private static String brief(JsonNode value) {
        return value.isMissingNode() ? "(none)" : Text.line(Json.text(value), LONGEST);
    }
}
