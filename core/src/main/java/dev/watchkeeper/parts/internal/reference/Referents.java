package dev.watchkeeper.parts.internal.reference;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.periodic.Periodic;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.TokenBucket;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.ResourceVersions;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The objects that a controller's objects refer to in one cluster, and who has seen which version of each.
 *
 * <p>A referent is <em>followed</em> while a cache of the controller holds it, or while a watch has run unbroken since
 * its version was last known. Any other is read every few seconds. Thread-safe.
 */
final class Referents implements MetadataWatch.Listener {
    static final String ABSENT = "";

    /** In place of a version, while the referrer's read is under way. */
    private static final String READING = "?";

    /** In place of a version, if the referrer's read has failed. The first read that succeeds differs from it. */
    static final String UNREAD = "!";

    private static final Duration TURN = Duration.ofSeconds(1);

    private static final Duration BETWEEN_READS = Duration.ofSeconds(8);
    private static final int MOST_READS_A_SECOND = 100;
    private static final int MOST_BYTES_KEPT = 32 << 20;

    private static final class Referent {
        final Kind<?> kind;
        final Target.Id id;
        final @Nullable InformerHandle<?> cache;
        final Map<Key, String> seenBy = new HashMap<>(2);

        /** Null if it is not known. */
        @Nullable
        String version;

        /** The object at that version, if it has been read and there was room. */
        byte @Nullable [] json;

        /** The run of a watch in which that version was known. */
        @Nullable
        Object knownIn;

        /** Tells a read whether something has overtaken it. */
        int changes;

        /** While these differ, only the server knows what a write has made of it. */
        int writes;

        int writesRead;

        long readAt;

        Referent(Kind<?> kind, Target.Id id, @Nullable InformerHandle<?> cache) {
            this.kind = kind;
            this.id = id;
            this.cache = cache;
        }
    }

    private final Site<?> site;
    private final Clock clock;
    private final WorkQueue<Key, Trigger> queue;
    private final Periodic periodic;
    private final TokenBucket reads;
    private final Consumer<Target.Id> onWrite = this::written;

    @GuardedBy("this")
    private final Watches watches;

    @GuardedBy("this")
    private final Map<Target.Id, Referent> referents = new LinkedHashMap<>();

    @GuardedBy("this")
    private final Map<Key, Set<Target.Id>> byReferrer = new HashMap<>();

    @GuardedBy("this")
    private final Set<InformerHandle<?>> listenedTo = new HashSet<>();

    @GuardedBy("this")
    private Periodic.@Nullable Job job;

    @GuardedBy("this")
    private boolean rearrange;

    @GuardedBy("this")
    private int bytesKept;

    @GuardedBy("this")
    private boolean closed;

    Referents(Site<?> site, WorkQueue<Key, Trigger> queue, Periodic periodic) {
        this.site = site;
        this.queue = queue;
        this.periodic = periodic;
        clock = site.services.clock();
        watches = new Watches(site.services, this);
        reads = new TokenBucket(MOST_READS_A_SECOND, MOST_READS_A_SECOND, clock::nanos);
    }

    /** Has a referrer reconciled once the object is not at this version. */
    synchronized void follow(Key referrer, Kind<?> kind, Key key, String version) {
        if (closed) {
            return;
        }
        Referent referent = referents.computeIfAbsent(Target.Id.of(kind, key), id -> add(kind, id));
        byReferrer.computeIfAbsent(referrer, unused -> new HashSet<>(2)).add(referent.id);
        referent.seenBy.put(referrer, version);
        // That the object can be read in one version of its kind says nothing of another.
        boolean comparable = version.equals(UNREAD)
                ? kind.apiVersion().equals(referent.kind.apiVersion())
                : !version.equals(READING);
        if (comparable && isFollowed(referent) && referent.version != null && !version.equals(referent.version)) {
            referent.knownIn = null; // One of the two is out of date, and a read will tell.
        }
    }

    /** Has a referrer reconciled once the object is not as its next {@link #read} finds it. */
    void followNextRead(Key referrer, Kind<?> kind, Key key) {
        follow(referrer, kind, key, READING);
    }

    @GuardedBy("this")
    private Referent add(Kind<?> kind, Target.Id id) {
        var referent = new Referent(
                kind, id, site.caches.holdingAll(kind, id.key().namespace()).orElse(null));
        referent.readAt = clock.nanos();
        if (job == null) {
            job = periodic.every(TURN, Trouble.Sort.POLL, "its references" + site.suffix(), this::tend);
            site.services.clients().writeListeners().add(onWrite);
        }
        if (referent.cache != null && listenedTo.add(referent.cache)) {
            listen(referent.cache);
        } else if (referent.cache == null && watches.covering(id) == null) {
            rearrangeSoon();
        }
        return referent;
    }

