package dev.watchkeeper.informer.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.IndexedStore;
import dev.watchkeeper.cache.internal.Indexes;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.informer.internal.delivery.Dispatcher;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.informer.internal.delivery.ProgressLog;
import dev.watchkeeper.informer.internal.delivery.Undecodables;
import dev.watchkeeper.informer.internal.reflector.ListWatcher;
import dev.watchkeeper.informer.internal.reflector.NamespaceWatch;
import dev.watchkeeper.informer.internal.reflector.Reflector;
import dev.watchkeeper.informer.internal.reflector.WatchHealth;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.informer.internal.spec.NamespaceChoice;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.shard.internal.Partitioning;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cache of one watch: a {@link NamespaceWatch} and a {@link Reflector} for each of its namespaces. */
final class SharedInformer<T extends HasMetadata> {
    /** How long a durable handler's last call may take and still be acknowledged. */
    private static final Duration LAST_CALL = Duration.ofSeconds(1);

    private static final int WATCHES_SHOWN = 3;

    /** Shards come and go in bursts. */
    private static final Duration BURST = Duration.ofMillis(200);

    private final InformerOptions options;
    private final WatchSpec<T> spec;
    private final NamespaceChoice.Mutable namespaces;
    private final Undecodables undecodables;
    private final Codec<T> codec;
    private final ProgressLog<T> progress;
    private final boolean durable;
    private final Dispatcher<T> dispatcher;
    private final Indexes<T> indexes;
    private final WriteOverlay<T> overlay;
    private final Map<String, NamespaceWatch<T>> watches = new ConcurrentHashMap<>();
    private final List<Runnable> availabilityListeners = new CopyOnWriteArrayList<>();
    private final Runnable namespacesChanged = this::arrangeWatches;
    private final Partitioning partitioning;
    private final Map<String, Reflector<T>> steps = new ConcurrentHashMap<>();
    private final AtomicBoolean reconsidering = new AtomicBoolean();
    private final Runnable shardsChanged = this::reconsiderSoon;
    private volatile boolean clusterScoped;

    @GuardedBy("this")
    private final Map<String, Scheduler.Task> reflectors = new HashMap<>();

    @GuardedBy("this")
    private boolean running;

    SharedInformer(
            InformerOptions options, WatchSpec<T> spec, NamespaceChoice.Mutable namespaces, DeliverySpec delivery) {
        this.options = options;
        this.spec = spec;
        this.namespaces = namespaces;
        // A subscriber with an informer to itself has asked for every change.
        partitioning = spec.has(WatchSpec.Flag.EVERYWHERE) || delivery.mode() != DeliverySpec.Mode.COALESCED
                ? new Partitioning.Solo()
                : options.claims().partitioning();
        Scheduler scheduler = options.scheduler();
        undecodables = new Undecodables(scheduler.clock());
        codec = new Codec<>(
                options.classes(),
                spec.kind(),
                spec.has(WatchSpec.Flag.METADATA_ONLY),
                spec.transform(),
                undecodables::add);
        durable = delivery.mode() == DeliverySpec.Mode.DURABLE;
        ProgressLog.Factory logs = options.logs();
        progress = delivery.mode() == DeliverySpec.Mode.EVERY_CHANGE
                ? ProgressLog.none()
                : durable ? logs.subscriber(delivery.name(), spec, codec) : logs.warmStart(spec, codec);
        dispatcher = new Dispatcher<>(spec.toString(), scheduler, progress, durable, undecodables, options.onRefusal());
        indexes = new Indexes<>(
                this::cached,
                () -> watches.values().stream().flatMap(watch -> watch.store().keys().stream()),
                scheduler);
        overlay = new WriteOverlay<>(spec, codec, this::keeper, scheduler);
    }

    private @Nullable NamespaceWatch<T> keeper(Key key) {
        NamespaceWatch<T> home = home(key);
        return home != null && home.keeps(key.namespace()) ? home : null;
    }

    /** False for another replica's namespace, and for the empty name if there can be such a one. */
    boolean holds(String namespace) {
        return clusterScoped
                || !partitioning.dividesCaches()
                || (!namespace.isEmpty() && coverage(namespace) != Coverage.NOT_HELD);
    }

    private void reconsiderSoon() {
        if (reconsidering.compareAndSet(false, true)) {
            var unused = options.scheduler().executeAfter(BURST, () -> {
                reconsidering.set(false);
                steps.values().forEach(Reflector::reconsider);
            });
        }
    }

