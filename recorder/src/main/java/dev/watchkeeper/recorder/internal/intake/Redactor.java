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
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;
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

    /** Such as env, extraEnv, envVars and environment; not envFrom, which only names where the values are. */
    private static final Pattern ENVIRONMENT = Pattern.compile(
            "(?:env|ENV|\\w*(?:[a-z]Env|_env))(?:s|_?[vV]ars?|_?[vV]ariables|ironment(?:_?[vV]ariables|_?[vV]ars)?)?");

    /** A manifest inside a text, in JSON or YAML, as kubectl and other tools keep in annotations. */
    private static final Pattern COPIED_ENVIRONMENT =
            Pattern.compile("[eE]nv\\w{0,20}(?:\\\\?\": ?[\\[{]|:\\s{1,200}- )");

    /** Maps whose keys are people's own, where env is most often the name of a stage. */
    private static final Set<String> LABELS =
            Set.of("labels", "matchLabels", "selector", "nodeSelector", "managedFields");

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

    boolean isNeeded() {
        return !redact.isEmpty() || !ignore.isEmpty() || environment;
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
        if (!(node instanceof ObjectNode object)) {
            node.forEach(child -> maskEnvironment(uid, child));
            return;
        }
        for (Map.Entry<String, JsonNode> member : object.properties()) {
            JsonNode value = member.getValue();
            if (value.isContainer() && ENVIRONMENT.matcher(member.getKey()).matches()) {
                FieldPath.MEMBERS.edit(value, variable -> maskVariable(uid, variable, value.isArray()));
            } else if (value.isString()
                    && COPIED_ENVIRONMENT.matcher(value.asString()).find()) {
                member.setValue(mask(uid, value));
            } else if (!LABELS.contains(member.getKey())) {
                maskEnvironment(uid, value);
            }
        }
    }

    /** A variable is an object with a value, a text such as NAME=value in a list, or a member of a map. */
    private JsonNode maskVariable(String uid, JsonNode variable, boolean inList) {
        if (variable instanceof ObjectNode object) {
            object.properties().stream()
                    .filter(member -> member.getValue().isValueNode()
                            && !Set.of("name", "key").contains(member.getKey()))
                    .forEach(member -> member.setValue(mask(uid, member.getValue())));
            maskEnvironment(uid, object);
            return object;
        }
        String[] parts = variable.asString("").split("=", 2);
        return !inList
                ? mask(uid, variable)
                : parts.length < 2
                        ? variable
                        : StringNode.valueOf(parts[0] + "="
                                + mask(uid, StringNode.valueOf(parts[1])).asString());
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
