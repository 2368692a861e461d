package dev.watchkeeper.webhook;

import static dev.watchkeeper.webhook.internal.Conversions.OTHER_VERSIONS;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Conversions;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.client.CustomResource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What the API server is told of the hooks, for the manifests and for a process that registers them itself.
 *
 * @param name of the Secret and of both configurations
 * @param namespace the one in which the replicas run; empty outside a cluster
 * @param versions those that are converted
 * @param clientConfig how the API server reaches a path
 */
record Configurations(
        String name,
        String namespace,
        Collection<AdmissionHook<?>> hooks,
        List<Kind<?>> versions,
        Duration deadline,
        Function<String, ObjectNode> clientConfig) {
    static final List<Kind<GenericKubernetesResource>> KINDS = Stream.of("Mutating", "Validating")
            .map(sort -> Kind.of("admissionregistration.k8s.io/v1", sort + "WebhookConfiguration"))
            .toList();

    static final String PROBE_LABEL = "watchkeeper.dev/probe";
    static final String PROBE = "/probe";
    private static final String OTHER_WRITES_GUARD = "check-other-writes.watchkeeper.dev";
    private static final List<String> WRITES = List.of("CREATE", "UPDATE");
    /** The groups of what a replica needs in order to start, such as its Pod, its Secret and its Lease. */
    private static final Set<String> STARTING_GROUPS = Set.of(
            "", "apps", "batch", "policy", "coordination.k8s.io", "discovery.k8s.io", "rbac.authorization.k8s.io");

    /** False for a write that cannot disturb what another version holds, so that it needs no replica. */
    private static final String MAY_LOSE_FIELDS = """
        !(request.kind.group + '/' + request.kind.version + '/' + request.kind.kind in [%s]) \
        || [object, oldObject].exists(o, o != null && has(o.metadata.labels) && '%s' in o.metadata.labels) \
        || ([object, oldObject].exists(o, o != null && has(o.metadata.annotations) && '%3$s' in o.metadata.annotations) \
        && object != null && (oldObject == null || size(object) != size(oldObject) \
            || object.exists(k, k != 'metadata' && (!(k in oldObject) || object[k] != oldObject[k])) \
            || object.metadata.?annotations[?'%3$s'].orValue('') != oldObject.metadata.?annotations[?'%3$s'].orValue('')))""";

    /** Each delete stores the object anew if there are finalizers, or if it adds the garbage collector's. */
    private static final String STORES = """
            request.operation != 'DELETE' || has(oldObject.metadata.finalizers) || has(request.options.orphanDependents) \
            || (has(request.options.propagationPolicy) && request.options.propagationPolicy != 'Background')""";

    private static final String HAS_OTHER_MANAGERS = """
            has(object.metadata.managedFields) \
            && object.metadata.managedFields.exists(m, m.apiVersion != object.apiVersion)""";

    /** False for an update that only removes finalizers, which must pass also while no replica runs. */
    private static final String IS_TO_BE_JUDGED = """
            request.operation != 'UPDATE' || !has(oldObject.metadata.finalizers) \
            || (has(object.metadata.finalizers) && (size(object.metadata.finalizers) >= size(oldObject.metadata.finalizers) \
            || object.metadata.finalizers.exists(f, !(f in oldObject.metadata.finalizers)))) \
            || size(object) != size(oldObject) \
            || object.exists(k, k != 'metadata' && (!(k in oldObject) || object[k] != oldObject[k])) \
            || ['labels', 'annotations', 'ownerReferences'].exists(k, (k in object.metadata) != (k in oldObject.metadata) \
            || (k in object.metadata && object.metadata[k] != oldObject.metadata[k]))""";

    /** The versions that are converted, by their CRD's name. */
    Map<String, List<Kind<?>>> converted() {
        return versions.stream().collect(Collectors.groupingBy(Definitions::nameOf, TreeMap::new, Collectors.toList()));
    }

    ObjectNode conversion() {
        return Conversions.through(clientConfig.apply(Conversions.PATH));
    }

    /** One configuration's {@code webhooks}. */
    List<ObjectNode> entries(Kind<?> configuration) {
        boolean mutating = configuration.equals(KINDS.get(0));
        List<ObjectNode> entries = new ArrayList<>();
        for (AdmissionHook<?> hook : hooks) {
            if ((hook.purpose() == AdmissionHook.Purpose.MUTATE) == mutating) {
                entries.add(entry(hook));
            }
        }
        if (!entries.isEmpty()) {
            entries.add(probe(PROBE));
        }
        if (!versions.isEmpty()) {
            entries.add(0, guard(configuration));
            if (mutating) {
                entries.add(1, finishApply());
            } else {
                entries.addAll(List.of(otherWritesGuard(), probe(Conversions.PROBE_PATH)));
            }
        }
        return entries;
    }

    private ObjectNode entry(AdmissionHook<?> hook) {
        Kind<?> kind = hook.kind();
        boolean deletes = hook.purpose() == AdmissionHook.Purpose.VALIDATE_DELETE;
        ObjectNode entry = entry(nameOf(hook), hook.path());
        addRule(entry, kind, deletes ? List.of("DELETE") : WRITES, kind.plural());
        if (!namespace.isEmpty() && STARTING_GROUPS.contains(kind.group())) {
            entry.withArray("/namespaceSelector/matchExpressions")
                    .addObject()
                    .put("key", "kubernetes.io/metadata.name")
                    .put("operator", "NotIn")
                    .putArray("values")
                    .add(namespace);
        }
        if (!deletes) {
            addCondition(entry, "more-than-removing-finalizers", IS_TO_BE_JUDGED);
        }
        return entry;
    }

    /** An entry keeps its CA bundle as long as its name, so the name has a version only where it needs one. */
    private String nameOf(AdmissionHook<?> hook) {
        Function<AdmissionHook<?>, String> unversioned = each -> String.join(
                ".",
                each.purpose().name().replace('_', '-'),
                each.kind().name(),
                each.kind().group().isEmpty() ? "core" : each.kind().group());
        return (hooks.stream()
                                        .map(unversioned)
                                        .filter(unversioned.apply(hook)::equals)
                                        .count()
                                > 1
                        ? Converter.version(hook.kind().apiVersion()) + "."
                        : "")
                + unversioned.apply(hook);
    }

    /** {@link KeepFields} or {@link CheckFields}. It comes first, so that the other hooks see the whole object. */
    ObjectNode guard(Kind<?> configuration) {
        ObjectNode entry;
        if (configuration.equals(KINDS.get(0))) {
            entry = entry("keep-fields.watchkeeper.dev", KeepFields.PATH);
            versions.forEach(kind -> addRule(entry, kind, WRITES, kind.plural()));
        } else {
            entry = forEveryWrite(entry(Conversions.GUARD, CheckFields.PATH));
        }
        addCondition(entry, "may-lose-fields", mayLoseFields());
        return entry.put("matchPolicy", "Exact");
    }

    /**
     * A write through the classes' storage version needs no replica, so it may go on without this hook. See
     * {@link #keepPolicy} for the exception.
     */
    private ObjectNode otherWritesGuard() {
        ObjectNode entry = forEveryWrite(optional(OTHER_WRITES_GUARD, CheckFields.PATH));
        addCondition(entry, "is-another-write", "!(" + mayLoseFields() + ")");
        return entry;
    }

    /**
     * While a CRD stores another version than a configuration's release does, those writes are converted after all, and
     * must not pass unchecked. Only the live objects count, so that the replicas of two releases agree.
     */
    static void keepPolicy(ObjectNode configuration, List<ObjectNode> crds) {
        for (JsonNode hook : configuration.path("webhooks")) {
            if (hook.path("name").asString("").equals(OTHER_WRITES_GUARD)) {
                String conditions = Json.text(hook.path("matchConditions"));
                boolean areConverted =
                        crds.stream().filter(Conversions::isOn).anyMatch(crd -> !conditions.contains(storageOf(crd)));
                ((ObjectNode) hook).put("failurePolicy", areConverted ? "Fail" : "Ignore");
            }
        }
    }

    private static String storageOf(JsonNode crd) {
        return crd.at("/spec/versions")
                .valueStream()
                .filter(version -> version.path("storage").asBoolean(false))
                .map(version -> quoted(
                        crd.at("/spec/group").asString() + "/"
                                + version.path("name").asString(),
                        crd.at("/spec/names/kind").asString()))
                .collect(Collectors.joining());
    }

    private static String quoted(String apiVersion, String kind) {
        return "'" + apiVersion + "/" + kind + "'";
    }

    private ObjectNode forEveryWrite(ObjectNode entry) {
        for (Kind<?> kind : versions) {
            addRule(
                    entry,
                    kind,
                    List.of("CREATE", "UPDATE", "DELETE"),
                    kind.plural(),
                    kind.plural() + "/status",
                    kind.plural() + "/scale");
        }
        addCondition(entry, "stores-the-object", STORES);
        return entry;
    }

    /** An apply that needs this hook needs a conversion too. */
    private ObjectNode finishApply() {
        ObjectNode entry = optional("finish-apply.watchkeeper.dev", FinishApply.PATH);
        versions.forEach(kind -> addRule(entry, kind, List.of("UPDATE"), kind.plural(), kind.plural() + "/status"));
        addCondition(entry, "has-managers-of-other-versions", HAS_OTHER_MANAGERS);
        return entry;
    }

    private ObjectNode optional(String entryName, String path) {
        return entry(entryName, path).put("matchPolicy", "Exact").put("failurePolicy", "Ignore");
    }

    private String mayLoseFields() {
        String storage = versions.stream()
                .filter(each -> CustomResource.getStorage(each.type()))
                .map(each -> quoted(each.apiVersion(), each.name()))
                .collect(Collectors.joining(", "));
        return MAY_LOSE_FIELDS.formatted(storage, Conversions.WHOLE_IN, OTHER_VERSIONS);
    }

    private static void addCondition(ObjectNode entry, String name, String expression) {
        entry.withArray("/matchConditions").addObject().put("name", name).put("expression", expression);
    }

    /** It matches a label that only a dry run ever gives to our Secret. */
    private ObjectNode probe(String path) {
        ObjectNode entry = entry(path.substring(1) + ".watchkeeper.dev", path);
        addRule(entry, Kind.of(Secret.class), List.of("UPDATE"), "secrets");
        entry.withObject("/objectSelector/matchLabels").put(PROBE_LABEL, probeLabel());
        return entry;
    }

    String probeLabel() {
        return UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).toString();
    }

    private ObjectNode entry(String entryName, String path) {
        ObjectNode entry = Json.object()
                .put("name", entryName.toLowerCase(Locale.ROOT))
                .put("sideEffects", "NoneOnDryRun")
                .put("failurePolicy", "Fail")
                .put("timeoutSeconds", (int) deadline.toSeconds() + 2)
                .set("clientConfig", clientConfig.apply(path));
        entry.putArray("admissionReviewVersions").add("v1");
        entry.putArray("rules");
        return entry;
    }

    private static void addRule(ObjectNode entry, Kind<?> kind, List<String> operations, String... resources) {
        entry.withArray("/rules")
                .add(Json.treeOf(new TreeMap<>(Map.of(
                        "apiGroups",
                        List.of(kind.group()),
                        "apiVersions",
                        List.of(Converter.version(kind.apiVersion())),
                        "resources",
                        List.of(resources),
                        "operations",
                        operations))));
    }
}
