package dev.watchkeeper.parts.internal.children;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.runtime.internal.Clock;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** How one child has been replaced lately, so that a loop of replacements comes to an end. Thread-safe. */
public final class Replacements {
    public static final int MOST_IN_A_ROW = 3;
    private static final Duration IN_A_ROW = Duration.ofMinutes(10);

    /** A reconciler that puts the time or a random value into the child never wants the same for this long. */
    private static final Duration STEADY = Duration.ofMinutes(1);

    private String acceptedUid = "";
    private String accepted = "";
    private Map<String, Integer> acceptedFields = Map.of();

    private String admittedFor = "";
    private UnaryOperator<Write> admitted = UnaryOperator.identity();
    private String ownerState = "";
    private int count;
    private long replacedAt;
    private String replacedFor = "";
    private String wanted = "";
    private long wantedSince;

    /** Notes an apply that the server has taken for the object with this UID. */
    public synchronized void accepted(String uid, Write apply) {
        if (!acceptedUid.equals(uid) || !accepted.equals(apply.fingerprint())) {
            acceptedUid = uid;
            accepted = apply.fingerprint();
            acceptedFields = fieldsOf(apply);
        }
    }

    /** Whether an apply is known to want something else in a field than the last one that this object took. */
    public synchronized boolean asksAnew(String uid, Write apply, String field) {
        String refused = String.join(
                ".", Arrays.stream(field.split("[.\\[]", -1)).limit(2).toList());
        Map<String, Integer> fields = fieldsOf(apply);
        return acceptedUid.equals(uid)
                && Stream.concat(fields.keySet().stream(), acceptedFields.keySet().stream())
                        .filter(name -> (name + ".").startsWith(refused + ".")
                                || name.equals(refused.replaceFirst("\\..*", "")))
                        .anyMatch(name -> !Objects.equals(fields.get(name), acceptedFields.get(name)));
    }

    /** A hash of each field of the spec, and of each field beside the spec. */
    private static Map<String, Integer> fieldsOf(Write apply) {
        Map<String, Integer> hashes = new HashMap<>();
        JsonNode body = apply.body();
        body.forEachEntry((name, value) ->
                hashes.merge(name.equals("stringData") ? "data" : name, value.hashCode(), Integer::sum));
        hashes.remove("spec");
        body.path("spec").forEachEntry((name, value) -> hashes.put("spec." + name, value.hashCode()));
        return hashes;
    }

    /** Notes how an apply must be changed to want what admission has made of it in one object. */
    public synchronized void admitted(String uid, String fingerprint, UnaryOperator<Write> change) {
        admittedFor = fingerprint;
        admitted = write -> change.apply(write).only(uid, null);
    }

    /** That change, held to that object; empty for another apply. */
    public synchronized Optional<UnaryOperator<Write>> asAdmitted(String fingerprint) {
        return admittedFor.equals(fingerprint) ? Optional.of(admitted) : Optional.empty();
    }

    public synchronized void forgetAdmitted() {
        admittedFor = "";
    }

    /** Once stopped, replacements go on when the owner is edited, or when something else is steadily wanted. */
    public synchronized boolean mayGoOn(Snapshot<?> owner, String fingerprint, Clock clock) {
        if (!fingerprint.equals(wanted)) {
            wanted = fingerprint;
            wantedSince = clock.nanos();
        }
        String state = owner.generation() > 0 ? Long.toString(owner.generation()) : owner.resourceVersion();
        boolean over = count < MOST_IN_A_ROW
                ? clock.since(replacedAt).compareTo(IN_A_ROW) > 0
                : !fingerprint.equals(replacedFor) && clock.since(wantedSince).compareTo(STEADY) > 0;
        if (over || !state.equals(ownerState)) {
            count = 0;
            ownerState = state;
        }
        return count < MOST_IN_A_ROW;
    }

    public synchronized void replaced(String fingerprint, Clock clock) {
        count++;
        replacedAt = clock.nanos();
        replacedFor = fingerprint;
    }
}