    private <S extends HasMetadata> void listen(InformerHandle<S> cache) {
        Handler<S> handler = change -> {
            if (change instanceof Change.OfObject<S> about) {
                changed(
                        about.object().kind(),
                        Packed.of(about.object()).metadata(),
                        change instanceof Change.Deleted,
                        cache);
            } else if (change instanceof Change.Gap) {
                doubt(cache);
            }
        };
        cache.listen(DeliverySpec.COALESCED.named(site.spec.name + "/references"), handler, true);
    }

    /** After a gap, a change may come with an older version than the one that was read. */
    private synchronized void doubt(InformerHandle<?> cache) {
        for (Referent referent : referents.values()) {
            if (cache.equals(referent.cache)) {
                referent.knownIn = null;
                referent.changes++;
            }
        }
    }

    /** The object's JSON; null if there is none. {@code live} asks the server, unless the answer is known. */
    byte @Nullable [] read(@Nullable Key referrer, Kind<?> kind, Key key, Supplier<Observed> live) {
        Referent referent;
        Object run;
        int changes;
        int writes;
        synchronized (this) {
            referent = referents.get(Target.Id.of(kind, key));
            if (referent != null
                    && referent.writes == referent.writesRead
                    && isFollowed(referent)
                    && referent.version != null
                    && referent.kind.apiVersion().equals(kind.apiVersion())) {
                Packed<?> cached = referent.cache == null ? null : referent.cache.peek(key);
                boolean known = referent.version.equals(ABSENT) || referent.json != null;
                if (known || (cached != null && cached.resourceVersion().equals(referent.version))) {
                    referent.seenBy.replace(referrer, READING, referent.version);
                    return known ? referent.json : requireNonNull(cached).json();
                }
            }
            run = referent == null ? null : runOf(referent);
            changes = referent == null ? 0 : referent.changes;
            writes = referent == null ? 0 : referent.writes;
        }
        Observed found = live.get();
        if (referent != null) {
            note(referrer, referent, kind, found, run, changes, writes);
        }
        return found.exists() ? found.json() : null;
    }

    private synchronized void note(
            @Nullable Key referrer,
            Referent referent,
            Kind<?> kind,
            Observed found,
            @Nullable Object run,
            int changes,
            int writes) {
        String version = found.exists() ? found.metadata().resourceVersion() : ABSENT;
        boolean first = referent.seenBy.replace(referrer, READING, version);
        referent.readAt = clock.nanos();
        referent.writesRead =
                version.equals(referent.version) || referent.changes == changes ? writes : referent.writesRead;
        if (referent.changes == changes) {
            settle(referent, version, run);
        } else if (first && !version.equals(referent.version)) {
            trigger(requireNonNull(referrer), referent);
        }
        if (found.exists()
                && version.equals(referent.version)
                && referent.cache == null
                && referent.kind.apiVersion().equals(kind.apiVersion())
                && !referent.seenBy.isEmpty()) {
            keep(referent, bytesKept + found.json().length <= MOST_BYTES_KEPT ? found.json() : null);
        }
    }

    @Override
    public synchronized void changed(Kind<?> kind, Metadata object, boolean deleted, Object run) {
        Referent referent = referents.get(Target.Id.of(kind, object.key()));
        // A read may be ahead of the watch.
        if (referent != null
                && run.equals(runOf(referent))
                && !(isFollowed(referent)
                        && referent.version != null
                        && ResourceVersions.before(object.resourceVersion(), referent.version))) {
            settle(referent, deleted ? ABSENT : object.resourceVersion(), run);
        }
    }

    @GuardedBy("this")
    private void settle(Referent referent, String version, @Nullable Object run) {
        if (!version.equals(referent.version)) {
            keep(referent, null);
            referent.version = version;
        }
        referent.changes++;
        referent.knownIn = run;
        referent.seenBy.replaceAll((referrer, seen) -> {
            if (!seen.equals(READING) && !seen.equals(version)) {
                trigger(referrer, referent);
                return version;
            }
            return seen;
        });
        site.troubles.clear(referent);
    }

