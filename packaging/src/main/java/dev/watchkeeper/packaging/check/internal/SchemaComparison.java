package dev.watchkeeper.packaging.check.internal;

import static dev.watchkeeper.webhook.internal.Schemas.is;

import dev.watchkeeper.packaging.check.internal.CrdChange.Sort;
import dev.watchkeeper.webhook.internal.Schemas;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Compares two structural schemas. It reports whatever it cannot show to keep and accept every object. Pure. */
final class SchemaComparison {
    private static final String LIST_TYPE = "x-kubernetes-list-type";
    private static final String MAP_TYPE = "x-kubernetes-map-type";

    /**
     * What the schemas of a value and of those around it do with it.
     *
     * @param merged an apply merges it, and does not replace something around it as a whole
     * @param ruled a validation rule may read it
     * @param combined a keyword such as {@code oneOf} may depend on which members it has
     */
    private record Around(boolean merged, boolean ruled, boolean combined) {
        Around within(JsonNode schema) {
            return new Around(
                    merged,
                    ruled || !CelRule.allOf(schema).isEmpty(),
                    combined
                            || Stream.of("oneOf", "anyOf", "allOf", "not", "enum")
                                    .anyMatch(schema::has));
        }

        Around mergedIf(boolean granular) {
            return new Around(merged && granular, ruled, combined);
        }
    }

    private final String crd;
    private final String version;
    private final List<CrdChange> found = new ArrayList<>();

    private SchemaComparison(String crd, String version) {
        this.crd = crd;
        this.version = version;
    }

    static List<CrdChange> between(JsonNode old, JsonNode now, String crd, String version) {
        var comparison = new SchemaComparison(crd, version);
        comparison.compare(old, now, FieldPath.ROOT, new Around(true, false, false));
        return comparison.found;
    }

    private void compare(JsonNode oldSchema, JsonNode newSchema, FieldPath path, Around outer) {
        if (oldSchema.equals(newSchema)) {
            return;
        }
        JsonNode old = Schemas.withImplicitMembers(oldSchema, path.equals(FieldPath.ROOT));
        JsonNode now = Schemas.withImplicitMembers(newSchema, path.equals(FieldPath.ROOT));
        if (!keepsType(old, now, path)) {
            return;
        }
        if (is("nullable", old) && !is("nullable", now)) {
            drops(path + " loses its nullable true", "a null in " + path, path.holds(JsonNode::isNull));
        }
        new Constraints(old, now).report((sort, what) -> note(sort, path + " " + what, null));
        rules(old, now, path);
        Around around = outer.within(now);
        if (around.ruled() && !typeInRules(old).equals(typeInRules(now))) {
            note(Sort.UNJUDGED, path + " changes the type that validation rules see", null);
        }
        if (Schemas.allows("array", old) && (old.has("items") || now.has("items"))) {
            boolean keyed = !old.path(LIST_TYPE).asString("atomic").equals("atomic");
            if (around.merged()
                    && keyed
                    && now.path(LIST_TYPE).asString("atomic").equals("atomic")) {
                becomesAtomic(path);
            }
            compare(Schemas.element(old), Schemas.element(now), path.child("*"), around.mergedIf(keyed));
        }
        if (Schemas.allows("object", old)) {
            Around inside = around.mergedIf(!old.path(MAP_TYPE).asString("").equals("atomic"));
            if (inside.merged() && now.path(MAP_TYPE).asString("").equals("atomic") && Schemas.holdsMembers(old)) {
                becomesAtomic(path);
            }
            members(old, now, path, inside);
        }
    }

    /** To a rule, some formats are types, and only an atomic list has an order. */
    private static List<Object> typeInRules(JsonNode schema) {
        String format = schema.path("format").asString("");
        return List.of(
                Schemas.types(schema),
                format.matches("byte|date|date-time|duration") ? format : "",
                schema.path(LIST_TYPE).asString("atomic"));
    }

