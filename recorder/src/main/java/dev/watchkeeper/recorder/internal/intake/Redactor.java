package dev.watchkeeper.recorder.internal.intake;

import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** Removes ignored fields, and masks secret values. */
final class Redactor {
    /** kubectl and other tools copy a Secret, values and all, into annotations. */
    private static final List<FieldPath> OF_SECRETS = Stream.of("data.*", "stringData.*", "metadata.annotations.*")
            .map(FieldPath::parse)
            .toList();

    private static final FieldPath LAST_APPLIED =
            FieldPath.parse("metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]");

    private final List<FieldPath> redact = new ArrayList<>();
    private final List<FieldPath> ignore = new ArrayList<>();
    private final SecretKeySpec key;

    private final boolean environment;
    private final Set<FieldPath> matched;

    /** {@code matched} collects the paths that have matched anything. */
    Redactor(Kind<?> kind, Settings settings, byte[] key, Set<FieldPath> matched) {
        this.matched = matched;
        environment = settings.redactEnv() && !KindNames.isEvent(kind.apiVersion(), kind.name());
        this.key = new SecretKeySpec(key, "HmacSHA256");
        redact.addAll(settings.redact());
        ignore.addAll(settings.ignore());
        if (KindNames.isSecret(kind)) {
            redact.addAll(OF_SECRETS);
        }
        if (!redact.isEmpty() || environment) {
            redact.add(LAST_APPLIED);
        }
        if (!ignore.isEmpty()) {
            ignore.add(LAST_APPLIED);
        }
    }

    GenericKubernetesResource transform(GenericKubernetesResource object) {
        return Records.JSON.treeToValue(clean(Records.JSON.valueToTree(object)), GenericKubernetesResource.class);
    }

    /** In place, and harmless to repeat: an object stored under earlier rules passes through here again. */
    JsonNode clean(JsonNode object) {
        var masks = new Masks(key, object.at("/metadata/uid").asString(""));
        ignore.forEach(path -> path.edit(object, value -> noting(path, MissingNode.getInstance())));
        redact.forEach(path -> path.edit(object, value -> noting(path, masks.of(value))));
        new CredentialRules(masks, environment, 0).apply(object);
        return object;
    }

    private JsonNode noting(FieldPath path, JsonNode replacement) {
        matched.add(path);
        return replacement;
    }
}
