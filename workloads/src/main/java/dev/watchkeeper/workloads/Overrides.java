package dev.watchkeeper.workloads;

import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.parts.internal.patch.StrategicMerge;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.KubernetesResource;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Lays what a user has put into a spec, such as a partial Pod template, over the operator's own object.
 *
 * <pre>{@code
 * PodTemplateSpec template = Overrides.merge(ownTemplate, db.getSpec().podTemplate());
 * }</pre>
 */
public final class Overrides {
    private static final List<String> IDENTITY =
            List.of("/apiVersion", "/kind", "/metadata/name", "/metadata/namespace", "/metadata/ownerReferences");

    private static final String ACCOUNT = "serviceAccountName";

    private Overrides() {}

    /**
     * Returns a merged copy. Maps are merged, and so are the lists that Kubernetes merges by a key, such as containers
     * by name. Any other list is replaced. A null removes a field, and {@code $patch: delete} an element.
     *
     * @param own one of fabric8's model classes
     * @param override a map, or an object of any class with the same shape; null for none
     * @throws TerminalException if the override does not fit, or would change which object this is
     */
    public static <T extends KubernetesResource> T merge(T own, @Nullable Object override) {
        JsonCodec classes = JsonCodec.standard();
        JsonNode whole = classes.tree(own);
        JsonNode partial = override == null ? Json.object() : classes.tree(override);
        try {
            JsonNode merged = StrategicMerge.mergeAt(pathOf(own), whole, partial);
            if (!merged.isObject()) {
                throw new IllegalArgumentException("it must be an object");
            }
            for (String field : own instanceof HasMetadata ? IDENTITY : List.<String>of()) {
                if (!merged.at(field).equals(whole.at(field))) {
                    throw new IllegalArgumentException(
                            "it changes " + field.substring(1).replace('/', '.'));
                }
            }
            if (partial.findValue(ACCOUNT) != null) {
                // The server copies the name to this older field, and would copy it back once the override has gone.
                merged.findParents(ACCOUNT).stream()
                        .filter(spec -> spec.has("containers"))
                        .forEach(spec -> ((ObjectNode) spec).set("serviceAccount", spec.get(ACCOUNT)));
            }
            return classes.decode(Json.bytes(merged), classOf(own));
        } catch (IllegalArgumentException e) {
            throw new TerminalException("the override is refused: " + Text.of(e));
        } catch (JsonCodec.Mismatch e) {
            throw new TerminalException(
                    "the override does not fit a " + own.getClass().getSimpleName() + Text.of(e));
        }
    }

    /** A merge key depends on where its list is, as a container's ports have another than a Service's. */
    private static String pathOf(KubernetesResource piece) {
        return switch (piece.getClass().getSimpleName()) {
            case "ServiceSpec", "DeploymentSpec", "StatefulSetSpec", "DaemonSetSpec", "PodDisruptionBudgetSpec" ->
                "/spec";
            case "Container" -> "/containers";
            case "Volume" -> "/volumes";
            case "EnvVar" -> "/env";
            case "Probe" -> "/Probe";
            default -> "";
        };
    }

    @SuppressWarnings("unchecked") // An object is of its own class.
    private static <T> Class<T> classOf(T object) {
        return (Class<T>) object.getClass();
    }
}
