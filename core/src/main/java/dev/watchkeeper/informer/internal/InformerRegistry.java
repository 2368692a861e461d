package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.delivery.Backlog;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.shard.internal.Claims;
import dev.watchkeeper.shard.internal.ShardClaim;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.ForeignAnnotations;
import dev.watchkeeper.transport.internal.json.RawObject;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All the informers of one cluster. Equal watches share one, which ends with its last user. Durable subscribers run
 * while this process leads.
 */
public final class InformerRegistry implements Claims.Listener {
    private record Shared<T extends HasMetadata>(
            String name, WatchSpec<T> contents, SharedInformer<T> informer, Set<Registration<T>> users) {}

    private final InformerOptions options;
    private final List<Shared<?>> shared = new CopyOnWriteArrayList<>();
    private final Set<Registration<?>> registrations = new CopyOnWriteArraySet<>();
    private final Set<DedicatedSubscription<?>> dedicated = new CopyOnWriteArraySet<>();

    /** Informers and subscribers whose last commit is under way. */
    private final Set<CompletableFuture<?>> stopping = ConcurrentHashMap.newKeySet();

    @GuardedBy("this")
    private final Map<Selector, NamespaceChoice.Mutable> labelled = new HashMap<>();

    @GuardedBy("this")
    private @Nullable Permit leadership;

    @GuardedBy("this")
    private boolean started;

    @GuardedBy("this")
    private boolean closed;

    public InformerRegistry(InformerOptions options) {
        this.options = options;
    }

    /** One user's interest in a watch. The shared cache is not filled until it is needed. */
    final class Registration<T extends HasMetadata> {
        final WatchSpec<T> spec;
        private volatile @Nullable SharedInformer<T> joined;
        private volatile boolean hasDedicated;

        private Registration(WatchSpec<T> spec) {
            this.spec = spec;
        }

        SharedInformer<T> informer() {
            SharedInformer<T> known = joined;
            return known != null ? known : join(this);
        }

        boolean needsSharedCache() {
            return joined != null || !hasDedicated;
        }
    }

    InformerOptions options() {
        return options;
    }

    <T extends HasMetadata> Registration<T> register(Watch<T> watch) {
        ForeignAnnotations.refuse(watch.kind().type());
        var registration = new Registration<>(complete(watch));
        registrations.add(registration);
        return registration;
    }

    /** The watch with the default namespaces filled in. */
    public <T extends HasMetadata> WatchSpec<T> complete(Watch<T> watch) {
        // Where nothing is divided, the same contents must be one informer, as they are one checkpoint.
        var spec = options.claims().partitioning().dividesCaches()
                ? (WatchSpec<T>) watch
                : ((WatchSpec<T>) watch).without(WatchSpec.Flag.EVERYWHERE);
        return spec.namespaces() == null ? spec.in(options.namespaces()) : spec;
    }

    public List<WatchSpec<?>> watches() {
        return registrations.stream()
                .<WatchSpec<?>>map(registration -> registration.spec)
                .toList();
    }

    /** How many shared informers there are. */
    public int size() {
        return shared.size();
    }

    public synchronized void start() {
        registrations.stream().filter(Registration::needsSharedCache).toList().forEach(Registration::informer);
        started = true;
        shared.forEach(each -> each.informer().start());
        dedicated.forEach(this::startIfDue);
    }

    /** Lets durable subscribers run, for as long as a permit holds. */
    public synchronized void lead(Permit permit) {
        leadership = permit;
        dedicated.forEach(this::startIfDue);
    }

    @Override
    public void acquired(ShardClaim claim) {
        if (claim.leads()) {
            lead(claim);
        }
    }

    @Override
    public synchronized CompletableFuture<?> lost(ShardClaim claim) {
        return claim.equals(leadership) ? stopLeading() : CompletableFuture.completedFuture(true);
    }

    /** Completes when the durable subscribers have let go of the store. */
    public synchronized CompletableFuture<?> stopLeading() {
        leadership = null;
        return all(dedicated.stream()
                .filter(DedicatedSubscription::isDurable)
                .map(subscription -> track(subscription.stop())));
    }

