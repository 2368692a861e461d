package dev.watchkeeper.client.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** An object's {@code managedFields}: for each manager and subresource, the set of fields that it holds. */
public record ManagedFields(JsonNode entries) {
    public static final ManagedFields NONE = new ManagedFields(MissingNode.getInstance());
    private static final String STATUS = "f:status";

    /** Where an apply goes. */
    public record Apply(Target<?> target, String subresource) {
        boolean isStatus() {
            return subresource.equals("status");
        }
    }

    /** The fields of a manager's last apply; a missing node if there was none. */
    public JsonNode appliedBy(String manager, String subresource) {
        return applyEntry(entries, manager, subresource).path("fieldsV1");
    }

    /** Paths may differ between the versions of a kind. */
    public String appliedVersion(String manager, String subresource) {
        return applyEntry(entries, manager, subresource).path("apiVersion").asString("");
    }

    private static JsonNode applyEntry(JsonNode among, String manager, String subresource) {
        return among.valueStream()
                .filter(entry -> isApplyOf(entry, manager, subresource))
                .findFirst()
                .orElse(MissingNode.getInstance());
    }

    private static boolean isApplyOf(JsonNode entry, String manager, String subresource) {
        return entry.path("manager").asString("").equals(manager)
                && entry.path("operation").asString("").equals("Apply")
                && entry.path("subresource").asString("").equals(subresource);
    }

    /** Those who hold more of the object than its metadata and status. One whose fields a cache has dropped may. */
    public Set<String> authors() {
        return entries.valueStream()
                .filter(entry -> !entry.has("subresource")
                        && !(entry.has("fieldsV1")
                                && Set.of("f:metadata", STATUS)
                                        .containsAll(entry.path("fieldsV1").propertyNames())))
                .map(entry -> entry.path("manager").asString(""))
                .collect(Collectors.toSet());
    }

    /**
     * Whether a manager has applied an owner reference or our label. Velero keeps that record as it drops the
     * reference.
     */
    public boolean hasAppliedAnOwner(String manager) {
        JsonNode held = appliedBy(manager, "").path("f:metadata");
        return held.has("f:ownerReferences") || held.path("f:labels").has("f:" + OwnerMark.LABEL);
    }

    /** What a manager holds of the object itself, however it wrote that. */
    public ObjectNode heldBy(String manager) {
        ObjectNode held = Json.object();
        entries.valueStream()
                .filter(entry -> !entry.has("subresource")
                        && entry.path("manager").asString("").equals(manager))
                .forEach(entry -> entry.path("fieldsV1")
                        .forEachEntry((name, set) ->
                                union(held, name.equals("f:stringData") ? "f:data" : name, set.deepCopy())));
        return held;
    }

    /** Who holds the reference to an owner, or without one the owner's label, and whether by an apply. */
    public Map<String, Boolean> holders(@Nullable String ownerUid) {
        Map<String, Boolean> holders = new TreeMap<>();
        for (JsonNode entry : entries) {
            JsonNode metadata = entry.path("fieldsV1").path("f:metadata");
            if (ownerUid == null
                    ? metadata.path("f:labels").has("f:" + OwnerMark.LABEL)
                    : metadata.path("f:ownerReferences").has("k:{\"uid\":\"" + ownerUid + "\"}")) {
                holders.merge(
                        entry.path("manager").asString(""),
                        entry.path("operation").asString("").equals("Apply"),
                        Boolean::logicalOr);
            }
        }
        return holders;
    }

    /** Whether anyone has applied a field, as opposed to updating it. */
    public boolean isApplied(String pointer) {
        return entries.valueStream()
                .anyMatch(entry -> entry.path("operation").asString("").equals("Apply")
                        && !entry.path("fieldsV1").at(pointer).isMissingNode());
    }

    /**
     * Whether {@link #takenOver} may change anything. It errs towards yes where a cache has dropped an entry's fields.
     */
    public boolean needsTakeOver(Set<String> former, String manager, Apply apply) {
        return (isSecret(apply) && appliedBy(manager, "").has("f:stringData"))
                || entries.valueStream()
                        .anyMatch(entry -> isFormer(entry, former, manager)
                                && (entry.has("fieldsV1")
                                        ? entry.path("fieldsV1").propertyNames().stream()
                                                .anyMatch(field -> concerns(field, apply))
                                        : apply.isStatus()
                                                == entry.path("subresource")
                                                        .asString("")
                                                        .equals("status")));
    }