    private void trigger(Key referrer, Referent referent) {
        queue.add(
                referrer,
                new Trigger(
                        Trigger.Type.CHANGE,
                        referent.kind.name(),
                        referent.id.key().toString()),
                WorkQueue.Priority.URGENT,
                Duration.ZERO);
    }

    /** Whoever has written an object reads it from the server next. */
    private synchronized void written(Target.Id id) {
        Referent referent = referents.get(id);
        if (referent != null) {
            referent.writes++;
            referent.changes++;
        }
    }

    @GuardedBy("this")
    private void keep(Referent referent, byte @Nullable [] json) {
        bytesKept += (json == null ? 0 : json.length) - (referent.json == null ? 0 : referent.json.length);
        referent.json = json;
    }

    /** What tells of the referent's changes now; null if nothing does. */
    @GuardedBy("this")
    private @Nullable Object runOf(Referent referent) {
        if (referent.cache != null) {
            return !referent.cache.isClosed()
                            && referent.cache
                                    .coverage(referent.id.key().namespace())
                                    .isFollowed()
                    ? referent.cache
                    : null;
        }
        MetadataWatch watch = watches.covering(referent.id);
        return watch == null ? null : watch.unbrokenRun();
    }

    @GuardedBy("this")
    private boolean isFollowed(Referent referent) {
        return referent.knownIn != null && referent.knownIn.equals(runOf(referent));
    }

    @Override
    public synchronized void refused(MetadataWatch watch) {
        watches.refused(watch);
        rearrangeSoon();
    }

    @GuardedBy("this")
    private void rearrangeSoon() {
        rearrange = true;
        requireNonNull(job).runWithin(referents.size() < 100 ? Duration.ZERO : TURN);
    }

    /** Starts and stops watches, and reads the objects that are not followed, those first that have waited longest. */
    private void tend() {
        for (Referent referent : arrange()) {
            if (reads.untilFree() > 0 || Thread.currentThread().isInterrupted()) {
                return;
            }
            reads.reserve();
            try {
                read(
                        null,
                        referent.kind,
                        referent.id.key(),
                        () -> site.services.clients().plain().read(referent.kind, referent.id.key()));
            } catch (RuntimeException e) {
                failed(referent, e);
            }
        }
    }

    private synchronized List<Referent> arrange() {
        if (watches.needALook() || rearrange) {
            rearrange = false;
            Map<Target.Id, Kind<?>> uncached = new LinkedHashMap<>();
            referents.values().stream()
                    .filter(each -> each.cache == null)
                    .forEach(each -> uncached.put(each.id, each.kind));
            watches.cover(uncached);
        }
        List<Referent> due = new ArrayList<>();
        for (Referent referent : referents.values()) {
            if (!isFollowed(referent)
                    && ((runOf(referent) != null && site.troubles.find(referent) == null)
                            || clock.since(referent.readAt).compareTo(BETWEEN_READS) >= 0)) {
                due.add(referent);
            }
        }
        return due.stream()
                .sorted(Comparator.comparingLong(referent -> referent.readAt))
                .limit(MOST_READS_A_SECOND)
                .toList();
    }

    private synchronized void failed(Referent referent, RuntimeException cause) {
        referent.readAt = clock.nanos();

        if (!referent.seenBy.isEmpty()) {
            site.troubles.failed(
                    referent,
                    Trouble.Sort.POLL,
                    "the reference to " + referent.kind.name() + " " + referent.id.key(),
                    cause);
        }
    }

    synchronized void retain(Key referrer, Set<Target.Id> wanted) {
        Set<Target.Id> held = byReferrer.getOrDefault(referrer, Set.of());
        for (Target.Id id : held.stream().filter(each -> !wanted.contains(each)).toList()) {
            held.remove(id);
            Referent referent = requireNonNull(referents.get(id));
            referent.seenBy.remove(referrer);
            if (referent.seenBy.isEmpty()) {
                referents.remove(id);
                keep(referent, null);
                site.troubles.clear(referent);
                rearrange = true;
            }
        }
        byReferrer.remove(referrer, Set.of());
    }

    synchronized List<Target.Id> of(Key referrer) {
        return List.copyOf(byReferrer.getOrDefault(referrer, Set.of()));
    }

    synchronized void close() {
        closed = true;
        List.copyOf(byReferrer.keySet()).forEach(referrer -> retain(referrer, Set.of()));
        watches.cover(Map.of());
        site.services.clients().writeListeners().remove(onWrite);
        Optional.ofNullable(job).ifPresent(Periodic.Job::cancel);
    }
}
