package dev.watchkeeper.runtime.internal;

import java.util.List;
import java.util.Optional;

/**
 * Something that keeps failing or waiting. The log, Events, conditions, findings, metrics and the page all draw on it.
 *
 * @param reason one word, for a condition or an Event
 * @param stack classes and frames, without messages; empty for a wait
 * @param failures how many there have been in a row
 * @param since a {@link Clock#nanos()}
 */
public record Trouble(Sort sort, String subject, String reason, String cause, String stack, int failures, long since) {
    /** What an object that is not done can be, worst first. */
    public static final List<String> STATES = List.of("failing", "stalled", "deleting", "waiting", "paused");

    /** Something that has at most one trouble to tell of. It answers at once, on any thread. */
    public interface Source {
        default Optional<Trouble> trouble() {
            return Optional.empty();
        }
    }

    /** One whose cause says all that there is to say. */
    public static Trouble of(Sort sort, String subject, String cause, long since) {
        return new Trouble(sort, subject, "", cause, "", 0, since);
    }

    public Trouble withCause(String other) {
        return new Trouble(sort, subject, reason, other, stack, failures, since);
    }

    public Trouble startingAt(long other) {
        return new Trouble(sort, subject, reason, cause, stack, failures, other);
    }

    /** As readiness shows it. */
    public String line() {
        return subject + ": " + cause;
    }

    public enum Sort {
        FAILING("failing-object", 1, "failing", Remedies.OBJECT),
        /** It has failed, and is not tried again until something changes. */
        STALLED("failing-object", 1, "failing", Remedies.OBJECT),
        /** The runtime has put the reconcile off. */
        HELD_UP("waiting-object", 2, "waiting", "Mend what the message names; the object then goes on by itself."),
        /** The reconciler says that it waits. */
        WAITING("waiting-object", 10, "waiting", "Look at what it waits for; watchkeeper explain lists its children."),
        PAUSED("", 0, "paused", ""),
        /**
         * It is being deleted, and no cleanup of ours has failed or waits. Only the page and the commands tell of it.
         */
        HELD("", 0, "waiting to be deleted", ""),

        CLEANUP_FAILING("stuck-finalizer", 1, "waiting to be deleted", Remedies.CLEANUP),
        CLEANUP_WAITING("stuck-finalizer", 4, "waiting to be deleted", Remedies.CLEANUP),
        SWEEP("failing-sweep", 1, "failing", "Mend the sweep or its outside system. Until then orphans stay there."),
        SWEEP_BRAKED(
                "sweep-braked",
                0,
                "braked",
                "If the owners were deleted by mistake, restore them. " + Remedies.ENTRIES),
        LEFTOVER_ENTRY(
                "leftover-entry",
                0,
                "keeping entries",
                "They may be another cluster's, or wait for a restore. " + Remedies.ENTRIES),
        POLL(
                "failing-poll",
                1,
                "failing",
                "Mend the poll or its outside system. Until then its changes trigger nothing."),
        UPKEEP(
                "failing-upkeep",
                4,
                "failing",
                "See why the API server refuses or delays its requests. The runtime keeps trying."),
        NO_EVIDENCE(
                "missing-permission",
                0,
                "refused",
                "Apply the role that the manager derives, and see that no quota or admission policy refuses its Leases. Until then sweeps and cleanups lack their evidence, and may leave things behind."),
        STRIPPED(
                "stripped-mark",
                0,
                "in vain",
                "Have the admission policy keep the annotations that begin with watchkeeper.dev/."),
        OUT_OF_SIGHT(
                "missing-permission",
                0,
                "out of sight",
                "Let the controller list and watch its kind in all namespaces, or select the namespace again."),
        LEFTOVER(
                "leftover-child",
                4,
                "without its owner",
                "Nothing will delete it, as a cleanup was skipped or a restore has cut it off. Delete it, or restore its owner."),
        MAPPER(
                "failing-mapper",
                1,
                "failing",
                "Mend the function or the object. Until then the object triggers nothing, and no index has it."),
        /** A watch cannot see, or not yet. */
        BLIND("stale-watch", "Check the API server and what lies between; the informer retries by itself."),
        FORBIDDEN("forbidden-watch", "Grant list and watch; it then starts by itself."),
        NOT_SERVED("missing-kind", "Install the CRD, or use a version that is served; it then starts by itself."),
        STORE("stale-watch", "Mend the store: look at its disk's free space, its permissions, or its database."),
        HANDLER("stale-watch", "Mend the handler, which holds up its watch; its failures are in the log."),
        /** Whatever else keeps the process from being ready. */
        CHECK("failed-check", "The process is not ready until this is mended."),
        /** It becomes a finding only by leaving a shard without a holder. */
        LEASES("", "See why the API server refuses or delays the Leases; their objects wait until then."),
        MEMBER_JOINING("", ""),
        MEMBER_AWAY("", ""),
        /** It leaves requests unanswered, so more are not worth trying. */
        MEMBER_SILENT("", ""),
        KUBECONFIG(
                "unusable-kubeconfig",
                "Mend the Secret. Until then the member keeps its former credentials, if it had any."),
        WEBHOOK(
                "unreachable-webhook",
                "Apply the manifests again, and check the Service, its endpoints, and that the control plane may reach the Pods' port."),
        CONVERSION(
                "failing-conversion",
                "Mend the conversion, or the object through its stored version. A conversion that throws fails the lists of its kind in the other version.");

        /** Of the finding; empty if it never becomes one. */
        public final String code;

        /** It is a finding once it has lasted this many times the manager's patience. */
        public final int patience;

        /** What its subject is said to be. Empty if the log and the finding quote the cause alone. */
        public final String doing;

        public final String remedy;

        Sort(String code, String remedy) {
            this(code, 0, "", remedy);
        }

        Sort(String code, int patience, String doing, String remedy) {
            this.code = code;
            this.patience = patience;
            this.doing = doing;
            this.remedy = remedy;
        }

        public boolean isCleanup() {
            return this == CLEANUP_FAILING || this == CLEANUP_WAITING;
        }

        /** One of {@link #STATES}; empty unless it is of an object. */
        public String state() {
            return switch (this) {
                case FAILING -> "failing";
                case STALLED -> "stalled";
                case HELD_UP, WAITING -> "waiting";
                case PAUSED -> "paused";
                case HELD, CLEANUP_FAILING, CLEANUP_WAITING -> "deleting";
                default -> "";
            };
        }

        public boolean isOfObject() {
            return compareTo(CLEANUP_WAITING) <= 0;
        }
    }

    private static final class Remedies {
        static final String OBJECT =
                "The status page lists every failing object with its stack; watchkeeper explain tells one's story.";
        static final String ENTRIES =
                "watchkeeper sweep URL lists the entries, and watchkeeper sweep URL --remove ID removes one.";
        static final String CLEANUP =
                "Mend what the cleanup needs. Removing the finalizer by hand lets the object go, and leaks what it guards.";
    }
}