    @GuardedBy("this")
    private void startIfDue(DedicatedSubscription<?> subscription) {
        Permit permit = subscription.isDurable() ? leadership : Permit.ALWAYS;
        if (started && permit != null) {
            subscription.start(permit);
        }
    }

    private synchronized <T extends HasMetadata> SharedInformer<T> join(Registration<T> user) {
        if (closed || !registrations.contains(user)) {
            throw new IllegalStateException("the informer of " + user.spec + " is closed");
        }
        Shared<T> entry = sharedFor(user.spec);
        if (entry == null) {
            entry = new Shared<>(
                    uniqueName(user.spec.toString()),
                    user.spec.contents(),
                    new SharedInformer<>(options, user.spec, resolve(user.spec.namespaces()), DeliverySpec.COALESCED),
                    ConcurrentHashMap.newKeySet());
            shared.add(entry);
            if (started) {
                entry.informer().start();
            }
        }
        entry.users().add(user);
        user.joined = entry.informer();
        return entry.informer();
    }

    private String uniqueName(String wanted) {
        Set<String> taken = shared.stream().map(Shared::name).collect(Collectors.toSet());
        String name = wanted;
        for (int number = 2; taken.contains(name); number++) {
            name = wanted + " #" + number;
        }
        return name;
    }

    /** Completes when the informer has stopped, if this was its last user. */
    synchronized <T extends HasMetadata> CompletableFuture<?> unregister(Registration<T> user) {
        registrations.remove(user);
        Shared<T> entry = sharedFor(user.spec);
        if (entry == null || !entry.users().remove(user) || !entry.users().isEmpty()) {
            return CompletableFuture.completedFuture(true);
        }
        shared.remove(entry);
        return track(entry.informer().stop());
    }

    @SuppressWarnings("unchecked") // The key holds the class.
    private <T extends HasMetadata> @Nullable Shared<T> sharedFor(WatchSpec<T> spec) {
        WatchSpec<T> contents = spec.contents();
        return (Shared<T>) shared.stream()
                .filter(each -> each.contents().equals(contents))
                .findFirst()
                .orElse(null);
    }

    synchronized <T extends HasMetadata> DedicatedSubscription<T> dedicate(
            Registration<T> user, DeliverySpec delivery, Handler<T> handler) {
        if (closed) {
            throw new IllegalStateException("the informer is closed");
        }
        if (delivery.mode() == DeliverySpec.Mode.DURABLE) {
            checkDurable(user.spec, delivery.name());
        }
        NamespaceChoice.Mutable namespaces = resolve(user.spec.namespaces());
        var subscription = new DedicatedSubscription<>(
                user.spec,
                delivery,
                handler,
                () -> new SharedInformer<>(options, user.spec, namespaces, delivery),
                options.scheduler().clock(),
                dedicated::remove);
        user.hasDedicated = true;
        dedicated.add(subscription);
        startIfDue(subscription);
        return subscription;
    }

    private void checkDurable(WatchSpec<?> spec, String name) {
        String subscriber = "the durable subscriber '" + name + "'";
        if (!options.logs().hasStore()) {
            throw new IllegalStateException(subscriber + " needs a store: give the manager or informer one");
        }
        if (!(spec.namespaces() instanceof NamespaceChoice.Fixed)) {
            throw new IllegalArgumentException(
                    subscriber
                            + " needs all namespaces or a fixed set, as it could not report on one that went while it was stopped");
        }
        if (dedicated.stream()
                .anyMatch(other -> other.isDurable() && other.name().equals(name))) {
            throw new IllegalArgumentException(subscriber + " exists already");
        }
    }

    @GuardedBy("this")
    private NamespaceChoice.Mutable resolve(@Nullable NamespaceChoice choice) {
        if (choice instanceof NamespaceChoice.Fixed fixed) {
            return NamespaceChoice.Mutable.copyOf(fixed);
        }
        if (choice instanceof NamespaceChoice.Labelled by) {
            return labelled.computeIfAbsent(by.selector(), this::follow);
        }
        return (NamespaceChoice.Mutable) requireNonNull(choice);
    }

