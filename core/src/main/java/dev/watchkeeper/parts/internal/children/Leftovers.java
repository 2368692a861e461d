package dev.watchkeeper.parts.internal.children;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.ownership.OwnerMark;
import dev.watchkeeper.client.internal.ownership.Ownership;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Finds the children elsewhere whose owner has gone without its cleanup, as when someone removed its finalizer. They
 * are reported and never deleted, since a restore from a backup may bring the owner next. Any controller of the owner's
 * kind reports them, as their maker may have been renamed. It also finds children that have lost their owner's
 * reference, as in a restore, and that no reconcile has taken back.
 */
public final class Leftovers<T extends HasMetadata> implements Part<T> {
    private static final Duration PERIOD = Duration.ofSeconds(30);

    /**
     * Every object without an owner has to be read for it, so that search is made less often while it finds nothing.
     */
    private static final int PERIODS_BETWEEN_SEARCHES = 10;

    private final Site<T> home;
    private final List<Site<T>> sites;
    private final Periodic periodic;
    private final Predicate<Snapshot<T>> isPaused;
    private final Function<String, InformerHandle<T>> widest;
    private final Troubles troubles;
    private Set<String> reported = Set.of();
    private int periods;

    /** {@code widest} gives the cache of the controller's own kind that holds most of a namespace. */
    public Leftovers(
            ControllerKernel<T> kernel, Predicate<Snapshot<T>> isPaused, Function<String, InformerHandle<T>> widest) {
        this.isPaused = isPaused;
        this.widest = widest;
        home = kernel.home;
        sites = kernel.sites;
        troubles = kernel.troubles;
        periodic = kernel.periodic;
    }

    @Override
    public void start() {
        periodic.every(PERIOD, Trouble.Sort.UPKEEP, "its search for leftover children", this::search)
                .runWithin(Duration.ZERO);
    }

    private void search() {
        Set<String> found = new HashSet<>();
        try {
            Set<String> living = (sites.stream()
                                    .anyMatch(site -> !site.caches.elsewhere().isEmpty())
                            ? home.caches.primaries().peekAll()
                            : List.<Snapshot<T>>of())
                    .stream().map(Snapshot::uid).collect(Collectors.toSet());
            sites.forEach(site -> site.caches.elsewhere().stream()
                    .flatMap(cache -> cache.peekAll().stream())
                    .filter(child -> child.deletionTime().isEmpty()
                            && !living.contains(child.labels().get(OwnerMark.LABEL)))
                    .forEach(child -> check(site, child, found)));
            if (periods++ % PERIODS_BETWEEN_SEARCHES == 1 || !reported.isEmpty()) {
                home.caches.beside().stream()
                        .flatMap(cache -> cache.peekAll().stream())
                        .filter(child -> child.deletionTime().isEmpty())
                        .forEach(child -> checkDetached(child, found));
            }
        } catch (IllegalStateException | ApiException notKnownNow) {
            found.addAll(reported);
        }
        reported.stream().filter(subject -> !found.contains(subject)).forEach(troubles::clear);
        reported = found;
    }

    private void checkDetached(Snapshot<?> child, Set<String> found) {
        Snapshot<T> owner =
                Ownership.lostOwner(child).map(home.caches.primaries()::peek).orElse(null);
        if (owner != null
                && owner.deletionTime().isEmpty()
                && !isPaused.test(owner)
                && home.services.isOurs(owner.key())
                && Ownership.of(home.claimant(owner), child.kind(), Observed.cached(Packed.of(child)))
                        == Ownership.ORPHANED) {
            report(
                    child.kind().name() + " " + child.key(),
                    "it was made for " + owner.key() + ", whose reconcile has not taken it back",
                    found);
        }
    }

    private void report(String subject, String cause, Set<String> found) {
        found.add(subject);
        troubles.report(subject, Trouble.Sort.LEFTOVER, subject, "", cause, null);
    }

    private void check(Site<T> site, Snapshot<?> child, Set<String> found) {
        Key key = Ownership.markedOwner(home.spec.kind(), child).orElse(null);
        if (key != null
                && OwnerMark.isFrom(child.annotations(), home.services.clusterId())
                && home.services.isOurs(key)
                && widest.apply(key.namespace()).coverage(key.namespace()) == Coverage.CURRENT
                && (widest.apply(key.namespace()).peek(key) == null
                        || OwnerMark.SPARED.equals(child.labels().get(OwnerMark.LABEL)))) {
            report(child.kind().name() + " " + child.key() + site.suffix(), "its owner " + key + " has gone", found);
        }
    }
}
