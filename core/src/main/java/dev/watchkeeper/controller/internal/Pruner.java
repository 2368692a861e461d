package dev.watchkeeper.controller.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.Observed;
import dev.watchkeeper.client.internal.OwnerCheck;
import dev.watchkeeper.client.internal.RequestLog;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;

/** Deletes the children that a reconcile did not write, as long as they are still its own. */
final class Pruner {
    private static final int ATTEMPTS = 8;

    private Pruner() {}

    static void prune(InformerHandle<?> cache, Snapshot<?> owner, RequestLog written, Clients.Session clients) {
        for (Snapshot<?> child : cache.ownedBy(owner.namespace(), owner.uid())) {
            Metadata state = Packed.of(child).metadata();
            if (isPrunable(state, owner) && !written.keeps(Target.Id.of(child.kind(), child.key()))) {
                OwnerCheck.State ownerState = clients.ownerCheck().recently();
                if (ownerState == OwnerCheck.State.COLLECTING || ownerState == OwnerCheck.State.GONE) {
                    return; // What becomes of the children is up to the garbage collector now.
                }
                delete(child.kind(), state, owner, clients);
            }
        }
    }

    /** The server holds the delete to the state that was judged, so a child that has changed hands is spared. */
    private static void delete(Kind<?> kind, Metadata cached, Snapshot<?> owner, Clients.Session clients) {
        LiveClient client = clients.owning();
        Metadata child = cached;
        for (int attempt = 1; isPrunable(child, owner); attempt++) {
            try {
                client.delete(client.target(kind, child.key()), child.uid(), child.resourceVersion(), true);
                return;
            } catch (ApiException e) {
                Observed live = e.code() == 409 && attempt < ATTEMPTS ? clients.read(kind, child.key()) : null;
                if (live == null) {
                    throw e;
                }
                if (!live.hasUid(child.uid())) {
                    return;
                }
                child = live.metadata();
            }
        }
    }

    private static boolean isPrunable(Metadata child, Snapshot<?> owner) {
        return child.deletionTime() == null
                && child.owners().stream()
                        .anyMatch(each -> each.controller() && each.uid().equals(owner.uid()));
    }
}
