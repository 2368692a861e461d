package dev.watchkeeper.packaging.check.internal;

import dev.watchkeeper.packaging.check.internal.CelParser.Node;
import dev.watchkeeper.webhook.internal.Schemas;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/**
 * Shows that a new rule holds for every value that the old schema allows, as one that concerns only a new field does.
 *
 * <p>It evaluates the rule in every case: each optional field is there or not, each enum has each of its values, and
 * each condition that it does not understand is true, false or an error. A case that breaks an old rule does not count.
 * Pure.
 */
final class RuleProof {
    private static final int MOST_CASES = 10_000;
    private static final Map<String, String> ESCAPES =
            Map.of("underscores", "__", "dot", ".", "dash", "-", "slash", "/");

    private enum Special {
        /** Any value, or an error. */
        UNKNOWN,
        /** An optional without a value, or a field that is not there. */
        ABSENT,
        ERROR
    }

    /** A value that exists, of which only the schemas are known. */
    private record Place(String id, JsonNode old, JsonNode now) {}

    /** An optional with a value. */
    private record Present(Object value) {}

    /** For each choice of the current case, in order: which option is taken, and how many there are. */
    private final List<int[]> choices = new ArrayList<>();

    private final Map<Object, Object> chosen = new HashMap<>();
    private int elements;

    private RuleProof() {}

    /** False if it cannot tell. */
    static boolean holds(CelRule rule, JsonNode old, JsonNode now) {
        boolean seesEarlierValue = rule.judgesEdits() && !rule.optionalOldSelf();
        List<Node> given = CelRule.allOf(old).stream()
                .filter(each -> !each.judgesEdits() || (seesEarlierValue && !each.optionalOldSelf()))
                .flatMap(each -> CelParser.parse(each.text()).stream())
                .toList();
        Node claim = CelParser.parse(rule.text()).orElse(null);
        var proof = new RuleProof();
        for (int i = 0; claim != null && i < MOST_CASES; i++) {
            Map<String, Object> names = Map.of(
                    "self",
                    proof.valueAt(new Place("self", old, now)),
                    "oldSelf",
                    seesEarlierValue ? proof.valueAt(new Place("oldSelf", old, now)) : Special.UNKNOWN);
            if (!proof.isTrue(claim, names) && given.stream().allMatch(each -> proof.isTrue(each, names))) {
                return false;
            }
            if (!proof.nextCase()) {
                return true;
            }
        }
        return false;
    }

    private boolean nextCase() {
        chosen.clear();
        while (!choices.isEmpty()) {
            int[] last = choices.get(choices.size() - 1);
            if (++last[0] < last[1]) {
                return true;
            }
            choices.remove(choices.size() - 1);
        }
        return false;
    }

    private Object choose(Object subject, List<?> options) {
        int position = chosen.size();
        return chosen.computeIfAbsent(subject, unused -> {
            if (position == choices.size()) {
                choices.add(new int[] {0, options.size()});
            }
            return options.get(choices.get(position)[0]);
        });
    }

    private boolean isTrue(Node node, Map<String, Object> names) {
        return truth(node, names).equals(true);
    }

    /** True, false or an error. */
    private Object truth(Node node, Map<String, Object> names) {
        Object value = evaluate(node, names);
        return value instanceof Boolean || value == Special.ERROR
                ? value
                : choose(List.of(node, idsOf(names)), List.of(true, false, Special.ERROR));
    }

    private static List<Object> idsOf(Map<String, Object> names) {
        return new TreeMap<>(names)
                .values().stream()
                        .map(value -> value instanceof Place place ? place.id() : value)
                        .toList();
    }

    private Object evaluate(Node node, Map<String, Object> names) {
        IntFunction<Object> operand = index -> evaluate(node.operand(index), names);
        return switch (node.operator()) {
            case "name" -> names.getOrDefault(node.word(), literal(node.word()));
            case "!" -> truth(node.operand(0), names) instanceof Boolean value ? (Object) !value : Special.ERROR;
            case "||", "&&" -> logical(node, node.operator().equals("||"), names);
            case "?" ->
                truth(node.operand(0), names) instanceof Boolean value ? operand.apply(value ? 1 : 2) : Special.ERROR;
            case ".", ".?" ->
                select(operand.apply(0), node.word(), node.operator().equals(".?"));
            case "==", "!=" ->
                areEqual(operand.apply(0), operand.apply(1))
                        .<Object>map(equal -> equal == node.operator().equals("=="))
                        .orElse(Special.UNKNOWN);
            case "in" -> isAmong(operand.apply(0), node.operand(1), names);
            case "call" ->
                node.word().equals("has")
                                && node.operands().size() == 1
                                && node.operand(0).operator().equals(".")
                        ? hasValue(select(
                                evaluate(node.operand(0).operand(0), names),
                                node.operand(0).word(),
                                true))
                        : Special.UNKNOWN;
            case "method" -> method(node, operand.apply(0), names);
            default -> Special.UNKNOWN;
        };
    }

