package dev.watchkeeper.recorder.internal.intake;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.StringNode;

/**
 * Removes ignored fields, and replaces secret values by a keyed digest, so that a change of value still shows as one.
 */
final class Redactor {
    private static final Pattern DONE = Pattern.compile("redacted:[0-9a-f]{16}");
    /** kubectl and other tools copy a Secret, values and all, into annotations. */
    private static final List<FieldPath> OF_SECRETS = Stream.of("data.*", "stringData.*", "metadata.annotations.*")
            .map(FieldPath::parse)
            .toList();

    private static final FieldPath LAST_APPLIED =
            FieldPath.parse("metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]");

    private static final FieldPath ENV_VALUES = FieldPath.parse("env[*].value");

    private final List<FieldPath> redact = new ArrayList<>();
    private final List<FieldPath> ignore = new ArrayList<>();
    private final SecretKeySpec key;

    private final boolean environment;
    private final Set<FieldPath> matched;

    /** {@code matched} collects the paths that have matched anything. */
    Redactor(Kind<?> kind, Settings settings, byte[] key, Set<FieldPath> matched) {
        this.matched = matched;
        environment = settings.redactEnv();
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

    boolean isNeeded() {
        return !redact.isEmpty() || !ignore.isEmpty();
    }

    GenericKubernetesResource transform(GenericKubernetesResource object) {
        return Records.JSON.treeToValue(clean(Records.JSON.valueToTree(object)), GenericKubernetesResource.class);
    }

    /** In place, and harmless to repeat: an object stored under earlier rules passes through here again. */
    JsonNode clean(JsonNode object) {
        String uid = object.at("/metadata/uid").asString("");
        ignore.forEach(path -> path.edit(object, value -> noting(path, MissingNode.getInstance())));
        redact.forEach(path -> path.edit(object, value -> noting(path, mask(uid, value))));
        if (environment) {
            maskEnvironment(uid, object);
        }
        return object;
    }

    private JsonNode noting(FieldPath path, JsonNode replacement) {
        matched.add(path);
        return replacement;
    }

    /** At any depth, as a custom resource may keep a Pod template anywhere. */
    private void maskEnvironment(String uid, JsonNode node) {
        if (node.path("env").isArray()) {
            ENV_VALUES.edit(node, value -> mask(uid, value));
        }
        node.forEach(child -> maskEnvironment(uid, child));
    }

    /**
     * Leaf by leaf, so that the object keeps its shape. The UID goes in, so equal values in two objects do not show.
     */
    private JsonNode mask(String uid, JsonNode value) {
        if (value.isContainer()) {
            FieldPath.MEMBERS.edit(value, member -> mask(uid, member));
            return value;
        }
        if (DONE.matcher(value.asString("")).matches()) {
            return value;
        }
        try {
            Mac mac = Mac.getInstance(key.getAlgorithm());
            mac.init(key);
            return StringNode.valueOf(
                    "redacted:" + HexFormat.of().formatHex(mac.doFinal((uid + value).getBytes(UTF_8)), 0, 8));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
