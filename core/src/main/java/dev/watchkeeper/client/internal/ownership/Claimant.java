package dev.watchkeeper.client.internal.ownership;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.state.Target;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * One controller's reconcile of one owner, as it looks at objects in one cluster.
 *
 * @param site a member's name, or {@link #HOME}
 * @param homeId tells the owner's cluster from others; it may make a request
 * @param isSite whether a name is still that of a member
 * @param hasMade whether this process knows the object of that name and UID as a child of the owner
 */
public record Claimant(
        Snapshot<?> owner,
        String controller,
        Set<String> formerManagers,
        String site,
        Supplier<String> homeId,
        Predicate<String> isSite,
        BiPredicate<Target.Id, String> hasMade) {
    /** No member can have this name. */
    public static final String HOME = ".";

    public boolean isAtHome() {
        return site.equals(HOME);
    }

    public boolean wasNamed(String manager) {
        return manager.equals(controller) || formerManagers.contains(manager);
    }

    /** In a member cluster, an object of the owner's kind and name is another. */
    public boolean isOwner(Target<?> target) {
        return isAtHome() && target.is(owner);
    }
}