    private static Object literal(String word) {
        if (word.equals("true") || word.equals("false")) {
            return Boolean.valueOf(word);
        }
        if (word.matches("0|[1-9]\\d{0,17}")) {
            return Long.valueOf(word);
        }
        return word.matches("['\"][^\\\\]+") ? word.substring(1, word.length() - 1) : Special.UNKNOWN;
    }

    /** In CEL the deciding value wins over an error, on whichever side it is. */
    private Object logical(Node node, boolean deciding, Map<String, Object> names) {
        Object left = truth(node.operand(0), names);
        if (left.equals(deciding)) {
            return left;
        }
        Object right = truth(node.operand(1), names);
        return right.equals(deciding) || left != Special.ERROR ? right : left;
    }

    private static Optional<Boolean> areEqual(Object one, Object other) {
        return (one instanceof String || one instanceof Boolean || one instanceof Long)
                        && one.getClass() == other.getClass()
                ? Optional.of(one.equals(other))
                : Optional.empty();
    }

    private Object isAmong(Object value, Node list, Map<String, Object> names) {
        List<Optional<Boolean>> matches = list.operands().stream()
                .map(each -> areEqual(value, evaluate(each, names)))
                .toList();
        return list.operator().equals("list")
                        && !matches.isEmpty()
                        && matches.stream().allMatch(Optional::isPresent)
                ? (Object) matches.contains(Optional.of(true))
                : Special.UNKNOWN;
    }

    private static Object hasValue(Object optional) {
        return optional instanceof Present || optional == Special.ABSENT
                ? (Object) (optional != Special.ABSENT)
                : Special.UNKNOWN;
    }

    private Object method(Node node, Object target, Map<String, Object> names) {
        return switch (node.word() + "/" + node.operands().size()) {
            case "hasValue/1" -> hasValue(target);
            case "orValue/2" ->
                target instanceof Present present
                        ? present.value()
                        : target == Special.ABSENT ? evaluate(node.operand(1), names) : Special.UNKNOWN;
            case "all/3" -> forEachElement(node, target, true, names);
            case "exists/3" -> forEachElement(node, target, false, names);
            default -> Special.UNKNOWN;
        };
    }

    /** If any element gives another result than {@code expected}, then in some case the one that is tried here does. */
    private Object forEachElement(Node node, Object target, boolean expected, Map<String, Object> names) {
        if (!(target instanceof Place list) || !Schemas.types(list.old()).equals(Set.of("array"))) {
            return Special.UNKNOWN;
        }
        String id = "element " + elements++;
        Map<String, Object> inner = new HashMap<>(names);
        inner.put(
                node.operand(1).word(),
                valueAt(new Place(id, Schemas.element(list.old()), Schemas.element(list.now()))));
        inner.put("", id + " of " + idsOf(names));
        return truth(node.operand(2), inner).equals(expected) ? (Object) expected : Special.UNKNOWN;
    }

    private Object select(Object target, String escaped, boolean optional) {
        if (target == Special.ABSENT) {
            return target;
        }
        if (target instanceof Present present) {
            return select(present.value(), escaped, true);
        }
        String name = Pattern.compile("__([a-z]+)__")
                .matcher(escaped)
                .replaceAll(escape -> ESCAPES.getOrDefault(escape.group(1), escape.group(1)));
        if (!(target instanceof Place parent)
                || !parent.now().path("properties").has(name)) {
            return Special.UNKNOWN;
        }
        Object value = member(parent, name);
        if (value == Special.ABSENT) {
            return optional ? value : Special.ERROR;
        }
        return optional ? new Present(value) : value;
    }

    private Object member(Place parent, String name) {
        JsonNode old = Schemas.member(Schemas.withImplicitMembers(parent.old(), false), name);
        JsonNode now = Schemas.member(parent.now(), name);
        String id = parent.id() + "/" + name;
        boolean nullable = Schemas.is("nullable", old);
        boolean always = !nullable
                && (Schemas.requires(parent.old(), name)
                        || (old.hasNonNull("default") && old.get("default").equals(now.path("default"))));
        if (!old.isMissingNode()
                && (always || choose("has " + id, List.of(true, false)).equals(true))) {
            return valueAt(new Place(id, old, now));
        }
        return now.hasNonNull("default")
                        && (!nullable
                                || choose("defaulted " + id, List.of(true, false))
                                        .equals(true))
                ? constant(now.get("default"), now)
                : Special.ABSENT;
    }

    private Object valueAt(Place place) {
        if (Schemas.is("nullable", place.old())
                && choose("null " + place.id(), List.of(true, false)).equals(true)) {
            return Special.UNKNOWN;
        }
        List<?> values = place.old().path("type").asString("").equals("boolean")
                ? List.of(true, false)
                : place.old()
                        .path("enum")
                        .valueStream()
                        .map(value -> constant(value, place.now()))
                        .toList();
        return values.isEmpty() ? place : choose("value " + place.id(), values);
    }

    /** A format may make a string a timestamp, a duration or bytes. */
    private static Object constant(JsonNode value, JsonNode schema) {
        if (value.isBoolean()) {
            return value.booleanValue();
        }
        if (value.isIntegralNumber() && value.canConvertToLong()) {
            return value.longValue();
        }
        return value.isString() && !schema.has("format") ? value.asString() : Special.UNKNOWN;
    }
}
