package dev.watchkeeper.recorder.internal.intake;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.recorder.internal.Settings;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.FieldPath;
import dev.watchkeeper.recorder.internal.journal.Journal;
import dev.watchkeeper.recorder.internal.journal.JournalingStore;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import dev.watchkeeper.recorder.internal.journal.Span;
import dev.watchkeeper.recorder.internal.journal.Sql;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Subscribes to each resource once the server has it, and keeps the account of when each was being followed. */
public final class Intake {
    private static final Logger log = LoggerFactory.getLogger(Intake.class);
    private static final Duration ENRICHMENT_HEAD_START = Duration.ofSeconds(5);

    private final Manager manager;
    private final Supplier<List<Served>> discovery;
    private final SqlStore store;
    private final JournalingStore journaling;
    private final Settings settings;
    private final String namespace;
    private final byte[] key;
    private final Runnable onSynced;
    private final List<Settings.Resource> missing;
    private final Map<String, Followed> streams = new ConcurrentHashMap<>();
    private final Map<String, Informer<GenericKubernetesResource>> enriching = new ConcurrentHashMap<>();
    private final Map<String, Informer<GenericKubernetesResource>> selectable = new ConcurrentHashMap<>();
    private final Set<FieldPath> matched = ConcurrentHashMap.newKeySet();
    private volatile List<Served> served = List.of();
    private volatile @Nullable SelectedEvents selected;
    private volatile boolean subscribed;

    /** {@code namespace} is empty for all. */
    public Intake(
            Manager manager,
            Supplier<List<Served>> discovery,
            SqlStore store,
            JournalingStore journaling,
            Settings settings,
            String namespace,
            byte[] key,
            Runnable onSynced) {
        this.manager = manager;
        this.discovery = discovery;
        this.store = store;
        this.journaling = journaling;
        this.settings = settings;
        this.namespace = namespace;
        this.key = key;
        this.onSynced = onSynced;
        missing = new CopyOnWriteArrayList<>(settings.resources());
    }

    /** Refuses names that can only be mistakes, before anything is recorded. */
    public void prepare() throws IOException {
        discover();
        if (missing.stream()
                .noneMatch(
                        resource -> resource.optional() || find(resource.name()).isPresent())) {
            throw unknown(missing.get(0).name());
        }
        for (String resource : settings.enrich()) {
            Kind<GenericKubernetesResource> kind = find(resource).orElseThrow(() -> unknown(resource));
            if (KindNames.isSecret(kind)) {
                throw new IllegalArgumentException("Events cannot be enriched from Secrets");
            }
            enriching.put(KindNames.groupAndKind(kind.apiVersion(), kind.name()), metadataOf(kind));
        }
        if (missing.stream().allMatch(resource -> find(resource.name()).isPresent())) {
            settings.sinks().stream()
                    .flatMap(sink -> sink.route().kinds().stream())
                    .filter(name -> find(name).isEmpty())
                    .findFirst()
                    .ifPresent(name -> {
                        throw unknown(name);
                    });
        }
    }

    private static IllegalArgumentException unknown(String name) {
        return new IllegalArgumentException("the server has no resource '" + Text.line(name, 300) + "'");
    }

    /** The journal keeps the server's names, so that history can resolve them without a cluster. */
    private void discover() throws IOException {
        served = discovery.get();
        store.transaction(sql -> {
            Sql.batch(
                    sql,
                    "INSERT INTO watchkeeper_names VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    served.stream()
                            .flatMap(each -> each.names().stream().map(name -> new Object[] {
                                name, each.kind().apiVersion(), each.kind().name()
                            }))
                            .toList());
            return true;
        });
    }

    private Optional<Kind<GenericKubernetesResource>> find(String typed) {
        return served.stream()
                .filter(each -> each.answersTo(typed))
                .map(Served::kind)
                .findFirst();
    }

    public boolean isKind(String typed, Entry entry) {
        return KindNames.matches(typed, entry.apiVersion(), entry.kind())
                || served.stream()
                        .anyMatch(each -> each.kind().name().equals(entry.kind())
                                && each.kind().apiVersion().equals(entry.apiVersion())
                                && each.answersTo(typed));
    }

    /** Annotations are not needed, and may hold copies of redacted fields. */
    private Informer<GenericKubernetesResource> metadataOf(Kind<GenericKubernetesResource> kind) {
        Informer<GenericKubernetesResource> known =
                enriching.get(KindNames.groupAndKind(kind.apiVersion(), kind.name()));
        return known != null
                ? known
                : manager.informer(Watch.of(kind).metadataOnly().optional().transformed(object -> {
                    object.getMetadata().setAnnotations(null);
                    return object;
                }));
    }

    /** Subscribes to whatever the server had when it was last asked. */
    public synchronized void subscribe() throws IOException, InterruptedException {
        Map<Settings.Resource, Kind<GenericKubernetesResource>> found = new LinkedHashMap<>();
        missing.forEach(resource -> find(resource.name()).ifPresent(kind -> found.put(resource, kind)));
        selectEvents(found);
        long deadline = System.nanoTime() + ENRICHMENT_HEAD_START.toNanos();
        for (Informer<?> cache : Stream.concat(enriching.values().stream(), selectable.values().stream())
                .toList()) {
            cache.awaitSync(Duration.ofNanos(deadline - System.nanoTime()));
        }
        for (Map.Entry<Settings.Resource, Kind<GenericKubernetesResource>> each : found.entrySet()) {
            store.transaction(sql -> Journal.note(sql, each.getKey().name(), each.getValue()));
            subscribe(each.getKey(), each.getValue());
            missing.remove(each.getKey());
        }
        if (!subscribed) {
            subscribed = true;
            missing.forEach(resource -> log.warn(
                    "The server has no resource '{}'; it is recorded once it appears",
                    Text.line(resource.name(), 300)));
            announceIfSynced();
        }
    }

