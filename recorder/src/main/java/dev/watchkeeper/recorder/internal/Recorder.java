package dev.watchkeeper.recorder.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.micrometer.core.instrument.FunctionCounter;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires the journal, its intake, its sinks and its retention into a manager. */
public final class Recorder {
    private static final Logger log = LoggerFactory.getLogger(Recorder.class);
    private static final Duration ENRICHMENT_HEAD_START = Duration.ofSeconds(5);

    private final SqlStore store;
    private final Settings settings;
    private final Journal.Head head;
    private final JournalingStore journaling;
    private final List<Pump> pumps = new CopyOnWriteArrayList<>();
    private final LongAdder appended = new LongAdder();

    /**
     * The first replica's {@code leaseNamespace} is stored, so that all replicas of one journal meet in one election.
     */
    public Recorder(SqlStore store, Settings settings, String leaseNamespace) throws IOException {
        this.store = store;
        this.settings = settings;
        head = store.transaction(sql -> Journal.create(sql, store.isShared(), leaseNamespace));
        journaling = new JournalingStore(store, records -> {
            appended.add(records);
            pumps.forEach(pump -> pump.appended(records));
        });
    }

    /** Makes every resource start afresh, behind a gap. The journal and the sinks' cursors stay. */
    public void reset() throws IOException {
        store.reset("subscriber/");
        Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
        store.transaction(sql -> Journal.append(
                sql,
                List.of(Records.gap(
                        0,
                        now,
                        "",
                        "",
                        new Change.Gap<>(
                                "",
                                "the state was reset",
                                Journal.page(sql, "watchkeeper_journal", head.lastId() - 1, "", List.of()).stream()
                                        .map(Entry::time)
                                        .findFirst()
                                        .orElse(head.prunedTime()),
                                now)))));
    }

    public Manager.Builder configure(Manager.Builder builder) {
        builder.store(journaling);
        return store.isShared()
                ? builder.leaderElection(Election.named("watchkeeper-recorder-" + head.identity())
                        .inNamespace(head.leaseNamespace()))
                : builder;
    }

    /** Starts the manager. {@code onSynced} runs each time that every resource has become current. */
    public void start(Manager manager, Runnable onSynced) throws IOException, InterruptedException {
        Map<Kind<GenericKubernetesResource>, String> kinds = new LinkedHashMap<>();
        for (String resource : settings.resources().isEmpty() ? List.of("events") : settings.resources()) {
            kinds.put(manager.client().resolve(resource), resource);
        }
        Map<String, Informer<GenericKubernetesResource>> involved = new HashMap<>();
        for (String resource : settings.enrich()) {
            Kind<GenericKubernetesResource> kind = manager.client().resolve(resource);
            if (KindNames.isSecret(kind)) {
                throw new IllegalArgumentException("Events cannot be enriched from Secrets");
            }
            // Annotations are not needed, and may hold copies of redacted fields.
            involved.put(
                    Records.groupAndKind(kind.apiVersion(), kind.name()),
                    manager.informer(Watch.of(kind).metadataOnly().optional().transformed(object -> {
                        object.getMetadata().setAnnotations(null);
                        return object;
                    })));
        }
        FunctionCounter.builder("watchkeeper.recorder.records", appended, LongAdder::sum)
                .description("Records appended to the journal.")
                .register(manager.metrics());
        settings.sinks().forEach(sink -> pumps.add(new Pump(store, sink, manager.metrics())));
        manager.whileLeading(() -> lead(manager));
        manager.start();
        long deadline = System.nanoTime() + ENRICHMENT_HEAD_START.toNanos();
        for (Informer<?> cache : involved.values()) {
            cache.awaitSync(Duration.ofNanos(deadline - System.nanoTime()));
        }
        var synced = new AtomicInteger();
        for (Map.Entry<Kind<GenericKubernetesResource>, String> each : kinds.entrySet()) {
            store.transaction(sql -> Journal.note(sql, each.getValue(), each.getKey()));
            subscribe(manager, each.getKey(), involved, () -> {
                if (synced.incrementAndGet() % kinds.size() == 0) {
                    onSynced.run();
                }
            });
        }
    }

    private void subscribe(
            Manager manager,
            Kind<GenericKubernetesResource> kind,
            Map<String, ? extends Cache<?>> involved,
            Runnable onSynced) {
        String secret = requireNonNullElse(System.getenv("WATCHKEEPER_REDACTION_KEY"), "");
        var redactor = new Redactor(kind, settings, secret.isEmpty() ? head.redactionKey() : secret.getBytes(UTF_8));
        var records = new Records(kind, redactor, involved);
        String name = "record/" + Records.groupAndKind(kind.apiVersion(), kind.name());
        JournalingStore.Outbox outbox = journaling.outbox(name);
        Watch<GenericKubernetesResource> watch = Watch.of(kind).withLabels(settings.selector());
        manager.informer(redactor.isNeeded() ? watch.transformed(redactor::transform) : watch)
                .subscribe(Delivery.durable(name), change -> {
                    if (change instanceof Change.Synced) {
                        onSynced.run();
                    }
                    outbox.add(records.of(change, Instant.now().truncatedTo(ChronoUnit.MILLIS)));
                });
    }

    private AutoCloseable lead(Manager manager) {
        List<Thread> threads = new ArrayList<>(List.of(new Thread(this::retain, "watchkeeper-retention")));
        pumps.forEach(pump -> threads.add(new Thread(() -> pump.run(manager::isLeader), "watchkeeper-sink")));
        threads.forEach(thread -> {
            thread.setDaemon(true);
            thread.start();
        });
        return () -> {
            threads.forEach(Thread::interrupt);
            for (Thread thread : threads) {
                thread.join(2000);
            }
        };
    }

    private void retain() {
        try {
            for (boolean failing = false; ; ) {
                boolean more = false;
                try {
                    more = store.transaction(
                            sql -> Journal.prune(sql, Instant.now().minus(settings.maxAge()), settings.maxBytes()));
                    failing = false;
                } catch (IOException | StateException e) {
                    if (!failing) {
                        log.warn("Retention cannot run: {}", e.getMessage());
                    }
                    failing = true;
                }
                Thread.sleep(more ? 200 : 1000);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }
}