    WatchSpec<T> spec() {
        return spec;
    }

    Codec<T> codec() {
        return codec;
    }

    Dispatcher<T> dispatcher() {
        return dispatcher;
    }

    Indexes<T> indexes() {
        return indexes;
    }

    WriteOverlay<T> overlay() {
        return overlay;
    }

    /** They hear, on a watch's thread, when the kind appears, goes, or becomes allowed or forbidden. */
    List<Runnable> availabilityListeners() {
        return availabilityListeners;
    }

    synchronized void start() {
        running = true;
        namespaces.listeners().add(namespacesChanged);
        options.claims().cacheListeners().add(shardsChanged);
        arrangeWatches();
    }

    /** Does not block. Completes when the progress has been stored, or given up on. */
    synchronized CompletableFuture<?> stop() {
        running = false;
        namespaces.listeners().remove(namespacesChanged);
        options.claims().cacheListeners().remove(shardsChanged);
        CompletableFuture<?> idle = dispatcher.close();
        reflectors.values().forEach(Scheduler.Task::cancel);
        watches.clear();
        codec.close();
        return durable
                ? options.scheduler().within(LAST_CALL, idle).thenCompose(unused -> progress.close())
                : progress.close();
    }

    /** After {@link #stop()}: completes when no handler is in a call, however long that takes. */
    CompletableFuture<?> idle() {
        return dispatcher.idle();
    }

    private Set<String> wanted() {
        return clusterScoped ? Set.of("") : namespaces.names();
    }

    boolean isClusterScoped() {
        return clusterScoped;
    }

    private synchronized void arrangeWatches() {
        if (!running) {
            return;
        }
        boolean known = clusterScoped || namespaces.isKnown();
        Set<String> wanted = new TreeSet<>(wanted());
        // Every new input is in place before any can sync, or the informer would call itself synced too soon.
        Map<String, Reflector<T>> added = new LinkedHashMap<>();
        wanted.stream()
                .filter(namespace -> !watches.containsKey(namespace))
                .forEach(namespace -> added.put(namespace, add(namespace)));
        for (NamespaceWatch<T> watch : List.copyOf(watches.values())) {
            if (!wanted.contains(watch.namespace())) {
                watches.remove(watch.namespace());
                steps.remove(watch.namespace());
                watch.close();
                requireNonNull(reflectors.remove(watch.namespace())).cancel();
                watch.store().keys().forEach(indexes::invalidate);
            }
        }
        steps.putAll(added);
        if (known) {
            dispatcher.inputsComplete();
        }
        for (Map.Entry<String, Reflector<T>> each : added.entrySet()) {
            reflectors.put(
                    each.getKey(), options.scheduler().loop("watch " + watches.get(each.getKey()), each.getValue()));
        }
    }

    private Reflector<T> add(String namespace) {
        Clock clock = options.scheduler().clock();
        ListWatcher server = options.servers().create(spec, namespace);
        var health = new WatchHealth(options.stallTimeout(), clock, () -> availabilityListeners.forEach(Runnable::run));
        long always = partitioning.cachedWith(List.of());
        var watch = new NamespaceWatch<>(
                spec,
                server,
                codec,
                dispatcher.add(namespace, new IndexedStore<>(clock, indexes::invalidate)),
                health,
                partitioning,
                () -> always | options.claims().cached(),
                clock);
        watches.put(namespace, watch);
        return new Reflector<>(
                watch, server, () -> fitsScope(server, namespace), options.scheduler(), options.stallTimeout());
    }

    /** A cluster-scoped kind has one watch, whatever namespaces were asked for. */
    private boolean fitsScope(ListWatcher server, String namespace) {
        if (server.isNamespaced()) {
            return true;
        }
        clusterScoped = true;
        arrangeWatches();
        return namespace.isEmpty();
    }

    Collection<NamespaceWatch<T>> watches() {
        return watches.values();
    }

    private boolean covers(String namespace) {
        return wanted().contains("") || wanted().contains(namespace);
    }

    /** For the empty name, the worst of the namespaces that this replica is to cache. */
    Coverage coverage(String namespace) {
        Collection<NamespaceWatch<T>> bearing = watchesFor(namespace);
        if (!namespace.isEmpty() && !covers(namespace) && namespaces.isKnown()) {
            return Coverage.NOT_WATCHED;
        }
        Coverage worst = bearing == null ? Coverage.LOADING : Coverage.CURRENT;
        for (NamespaceWatch<T> watch : requireNonNullElse(bearing, List.<NamespaceWatch<T>>of())) {
            Coverage own = watch.coverage(clusterScoped ? "" : namespace);
            worst = own.compareTo(worst) > 0 ? own : worst;
        }
        return worst;
    }

