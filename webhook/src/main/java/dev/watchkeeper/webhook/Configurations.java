package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Secret;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/**
 * What the API server is told of the hooks, for the manifests and for a process that registers them itself.
 *
 * @param name of the Secret and of both configurations
 * @param clientConfig how the API server reaches a path
 */
record Configurations(
        String name, Collection<Hook> hooks, Duration deadline, Function<String, ObjectNode> clientConfig) {
    static final List<Kind<GenericKubernetesResource>> KINDS = Stream.of("Mutating", "Validating")
            .map(sort -> Kind.of("admissionregistration.k8s.io/v1", sort + "WebhookConfiguration"))
            .toList();

    /** On what the manifests hold, of which a running operator changes only the CA bundle. */
    static final String DEPLOYED = "watchkeeper.dev/deployed";

    static final String PROBE_LABEL = "watchkeeper.dev/probe";
    static final String PROBE = "/probe";
    static final String CONVERSION_PROBE = ConversionHook.PATH + "-probe";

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
        return hooks.stream()
                .flatMap(hook ->
                        hook instanceof ConversionHook conversion ? conversion.kinds().stream() : Stream.empty())
                .collect(Collectors.groupingBy(
                        kind -> kind.plural() + "." + kind.group(), TreeMap::new, Collectors.toList()));
    }

    ObjectNode conversion() {
        ObjectNode conversion = Json.object().put("strategy", "Webhook");
        conversion
                .putObject("webhook")
                .set("clientConfig", clientConfig.apply(ConversionHook.PATH))
                .putArray("conversionReviewVersions")
                .add("v1");
        return conversion;
    }

    /** One configuration's {@code webhooks}. */
    List<ObjectNode> entries(Kind<?> configuration) {
        boolean mutating = configuration.equals(KINDS.get(0));
        List<ObjectNode> entries = new ArrayList<>();
        for (Hook hook : hooks) {
            if (hook instanceof AdmissionHook<?> admission
                    && (admission.purpose() == AdmissionHook.Purpose.MUTATE) == mutating) {
                entries.add(entry(admission));
            }
        }
        if (!entries.isEmpty()) {
            entries.add(probe(PROBE));
        }
        if (!mutating && !converted().isEmpty()) {
            entries.add(probe(CONVERSION_PROBE));
        }
        return entries;
    }

    private ObjectNode entry(AdmissionHook<?> hook) {
        Kind<?> kind = hook.kind();
        boolean deletes = hook.purpose() == AdmissionHook.Purpose.VALIDATE_DELETE;
        ObjectNode entry = entry(
                String.join(
                        ".",
                        hook.purpose().name().replace('_', '-'),
                        kind.name(),
                        hook.version(),
                        kind.group().isEmpty() ? "core" : kind.group()),
                hook.path(),
                kind,
                deletes ? List.of("DELETE") : List.of("CREATE", "UPDATE"));
        if (!deletes) {
            entry.putArray("matchConditions")
                    .addObject()
                    .put("name", "more-than-removing-finalizers")
                    .put("expression", IS_TO_BE_JUDGED);
        }
        return entry;
    }

    /** It matches a label that only a dry run ever gives to our Secret. */
    private ObjectNode probe(String path) {
        ObjectNode entry =
                entry(path.substring(1) + ".watchkeeper.dev", path, Kind.of(Secret.class), List.of("UPDATE"));
        entry.withObject("/objectSelector/matchLabels").put(PROBE_LABEL, probeLabel());
        return entry;
    }

    String probeLabel() {
        return UUID.nameUUIDFromBytes(name.getBytes(UTF_8)).toString();
    }

    private ObjectNode entry(String entryName, String path, Kind<?> kind, List<String> operations) {
        ObjectNode entry = Json.object()
                .put("name", entryName.toLowerCase(Locale.ROOT))
                .put("sideEffects", "NoneOnDryRun")
                .put("failurePolicy", "Fail")
                .put("timeoutSeconds", (int) deadline.toSeconds() + 2)
                .set("clientConfig", clientConfig.apply(path));
        entry.putArray("admissionReviewVersions").add("v1");
        entry.putArray("rules")
                .add(Json.treeOf(new TreeMap<>(Map.of(
                        "apiGroups", List.of(kind.group()),
                        "apiVersions", List.of(kind.apiVersion().replaceFirst(".*/", "")),
                        "resources", List.of(kind.plural()),
                        "operations", operations))));
        return entry;
    }
}
