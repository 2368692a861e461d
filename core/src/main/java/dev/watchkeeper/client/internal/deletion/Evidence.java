package dev.watchkeeper.client.internal.deletion;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * What the runtime must know before it destroys something or lets go of it. Each sort holds the facts that it rests on.
 */
public sealed interface Evidence {
    /** Asked just before the deed. It throws a {@link Refusal} to wait if it cannot tell. */
    boolean holds();

    /** For the log, to follow "as". */
    String reason();

    /** A reconcile has come to its end without the child, and the owner is still as that reconcile saw it. */
    record Unwanted(OwnerCheck owner) implements Evidence {
        @Override
        public boolean holds() {
            return owner.stillDecides();
        }

        @Override
        public String reason() {
            return owner.key() + " no longer wants it";
        }
    }

    /** The server refuses to change some fields, and a new child would differ in these among them. */
    record Immutable(OwnerCheck owner, List<String> differing) implements Evidence {
        @Override
        public boolean holds() {
            return !differing.isEmpty() && owner.now() == OwnerCheck.State.ALIVE && owner.stillDecides();
        }

        @Override
        public String reason() {
            return differing + " cannot be changed";
        }
    }

    /** It is known how the owner was deleted, and no successor has inherited its children. */
    record OwnerDeleted(OwnerCheck owner, DeletionPolicy policy) implements Evidence {
        @Override
        public boolean holds() {
            return policy != DeletionPolicy.UNKNOWN && owner.hasNoSuccessor();
        }

        @Override
        public String reason() {
            return "its owner " + owner.key()
                    + (policy == DeletionPolicy.ORPHAN ? " was deleted with --cascade=orphan" : " is being deleted");
        }
    }

    /** The reconciler has asked for the children of a kind to go, and their owner has no successor. */
    record InOrder(OwnerCheck owner) implements Evidence {
        @Override
        public boolean holds() {
            return owner.hasNoSuccessor();
        }

        @Override
        public String reason() {
            return "its turn among the children of " + owner.key() + " has come";
        }
    }

    /**
     * A cleanup has returned without a postponement, and has dealt with the children in every member.
     *
     * @param members those that may hold children, as of now
     * @param reached those in which it has had a turn that succeeded
     */
    record CleanedUp(Set<String> members, Set<String> reached) implements Evidence {
        @Override
        public boolean holds() {
            return reached.containsAll(members);
        }

        @Override
        public String reason() {
            return "its cleanup has succeeded";
        }
    }

    /**
     * The owner of an outside entry lived in this cluster, is gone, and has no successor.
     *
     * @param receipts the UIDs that are known to have lived here under the owner's name
     * @param living the UIDs that the server has under that name now
     */
    record OwnerGone(Key owner, String uid, Set<String> receipts, Set<String> living) implements Evidence {
        @Override
        public boolean holds() {
            return receipts.contains(uid) && living.isEmpty();
        }

        @Override
        public String reason() {
            return "its owner " + owner + " lived in this cluster, and is gone";
        }
    }

    /** Hooks have been marked as unserved for so long that every replica would have objected. */
    record Unserved(Duration marked, Duration patience) implements Evidence {
        @Override
        public boolean holds() {
            return marked.compareTo(patience) > 0;
        }

        @Override
        public String reason() {
            return "no replica serves them";
        }
    }

    /** This install has registered a webhook, and is being taken away. {@code reason} tells how that is known. */
    record Uninstalled(boolean registeredByUs, String reason) implements Evidence {
        @Override
        public boolean holds() {
            return registeredByUs;
        }
    }

    /** Someone answers for the removal of an outside entry, provided that its owner is not here. */
    record Vouched(String by, Key owner, String uid, Set<String> living) implements Evidence {
        @Override
        public boolean holds() {
            return !living.contains(uid);
        }

        @Override
        public String reason() {
            return "its owner " + owner + " is not in this cluster, and " + by + " asks for that";
        }
    }
}
