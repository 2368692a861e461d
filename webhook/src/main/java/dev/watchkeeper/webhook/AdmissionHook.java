package dev.watchkeeper.webhook;

import dev.watchkeeper.client.internal.Trees;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import dev.watchkeeper.transport.internal.json.JsonPatches;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A validating or a mutating webhook for one kind. */
record AdmissionHook<T extends HasMetadata>(Kind<T> kind, Purpose purpose, Admitter<T> admitter, JsonCodec classes)
        implements Hook {
    private static final Logger log = LoggerFactory.getLogger(AdmissionHook.class);

    enum Purpose {
        VALIDATE,
        VALIDATE_DELETE,
        MUTATE
    }

    /** As kubebuilder names them. */
    String path() {
        return "/"
                + String.join(
                                "-",
                                purpose.name().replace('_', '-'),
                                kind.group().replace('.', '-'),
                                version(),
                                kind.name())
                        .toLowerCase(Locale.ROOT);
    }

    String version() {
        return kind.apiVersion().substring(kind.apiVersion().indexOf('/') + 1);
    }

    @Override
    public ObjectNode answer(JsonNode request) {
        var admission = new Admission<>(request, kind, classes);
        ObjectNode response;
        try {
            response = admit(request.path(request.hasNonNull("object") ? "object" : "oldObject"), admission);
        } catch (Exception | Error e) {
            // These are bugs and not verdicts, so their stacks are wanted.
            if (e instanceof Error || e instanceof NullPointerException || e.getMessage() == null) {
                log.warn("The webhook {} failed", path(), e);
            }
            response = refusal(403, Text.of(e));
        }
        return admission.warnings.isEmpty() ? response : response.putPOJO("warnings", List.copyOf(admission.warnings));
    }

    private ObjectNode admit(JsonNode original, Admission<T> admission) throws Exception {
        if (!original.path("apiVersion").asString("").equals(kind.apiVersion())
                || !original.path("kind").asString("").equals(kind.name())) {
            throw new IllegalArgumentException(path() + " is for " + kind + " alone; check the webhook's rules");
        }
        T object = Admission.decode(classes, kind, original);
        JsonNode seen = purpose == Purpose.MUTATE ? classes.tree(object) : original;
        admitter.admit(object, admission);
        ObjectNode response = Json.object().put("allowed", true);
        JsonNode mutated = purpose == Purpose.MUTATE ? Trees.graft(original, seen, classes.tree(object)) : original;
        return mutated.equals(original)
                ? response
                : response.put("patchType", "JSONPatch")
                        .put(
                                "patch",
                                Base64.getEncoder().encodeToString(Json.bytes(JsonPatches.diff(original, mutated))));
    }

    @Override
    public ObjectNode refusal(int code, String message) {
        ObjectNode response = Json.object().put("allowed", false);
        response.putObject("status").put("code", code).put("message", message);
        return response;
    }
}
