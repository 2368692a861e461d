package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Filters;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Fault;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.Namespace;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DeletionTest extends ClusterTest {
    private static final String OURS = "example.com/ours";
    private final Queue<String> log = new ConcurrentLinkedQueue<>();

    private Widget withFinalizers(String name, String... finalizers) {
        Widget widget = Widget.of(name, 1);
        widget.getMetadata().setFinalizers(List.of(finalizers));
        return admin.create(widget);
    }

    private Result note(Widget widget, Context<Widget> context) {
        log.add(widget.getMetadata().getName() + widget.getFinalizers());
        return Result.done();
    }

    @Test
    void theFinalizerPrecedesTheFirstReconcileReplacesFormerNamesAndSparesOthers() {
        Widget widget = withFinalizers("w", "example.com/former");
        admin.delete(withFinalizers("dying", "example.com/other"));
        // Someone edits the list between our read and our write.
        proxy.inject(
                request -> WRITE.test(request)
                        && admin.patch(
                                        widget,
                                        Map.of(
                                                "metadata",
                                                Map.of(
                                                        "finalizers",
                                                        List.of("example.com/former", "example.com/other"))))
                                != null,
                Fault.delay(Duration.ZERO),
                1);
        Manager manager = manager();
        manager.controller(Widget.class)
                .finalizer(OURS, (each, context) -> log.add("cleaned"), "example.com/former")
                .reconcile(this::note);
        manager.start();
        await().until(() -> !log.isEmpty());
        admin.delete(widget);
        cluster.await(Widget.class, "w", live -> live.getFinalizers().equals(List.of("example.com/other")));
        assertThat(new LinkedHashSet<>(log)).containsExactly("w[example.com/other, example.com/ours]", "cleaned");
        assertThat(proxy.count(WRITE.and(request -> request.path().endsWith("dying"))))
                .isZero();
    }

    @Test
    void aCleanupIsRetriedThroughErrorsAndNotYetUntilItSucceeds() {
        var attempts = new AtomicInteger();
        Manager manager = manager();
        manager.controller(Widget.class)
                .filter(change -> false)
                .finalizer(OURS, (widget, context) -> {
                    if (attempts.incrementAndGet() < 5) {
                        throw new TerminalException("even this is retried");
                    }
                    if (attempts.get() < 7) {
                        context.notYet(Duration.ofMillis(10));
                    }
                })
                .reconcile(this::note);
        admin.delete(withFinalizers("w", OURS));
        manager.start();
        cluster.awaitGone(Widget.class, "w");
        cluster.awaitQuiescence(manager);
        assertThat(attempts).hasValue(7);
        assertThat(cluster.client().v1().events().list().getItems())
                .extracting(Event::getReason)
                .containsExactly("CleanupFailed");
    }

    @Test
    void anObjectThatLeftTheSelectorIsCleanedUpWhenItIsDeletedAndNotBefore() {
        Widget widget = label(withFinalizers("w", OURS), "side", "out");
        Manager manager = manager();
        manager.controller(Watch.of(Widget.class).withLabels("side=in"))
                .finalizer(
                        OURS,
                        (each, context) -> log.add("size " + each.getSpec().size()))
                .reconcile(this::note);
        cluster.awaitQuiescence(manager.start());
        assertThat(log).isEmpty();
        admin.delete(widget);
        cluster.awaitGone(Widget.class, "w");
        assertThat(log).containsExactly("size 1");
    }

    @Test
    void onDeletedGetsTheLastStateBeforeASuccessorAndNeverALeaver() {
        Widget leaver = admin.create(Widget.of("leaver", 1));
        Widget reborn = admin.create(Widget.of("reborn", 7));
        var failed = new AtomicBoolean();
        Manager manager = manager(options -> options.cluster(proxied().withStallTimeout(STALL)));
        manager.controller(Watch.of(Widget.class).withLabels("side=in"))
                .filter(Filters.generationChanged())
                .onDeleted(last -> {
                    if (!failed.getAndSet(true)) {
                        throw new IOException("once");
                    }
                    log.add("deleted " + last.name() + " of size "
                            + last.decode().getSpec().size());
                })
                .reconcile(this::note);
        manager.start();
        await().until(() -> log.size() == 2);
        log.clear();
        inAGap(() -> {
            label(leaver, "side", "out");
            admin.delete(reborn);
            admin.create(Widget.of("reborn", 8));
        });
        await().untilAsserted(() -> assertThat(log).containsSequence("deleted reborn of size 7", "reborn[]"));
        assertThat(log).noneMatch(line -> line.contains("leaver"));
    }

    @Test
    void aSweepWithoutEvidenceHandsBackOrphansButNotOwnersThatTheCacheHasYetToSee() {
        Widget alive = admin.create(Widget.of("alive", 1));
        proxy.inject(WATCH, Fault.holdBody());
        Set<Sweep.Entry> outside = new CopyOnWriteArraySet<>(List.of(
                new Sweep.Entry("kept", key("alive"), alive.getMetadata().getUid()),
                new Sweep.Entry("predecessor", key("alive"), "old"),
                new Sweep.Entry("not ours", new Key("elsewhere", "x"), "old")));
        Manager manager = manager();
        manager.controller(Widget.class)
                .sweep(Sweep.of(() -> outside, outside::remove)
                        .withoutEvidence()
                        .every(Duration.ofMillis(100)))
                .reconcile(this::note);
        manager.start();
        await().until(() -> outside.size() == 2);
        outside.add(new Sweep.Entry(
                "unseen",
                key("unseen"),
                admin.create(Widget.of("unseen", 1)).getMetadata().getUid()));
        outside.add(new Sweep.Entry("orphan", key("gone"), "old"));
        await().until(() -> outside.size() == 3);
        assertThat(outside).extracting(Sweep.Entry::id).containsExactly("kept", "not ours", "unseen");
    }

    @Test
    void theBrakeHoldsWhenEverythingLooksOrphaned() {
        Manager manager = manager();
        manager.controller(Widget.class)
                .sweep(Sweep.of(
                                () -> IntStream.range(0, 6)
                                        .mapToObj(i -> new Sweep.Entry("e" + i, key("w" + i), "u"))
                                        .toList(),
                                entry -> log.add(entry.id()))
                        .withoutEvidence())
                .reconcile(this::note);
        manager.start();
        await().until(() ->
                manager.findings().stream().anyMatch(finding -> finding.code().equals("sweep-braked")));
        assertThat(log).isEmpty();
    }

    @Test
    void aNamespaceThatIsDroppedBeforeItsWatchReportsADeleteStillOwesIt() {
        String other = cluster.newNamespace();
        Namespace chosen =
                label(admin.fetch(Namespace.class, new Key("", other)).orElseThrow(), "team", other);
        List<ConfigMap> maps = Stream.of("gone", "stays")
                .map(name -> admin.create(map(name, "")
                        .edit()
                        .editMetadata()
                        .withNamespace(other)
                        .endMetadata()
                        .build()))
                .toList();
        Queue<String> deleted = new ConcurrentLinkedQueue<>();
        Set<String> seen = ConcurrentHashMap.newKeySet();
        Manager manager = manager(builder -> builder.namespaces(Namespaces.labelled("team=" + other)));
        manager.controller(ConfigMap.class)
                .onDeleted(last -> deleted.add(last.name()))
                .reconcile((map, context) -> {
                    seen.add(map.getMetadata().getName());
                    return Result.done();
                });
        manager.start();
        await().until(() -> seen.size() == 2);
        proxy.inject(WATCH.and(request -> request.isFor("configmaps")), Fault.holdBody());
        admin.delete(maps.get(0));
        label(chosen, "team", "none");
        await().until(() -> deleted.contains("gone"));
        cluster.awaitQuiescence(manager);
        assertThat(deleted).containsExactly("gone");
    }
}