    private static boolean isFormer(JsonNode entry, Set<String> former, String manager) {
        return former.contains(entry.path("manager").asString(""))
                && !isApplyOf(entry, manager, "")
                && !isApplyOf(entry, manager, "status");
    }

    /** An apply of the object leaves the status to an apply of the status, where the kind keeps them apart. */
    private static boolean concerns(String field, Apply apply) {
        return !apply.target().resource().hasStatus() || field.equals(STATUS) == apply.isStatus();
    }

    /** The entries once the former managers' fields, as far as this apply concerns them, are those of its manager. */
    public ArrayNode takenOver(Set<String> former, String manager, Apply apply) {
        var result = (ArrayNode) entries.deepCopy();
        ObjectNode own = applyEntry(result, manager, apply.subresource()) instanceof ObjectNode existing
                ? existing
                : newEntry(result, manager, apply);
        ObjectNode fields = own.withObject("/fieldsV1");
        for (JsonNode entry : result) {
            if (isFormer(entry, former, manager) && entry.get("fieldsV1") instanceof ObjectNode theirs) {
                for (String field : List.copyOf(theirs.propertyNames())) {
                    if (concerns(field, apply)) {
                        union(fields, field, theirs.remove(field));
                    }
                }
            }
        }
        // The server stores stringData under data, and an apply removes only what its manager holds there.
        if (isSecret(apply) && fields.has("f:stringData")) {
            union(fields, "f:data", fields.remove("f:stringData"));
        }
        return result.removeIf(entry -> entry.path("fieldsV1").isEmpty());
    }

    private static ObjectNode newEntry(ArrayNode entries, String manager, Apply apply) {
        ObjectNode entry = entries.addObject()
                .put("manager", manager)
                .put("operation", "Apply")
                .put("apiVersion", apply.target().kind().apiVersion())
                .put("fieldsType", "FieldsV1");
        return apply.subresource().isEmpty() ? entry : entry.put("subresource", apply.subresource());
    }

    /** Adds a copy of one set of {@code fieldsV1} to another. */
    public static void addAll(ObjectNode into, JsonNode set) {
        set.forEachEntry((name, inner) -> union(into, name, inner.deepCopy()));
    }

    /** The values that any other manager holds in an object. An atomic list is one value. */
    public static Stream<JsonNode> valuesOfOthers(JsonNode object, String manager) {
        return object.at("/metadata/managedFields")
                .valueStream()
                .filter(entry -> !entry.path("manager").asString("").equals(manager))
                .flatMap(entry -> valuesIn(object, entry.path("fieldsV1")));
    }

    private static Stream<JsonNode> valuesIn(JsonNode value, JsonNode set) {
        return set.propertyStream().flatMap(member -> {
            JsonNode part = partOf(value, member.getKey());
            // An empty set does not say whether a map is held whole, or has lost the manager's keys.
            return member.getValue().isEmpty() && !part.isObject()
                    ? Stream.of(part)
                    : valuesIn(part, member.getValue());
        });
    }

    /** What a name in a set of {@code fieldsV1} stands for; the missing node if there is no such part. */
    public static JsonNode partOf(JsonNode value, String name) {
        return value.isArray()
                ? value.valueStream()
                        .filter(element -> identifies(name, element))
                        .findFirst()
                        .orElse(MissingNode.getInstance())
                : name.startsWith("f:") ? value.path(name.substring(2)) : MissingNode.getInstance();
    }

    /** Whether a name in a set of {@code fieldsV1} stands for this element of a list. */
    public static boolean identifies(String name, JsonNode element) {
        if (!name.startsWith("k:") && !name.startsWith("v:")) {
            return false;
        }
        JsonNode key = Json.tree(name.substring(2).getBytes(UTF_8));
        return name.startsWith("v:")
                ? key.equals(element)
                : key.properties().stream().allMatch(field -> field.getValue().equals(element.path(field.getKey())));
    }

    /** An empty set stands for the field itself, which beside children is spelled as a dot. */
    static void union(ObjectNode into, String field, JsonNode more) {
        if (!(into.get(field) instanceof ObjectNode existing)) {
            into.set(field, more);
            return;
        }
        if (existing.isEmpty() != more.isEmpty()) {
            existing.putObject(".");
        }
        more.forEachEntry((name, child) -> union(existing, name, child));
    }

    private static boolean isSecret(Apply apply) {
        return apply.target().kind().name().equals("Secret")
                && apply.target().kind().group().isEmpty();
    }
}
