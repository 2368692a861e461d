package dev.watchkeeper.recorder.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.Manager;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.leader.Election;
import dev.watchkeeper.recorder.internal.intake.Intake;
import dev.watchkeeper.recorder.internal.intake.Served;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Journal;
import dev.watchkeeper.recorder.internal.journal.JournalIndex;
import dev.watchkeeper.recorder.internal.journal.JournalingStore;
import dev.watchkeeper.recorder.internal.journal.NewRecords;
import dev.watchkeeper.recorder.internal.sink.Pump;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.store.SqlStore;
import io.micrometer.core.instrument.FunctionCounter;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Wires the journal, its intake, its sinks and its retention into a manager. */
public final class Recorder {
    private static final Logger log = LoggerFactory.getLogger(Recorder.class);

    /** Work that says whether there is more to do at once. */
    private interface Chore {
        boolean run() throws IOException, InterruptedException;
    }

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
                List.of(NewRecords.gap(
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

    /**
     * Starts the manager.
     *
     * @param namespace the one that it watches; empty for all
     * @param resend whether the sinks first get what they had refused
     * @param onSynced runs each time that every resource has become current
     */
    public void start(
            Manager manager, Supplier<List<Served>> discovery, String namespace, boolean resend, Runnable onSynced)
            throws IOException, InterruptedException {
        String secret = requireNonNullElse(System.getenv("WATCHKEEPER_REDACTION_KEY"), "");
        var intake = new Intake(
                manager,
                discovery,
                store,
                journaling,
                settings,
                namespace,
                secret.isEmpty() ? head.redactionKey() : secret.getBytes(UTF_8),
                onSynced);
        intake.prepare();

        FunctionCounter.builder("watchkeeper.recorder.records", appended, LongAdder::sum)
                .description("Records appended to the journal.")
                .register(manager.metrics());
        settings.sinks()
                .forEach(sink ->
                        pumps.add(new Pump(store, head.identity(), sink, intake::isKind, resend, manager.metrics())));
        manager.diagnose(intake::findings);
        manager.diagnose(
                () -> pumps.stream().flatMap(pump -> pump.finding().stream()).toList());
        manager.whileLeading(() -> lead(manager, intake));
        manager.whileRunning(() -> running(List.of(
                repeating("Looking for missing resources", Duration.ofSeconds(10), () -> {
                    intake.lookForMissing();
                    return false;
                }),
                repeating("Following the leader", Duration.ofSeconds(2), intake::followLeader))));
        manager.start();
        intake.subscribe();
    }

    private AutoCloseable lead(Manager manager, Intake intake) {
        Settings.Retention retention = settings.retention();

        List<Runnable> work = new ArrayList<>(List.of(
                repeating(
                        "Retention",
                        Duration.ofSeconds(1),
                        () -> store.transaction(
                                sql -> Journal.prune(sql, Instant.now().minus(retention.age()), retention.bytes()))),
                repeating("Indexing", Duration.ofSeconds(1), () -> JournalIndex.advance(store)),
                repeating("The index's sweep", Duration.ofHours(1), () -> store.transaction(JournalIndex::sweep) < 0),
                repeating("The account of coverage", Duration.ofSeconds(1), () -> {
                    intake.account();
                    return false;
                })));
        pumps.forEach(pump -> work.add(() -> pump.run(manager::isLeader)));
        AutoCloseable threads = running(work);
        return () -> {
            try (threads) {
                intake.account();
            } catch (IOException e) {
                log.debug("The last account of coverage was not stored", e);
            } finally {
                intake.termEnded();
            }
        };
    }

    private static AutoCloseable running(List<Runnable> work) {
        List<Thread> threads = work.stream()
                .map(each -> new Thread(each, "watchkeeper-recorder"))
                .toList();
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

    private static Runnable repeating(String name, Duration period, Chore chore) {
        return () -> {
            try {
                for (boolean failing = false; ; ) {
                    boolean more = false;
                    try {
                        more = chore.run();
                        failing = false;
                    } catch (IOException | RuntimeException e) {
                        if (!failing && !Thread.currentThread().isInterrupted()) {
                            log.warn("{} cannot run: {}", name, Text.of(e));
                        }
                        failing = true;
                    }
                    Thread.sleep(more ? 20 : period.toMillis());
                }
            } catch (InterruptedException stopped) {
                Thread.currentThread().interrupt();
            }
        };
    }
}