    private void selectEvents(Map<Settings.Resource, Kind<GenericKubernetesResource>> found) {
        Predicate<Kind<?>> isEvent = kind -> KindNames.isEvent(kind.apiVersion(), kind.name());
        Optional<Selector> selector = found.entrySet().stream()
                .filter(each -> isEvent.test(each.getValue()))
                .map(each -> selectorOf(each.getKey()))
                .filter(each -> !each.toString().isEmpty())
                .findFirst();
        List<Kind<GenericKubernetesResource>> others = Stream.concat(
                        found.values().stream(), settings.enrich().stream().flatMap(name -> find(name).stream()))
                .filter(isEvent.negate())
                .toList();
        if (selector.isPresent() && others.isEmpty()) {
            log.warn(
                    "The selector applies to the Events' own labels, which few have. For the Events about selected objects, record or --enrich their resources too");
        } else if (selector.isPresent()) {
            selected = new SelectedEvents(selector.get(), selectable);
        }
        SelectedEvents events = selected;
        if (events != null) {
            others.forEach(kind ->
                    selectable.computeIfAbsent(KindNames.groupAndKind(kind.apiVersion(), kind.name()), unused -> {
                        Informer<GenericKubernetesResource> informer = metadataOf(kind);
                        events.follow(informer);
                        return informer;
                    }));
        }
    }

    private Selector selectorOf(Settings.Resource resource) {
        return requireNonNullElse(resource.selector(), settings.selector());
    }

    private void subscribe(Settings.Resource resource, Kind<GenericKubernetesResource> kind) throws IOException {
        boolean events = KindNames.isEvent(kind.apiVersion(), kind.name());
        SelectedEvents about = events ? selected : null;
        // A position that was stored for the Events' own labels does not fit a watch of all.
        String name =
                "record/" + KindNames.groupAndKind(kind.apiVersion(), kind.name()) + (about == null ? "" : "/selected");
        if (streams.containsKey(name)) {
            return;
        }
        var redactor = new Redactor(kind, settings, key, matched);
        var records = new Records(kind, redactor, enriching);
        JournalingStore.Outbox outbox = journaling.outbox(name);
        Watch<GenericKubernetesResource> watch =
                about == null ? Watch.of(kind).withLabels(selectorOf(resource)) : Watch.of(kind);
        watch = events ? watch : watch.withManagedFields();
        watch = resource.optional() ? watch.optional() : watch;
        Informer<GenericKubernetesResource> informer = manager.informer(watch.transformed(redactor::transform));
        var stream =
                new Followed(informer, kind, namespace, selectorOf(resource).toString());
        begin(stream);
        streams.put(name, stream);
        informer.subscribe(Delivery.durable(name), change -> {
            Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
            if (change instanceof Change.Synced) {
                stream.synced(now);
                announceIfSynced();
            }
            Optional<Entry> record = records.of(change, now, stream);
            outbox.add(about == null || record.isEmpty() || about.admits(record.get()) ? record : Optional.empty());
        });
    }

    private boolean isSynced() {
        return subscribed && streams.values().stream().allMatch(Followed::isSynced);
    }

    private void announceIfSynced() {
        if (isSynced()) {
            onSynced.run();
            unmatched().forEach(path -> log.warn("The path {} has matched nothing so far", path));
        }
    }

    public void lookForMissing() throws IOException, InterruptedException {
        if (subscribed && !missing.isEmpty()) {
            discover();
            subscribe();
        }
    }

    /** Extends the span of each kind whose watch can see, and ends the others'. */
    public boolean account() throws IOException {
        Instant now = Instant.now();
        List<Span> spans = streams.values().stream()
                .flatMap(stream -> stream.span().stream())
                .toList();
        return !spans.isEmpty()
                && store.transaction(sql -> {
                    for (Span span : spans) {
                        span.save(sql, now);
                    }
                    return true;
                });
    }

    private void begin(Followed stream) throws IOException {
        stream.begin(store.transaction(sql -> Span.lastEnd(sql, stream.kind().name())));
    }

    /** A standby keeps up with what its leader has covered, as it will go on from there. */
    public boolean followLeader() throws IOException {
        for (Followed stream : streams.values()) {
            if (!manager.isLeader()) {
                begin(stream);
            }
        }
        return false;
    }

    public void termEnded() {
        streams.values().forEach(stream -> stream.begin(stream.span().map(Span::until)));
    }

    private List<String> unmatched() {
        return Stream.concat(settings.redact().stream(), settings.ignore().stream())
                .filter(path -> !matched.contains(path))
                .map(path -> Text.line(path.text(), 300))
                .toList();
    }

    public List<Finding> findings() {
        List<Finding> findings = new ArrayList<>();
        missing.stream()
                .filter(resource -> subscribed && !resource.optional())
                .forEach(resource -> findings.add(new Finding(
                        "missing-resource",
                        Finding.Severity.CRITICAL,
                        resource.name(),
                        true,
                        "the server has no such resource, so it is not recorded",
                        "Install its CRD, mend the name, or mark it optional.")));
        unmatched().stream()
                .filter(unused -> isSynced())
                .forEach(
                        path -> findings.add(
                                new Finding(
                                        "unmatched-path",
                                        Finding.Severity.WARNING,
                                        path,
                                        false,
                                        "this path to redact or ignore has matched nothing in the objects that this process has received",
                                        "Compare it with a record; a mistyped path leaves the value in the clear. After a restart, only objects that change are received.")));
        return findings;
    }
}
