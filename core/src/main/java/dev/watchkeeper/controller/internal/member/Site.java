package dev.watchkeeper.controller.internal.member;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Claimant;
import dev.watchkeeper.client.internal.Deletions;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.client.internal.RequestLog;
import dev.watchkeeper.client.internal.Target;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.References;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.runtime.internal.Permit;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.function.BiPredicate;
import java.util.function.Supplier;

/**
 * A cluster in which a controller works: its client, its caches, and how children are marked there. Home is one.
 *
 * @param name a member's, or {@link Claimant#HOME}
 */
public record Site<T extends HasMetadata>(
        String name,
        ControllerSpec<T> spec,
        ControllerServices services,
        CacheSet<T> caches,
        References references,
        Fights fights,
        Supplier<String> homeId,
        MemberSet members) {
    public Claimant claimant(Snapshot<T> owner) {
        return claimant(owner, (child, uid) -> false);
    }

    Claimant claimant(Snapshot<T> owner, BiPredicate<Target.Id, String> hasMade) {
        return new Claimant(
                owner,
                spec.name,
                spec.formerManagers,
                name,
                homeId,
                member -> members.names().contains(member)
                        || MemberRoster.listedBy(owner, spec, members).contains(member),
                hasMade);
    }

    public Deletions deletions(Permit permit, RequestLog requests) {
        return new Deletions(
                services.qualified(spec.name),
                permit,
                requests::deleted,
                services.scheduler().logOf(Deletions.class));
    }

    /** No reference can cross clusters, so in a member every child is elsewhere. */
    boolean isElsewhere(Snapshot<T> owner, Target<?> child) {
        if (name.equals(Claimant.HOME)) {
            return spec.home.isElsewhere(owner, child);
        }
        if (!spec.inMembers.isElsewhere(owner, child)) {
            throw new TerminalException(child + " cannot be owned in the member " + name
                    + "; declare its kind with ownsInMembers, or write it through unowned()");
        }
        return true;
    }

    /** What is added to the names of its objects. */
    public String suffix() {
        return name.equals(Claimant.HOME) ? "" : "@" + name;
    }
}
