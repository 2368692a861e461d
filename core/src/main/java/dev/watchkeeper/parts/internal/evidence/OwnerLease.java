package dev.watchkeeper.parts.internal.evidence;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A Lease that holds evidence about one owner. It is stored in users' clusters, so its form is fixed.
 *
 * <p>It counts only once it is <em>sealed</em> with its own UID. A copy, as a restore makes one, has another UID.
 */
public record OwnerLease(
        Purpose purpose,
        String controller,
        String ownerUid,
        Target.Id owner,
        Metadata metadata,
        Map<String, String> annotations) {
    public enum Purpose {
        WITNESS,
        RECEIPT;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Holds a hash of the owner's kind and key. */
    public static final String LABEL = "watchkeeper.dev/evidence-of";

    static final Kind<Lease> KIND = Kind.of(Lease.class);
    static final String SEAL = "watchkeeper.dev/seal";
    static final String FINALIZER = "watchkeeper.dev/witness";
    private static final String STATEMENT = "watchkeeper.dev/evidence";
    private static final Pattern FORM = Pattern.compile("(witness|receipt) controller=(\\S+) uid=(\\S*) owner=(.*)");
    private static final Pattern NAME = Pattern.compile("watchkeeper-(witness|receipt)-[-0-9a-f]{36}");

    /** Null for an object that is absent, or is not such a Lease. */
    public static @Nullable OwnerLease of(Observed object) {
        if (!object.exists() || !object.metadata().labels().containsKey(LABEL)) {
            return null;
        }
        Map<String, String> annotations = object.annotations();
        Matcher form = FORM.matcher(annotations.getOrDefault(STATEMENT, ""));
        Target.Id owner = form.matches() ? Target.Id.parse(form.group(4)) : null;
        return owner == null
                ? null
                : new OwnerLease(
                        Purpose.valueOf(form.group(1).toUpperCase(Locale.ROOT)),
                        form.group(2),
                        form.group(3),
                        owner,
                        object.metadata(),
                        annotations);
    }

    /** One that is not sealed yet. */
    static LeaseBuilder draft(Purpose purpose, String controller, String ownerUid, Target.Id owner) {
        Key key = keyOf(purpose, controller, owner);
        return new LeaseBuilder()
                .withNewMetadata()
                .withNamespace(key.namespace())
                .withName(key.name())
                .addToLabels(LABEL, hash(owner.toString()))
                .addToLabels("velero.io/exclude-from-backup", "true")
                .addToAnnotations(
                        STATEMENT, purpose + " controller=" + controller + " uid=" + ownerUid + " owner=" + owner)
                .endMetadata();
    }

    static Key keyOf(Purpose purpose, String controller, Target.Id owner) {
        return new Key(namespaceFor(owner.key()), "watchkeeper-" + purpose + "-" + hash(controller + "/" + owner));
    }

    /** Those of cluster-scoped owners are in a namespace that cannot be deleted. */
    static String namespaceFor(Key owner) {
        return owner.namespace().isEmpty() ? "default" : owner.namespace();
    }

    static Selector allOf(Target.Id owner) {
        return Selector.of(LABEL, hash(owner.toString()));
    }

    public static String hash(String text) {
        return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString();
    }

    /** For test kits, which keep these out of what they show. */
    public static boolean isNamed(String name) {
        return NAME.matcher(name).matches();
    }

    public boolean isSealed() {
        return metadata.uid().equals(annotations.get(SEAL));
    }

    public boolean isSealedFor(String uid) {
        return isSealed() && ownerUid.equals(uid);
    }

    /** Whether nobody has deleted it, or stripped a witness's reference. */
    public boolean isIntact() {
        return metadata.deletionTime() == null && (purpose == Purpose.RECEIPT || refersToOwner());
    }

    public boolean refersToOwner() {
        return metadata.owners().stream().anyMatch(reference -> reference.uid().equals(ownerUid));
    }
}