    private NamespaceChoice.Mutable follow(Selector selector) {
        var names = new NamespaceChoice.Mutable(false);
        Handler<Namespace> handler = change -> {
            if (change instanceof Change.Added<Namespace> added) {
                names.add(added.object().name());
            } else if (change instanceof Change.Deleted<Namespace> deleted) {
                names.remove(deleted.object().name());
            } else if (change instanceof Change.Synced) {
                names.markKnown();
            }
        };
        register(Watch.of(Namespace.class)
                        .in(Namespaces.all())
                        .withLabels(selector)
                        .metadataOnly())
                .informer()
                .dispatcher()
                .subscribe(DeliverySpec.COALESCED.named("namespaces"), handler, Backlog.Merging.ALL, Permit.ALWAYS);
        return names;
    }

    /**
     * Lays a state that the server has just shown us over every cache of its kind. {@code scanned} has no
     * {@code managedFields}.
     */
    public void written(Kind<?> kind, byte[] json, RawObject scanned, Metadata metadata) {
        informersOf(kind).forEach(informer -> informer.overlay().written(json, scanned, metadata));
    }

    public void deleted(Kind<?> kind, Key key, String uid, String existedAt) {
        informersOf(kind).forEach(informer -> informer.overlay().deleted(key, uid, existedAt));
    }

    public boolean isWatched(Kind<?> kind) {
        return !informersOf(kind).isEmpty();
    }

    /** Whether the kind is watched, and yet no watch takes in this object's namespace and labels. */
    public boolean overlook(Kind<?> kind, String namespace, Map<String, String> labels) {
        List<SharedInformer<?>> informers = informersOf(kind);
        return !informers.isEmpty()
                && informers.stream()
                        .noneMatch(informer -> informer.coverage(namespace) != Coverage.NOT_WATCHED
                                && informer.spec().labels().matches(labels));
    }

    /** What each cache of a kind has at a key. Any of it may be stale. */
    public List<Packed<?>> cached(Kind<?> kind, Key key) {
        List<Packed<?>> found = new ArrayList<>(2);
        for (SharedInformer<?> informer : informersOf(kind)) {
            Packed<?> object = informer.peek(key);
            if (object != null) {
                found.add(object);
            }
        }
        return found;
    }

    private List<SharedInformer<?>> informersOf(Kind<?> kind) {
        List<SharedInformer<?>> informers = new ArrayList<>(2);
        for (Shared<?> each : shared) {
            if (each.informer().spec().isOf(kind)) {
                informers.add(each.informer());
            }
        }
        return informers;
    }

    /** {@code suffix} is added to each name. */
    public List<InformerStatus> statuses(String suffix) {
        return Stream.concat(
                        shared.stream()
                                .map(each -> each.informer()
                                        .status(
                                                each.name() + suffix,
                                                each.users().stream()
                                                        .allMatch(user -> user.spec.has(WatchSpec.Flag.OPTIONAL)))),
                        dedicated.stream().flatMap(subscription -> subscription.status(suffix).stream()))
                .sorted(Comparator.comparing(InformerStatus::name))
                .toList();
    }

    /** Does not block. Completes when every informer's progress has been stored, or given up on. */
    public synchronized CompletableFuture<?> close() {
        closed = true;
        dedicated.forEach(subscription -> {
            var unused = track(subscription.end());
        });
        shared.forEach(each -> {
            var unused = track(each.informer().stop());
        });
        dedicated.clear();
        shared.clear();
        return all(stopping.stream());
    }

    private CompletableFuture<?> track(CompletableFuture<?> stop) {
        stopping.add(stop);
        var unused = stop.whenComplete((result, failure) -> stopping.removeIf(CompletableFuture::isDone));
        return stop;
    }

    private static CompletableFuture<?> all(Stream<CompletableFuture<?>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new));
    }
}