    private boolean keepsType(JsonNode old, JsonNode now, FieldPath path) {
        Set<String> before = Schemas.types(old);
        Set<String> after = Schemas.types(now);
        if (after.isEmpty() || (!before.isEmpty() && after.containsAll(before))) {
            return true;
        }
        String what = path + " changes its type from " + typeName(old) + " to " + typeName(now);
        // The server prunes before it validates, so it empties a stored object that is now of the wrong type.
        if (Schemas.holdsMembers(old) && !is(Schemas.PRESERVES, now)) {
            drops(what, "what is in " + path, path.holds(value -> true));
            return false;
        }
        note(Sort.REFUSES, what, null);
        return before.isEmpty();
    }

    private static String typeName(JsonNode schema) {
        return schema.path("type").asString(Schemas.types(schema).isEmpty() ? "any" : "int-or-string");
    }

    private void becomesAtomic(FieldPath path) {
        note(
                Sort.LOSES,
                path + " becomes atomic, so one manager's apply drops what others have put there",
                path.holds(value -> !value.isEmpty()));
    }

    private void members(JsonNode old, JsonNode now, FieldPath path, Around around) {
        Set<String> names = new LinkedHashSet<>(old.path("properties").propertyNames());
        names.addAll(now.path("properties").propertyNames());
        for (String name : names) {
            JsonNode before = Schemas.member(old, name);
            JsonNode after = Schemas.member(now, name);
            FieldPath field = path.child(name);
            if (after.isMissingNode()) {
                drops(
                        field + " is removed, so its values are dropped",
                        field.toString(),
                        field.holds(value -> !value.equals(before.path("default"))));
            } else if (!before.isMissingNode()) {
                compare(before, after, field, around);
                defaults(before.path("default"), after.path("default"), Schemas.requires(old, name), path, name);
            } else if (after.hasNonNull("default") && (now.has("maxProperties") || around.combined())) {
                note(Sort.UNJUDGED, field + " is new, and its default counts towards the limits of " + path, null);
            }
        }
        if (Schemas.unnamedMember(old).isMissingNode()) {
            return;
        }
        if (Schemas.unnamedMember(now).isMissingNode()) {
            drops(
                    path + " no longer keeps fields that it does not name, so they are dropped",
                    path.child("*").toString(),
                    path.holds(value -> !names.containsAll(value.propertyNames())));
        } else {
            compare(Schemas.unnamedMember(old), Schemas.unnamedMember(now), path.child("*"), around);
        }
    }

    /** A default is filled in on each read, so another one changes what stored objects say. */
    private void defaults(JsonNode old, JsonNode now, boolean wasRequired, FieldPath parent, String name) {
        if (!old.equals(now) && !(wasRequired && old.isMissingNode())) {
            note(
                    Sort.UNJUDGED,
                    parent.child(name) + " " + Constraints.describe("default", old, now),
                    parent.holds(value -> value.isObject() && value.path(name).equals(old)));
        }
    }

    private void rules(JsonNode old, JsonNode now, FieldPath path) {
        List<CelRule> before = CelRule.allOf(old);
        for (CelRule rule : CelRule.allOf(now)) {
            if (before.contains(rule) || RuleProof.holds(rule, old, now)) {
                continue;
            }
            if (before.contains(new CelRule(rule.text(), false))) {
                note(Sort.UNJUDGED, path + " gets optionalOldSelf for the rule " + rule, null);
            } else {
                // No stored object shows which edits people make.
                note(
                        Sort.UNJUDGED,
                        path + " gets the rule " + rule,
                        rule.judgesEdits() ? path.holds(value -> true) : null);
            }
        }
    }

    private void drops(String what, String dropped, Predicate<JsonNode> concerns) {
        found.add(new CrdChange(Sort.LOSES, crd, version, what, dropped, concerns));
    }

    private void note(Sort sort, String what, @Nullable Predicate<JsonNode> concerns) {
        found.add(new CrdChange(sort, crd, version, what, "", concerns));
    }
}
