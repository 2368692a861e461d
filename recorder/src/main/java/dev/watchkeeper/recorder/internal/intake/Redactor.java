package dev.watchkeeper.recorder.internal.intake;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.runtime.internal.CredentialRules;
import dev.watchkeeper.runtime.internal.CredentialRules.Scope;
import dev.watchkeeper.runtime.internal.Masks;
import dev.watchkeeper.runtime.internal.Passwords;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import javax.crypto.Mac;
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
        String uid = object.at("/metadata/uid").asString("");
        var masks = new Masks(value -> digest(uid + value));
        ignore.forEach(path -> path.edit(object, value -> noting(path, MissingNode.getInstance())));
        redact.forEach(path -> path.edit(object, value -> noting(path, masks.of(value))));
        new CredentialRules(masks, environment ? Scope.ALL : Scope.ALL_BUT_VARIABLES).apply(object);
        return object;
    }

    /** A change of value still shows as one. The UID goes in, so equal values in two objects do not show. */
    private String digest(String uidAndValue) {
        try {
            Mac mac = Mac.getInstance(key.getAlgorithm());
            mac.init(key);
            return Passwords.REDACTED + HexFormat.of().formatHex(mac.doFinal(uidAndValue.getBytes(UTF_8)), 0, 8);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private JsonNode noting(FieldPath path, JsonNode replacement) {
        matched.add(path);
        return replacement;
    }
}