    /** The watches that bear on a namespace: its own if it has one, otherwise all. Null if one is yet to be made. */
    @Nullable
    Collection<NamespaceWatch<T>> watchesFor(String namespace) {
        if (!clusterScoped && !namespaces.isKnown()) {
            return null;
        }
        if (wanted().contains(namespace)) {
            NamespaceWatch<T> own = watches.get(namespace);
            return own == null ? null : List.of(own);
        }
        return watches.keySet().containsAll(wanted()) ? watches.values() : null;
    }

    @Nullable
    NamespaceWatch<T> home(Key key) {
        NamespaceWatch<T> whole = watches.get("");
        return whole != null ? whole : watches.get(key.namespace());
    }

    private @Nullable Packed<T> cached(Key key) {
        NamespaceWatch<T> home = home(key);
        return home == null ? null : home.store().get(key);
    }

    /** Null if there is no such object, or that part of the cache is not synced. It runs no user code. */
    @Nullable
    Packed<T> peek(Key key) {
        NamespaceWatch<T> home = home(key);
        return home != null && home.isSynced() ? home.store().get(key) : null;
    }

    InformerStatus status(String name, boolean optional) {
        List<NamespaceWatch<T>> all = List.copyOf(watches.values());

        return new InformerStatus(
                name,
                all.stream().mapToInt(watch -> watch.store().size()).sum(),
                all.stream().mapToLong(watch -> watch.store().bytes()).sum(),
                dispatcher.isSynced(),
                trouble(name),
                optional,
                all.stream()
                        .map(watch -> watch.health().sinceProof())
                        .max(Comparator.naturalOrder())
                        .orElse(Duration.ZERO),
                all.stream()
                        .map(watch -> watch.health().unbrokenFor())
                        .min(Comparator.naturalOrder())
                        .orElse(Duration.ZERO),
                all.stream().mapToLong(NamespaceWatch::relists).sum(),
                dispatcher.gaps(),
                dispatcher.inferredDeletes(),
                undecodables.messages(key -> Optional.ofNullable(home(key))
                        .map(home -> home.store().watched(key))
                        .orElse(null)),
                dispatcher.handlers(),
                indexes.troubles());
    }

    /** All that is wrong with it, as one trouble. */
    private Optional<Trouble> trouble(String name) {
        List<NamespaceWatch<T>> blind = watches.values().stream()
                .filter(watch -> watch.trouble().isPresent())
                .toList();
        List<Trouble> ofWatches =
                blind.stream().flatMap(watch -> watch.trouble().stream()).toList();
        Stream<Trouble> unknown = clusterScoped || namespaces.isKnown()
                ? Stream.empty()
                : Stream.of(Trouble.of(
                        Trouble.Sort.BLIND,
                        name,
                        "the namespaces are not known yet",
                        options.scheduler().clock().nanos()));
        List<Trouble> all =
                dispatcher.troubles(Stream.concat(unknown, ofWatches.stream().limit(WATCHES_SHOWN)));
        String cause = all.stream().map(Trouble::cause).collect(Collectors.joining("; "));
        return all.stream()
                .findFirst()
                .map(first -> Trouble.of(worst(all, ofWatches, blind), name, cause, first.since()));
    }

    /** What to mend first. A watch that stands still without having failed may be waiting for a handler. */
    private Trouble.Sort worst(List<Trouble> all, List<Trouble> ofWatches, List<NamespaceWatch<T>> blind) {
        List<Trouble.Sort> sorts = all.stream().map(Trouble::sort).toList();
        if (sorts.contains(Trouble.Sort.STORE)) {
            return Trouble.Sort.STORE;
        }
        if (!ofWatches.isEmpty() && ofWatches.stream().noneMatch(each -> each.sort() == Trouble.Sort.BLIND)) {
            return ofWatches.get(0).sort();
        }
        boolean heldUp = sorts.contains(Trouble.Sort.HANDLER)
                || dispatcher.handlers().stream()
                        .anyMatch(handler -> handler.lag().compareTo(options.stallTimeout()) > 0);
        return heldUp && blind.stream().noneMatch(watch -> watch.health().isTroubled())
                ? Trouble.Sort.HANDLER
                : Trouble.Sort.BLIND;
    }
}
