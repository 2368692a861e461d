package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Filters;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controller.TerminalException;
import io.fabric8.kubernetes.api.model.Condition;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Conditions, {@code Ready}, pausing and long work. */
class StatusTest extends ClusterTest {
    private Widget awaitCondition(String type, String status, String reason) {
        return cluster.await(
                Widget.class,
                "w",
                widget -> Conditions.find(widget.conditions(), type)
                        .filter(found -> found.getStatus().equals(status)
                                && found.getReason().equals(reason))
                        .filter(found -> widget.getMetadata().getGeneration().equals(found.getObservedGeneration()))
                        .isPresent());
    }

    private void resize(int size) {
        admin.apply(Widget.of("w", size));
    }

    @Test
    void readyFollowsWaitingFailureAndSuccess() {
        Manager manager = manager();
        manager.controller(Widget.class).reportsReady().reconcile((widget, context) -> {
            context.setStatus(Map.of("size", widget.getSpec().size()));
            context.setCondition("Licensed", Conditions.Value.UNKNOWN, "NotChecked", "");
            if (widget.getSpec().size() < 0) {
                throw new TerminalException("the size is negative");
            }
            return widget.getSpec().size() == 0 ? Result.waiting("Empty", "It has no size") : Result.done();
        });
        manager.start();
        resize(0);
        awaitCondition("Ready", "False", "Empty");
        awaitCondition("Licensed", "Unknown", "NotChecked");
        cluster.awaitQuiescence(manager);
        assertThat(proxy.requests())
                .filteredOn(WRITE)
                .as("one write for all of it")
                .hasSize(1);

        resize(-1);
        Widget failed =
                cluster.await(Widget.class, "w", widget -> Rollout.of(widget).isFailed());
        assertThat(failed.getStatus()).as("also when it throws").containsEntry("size", -1);
        assertThat(Rollout.of(failed).why()).contains("the size is negative");

        resize(1);
        Widget ready =
                cluster.await(Widget.class, "w", widget -> Rollout.of(widget).isDone());
        assertThat(ready.getStatus()).containsEntry("observedGeneration", 3);
        assertThat(ready.conditions()).extracting(Condition::getType).containsExactlyInAnyOrder("Ready", "Licensed");
    }

    @Test
    void theFailureHookSeesEachAttempt() {
        Manager manager = manager();
        manager.controller(Widget.class)
                .onFailure((context, failure) ->
                        context.setCondition("Degraded", context.attempt() >= 3, "Failing", failure.getMessage()))
                .reconcile((widget, context) -> {
                    throw new IOException("no route");
                });
        manager.start();
        resize(1);
        assertThat(awaitCondition("Degraded", "True", "Failing").conditions())
                .extracting(Condition::getMessage)
                .containsExactly("no route");
    }

    @Test
    void aPausedObjectIsLeftAloneUntilTheAnnotationGoesWhateverTheFilter() {
        Queue<Integer> seen = new ConcurrentLinkedQueue<>();
        Manager manager = manager();
        manager.controller(Widget.class)
                .reportsReady()
                .pausedBy("example.com/paused")
                .filter(Filters.generationChanged())
                .reconcile((widget, context) -> {
                    seen.add(widget.getSpec().size());
                    return Result.done();
                });
        Widget paused = Widget.of("w", 1);
        paused.getMetadata().setAnnotations(Map.of("example.com/paused", "true"));
        admin.apply(paused);
        manager.start();
        cluster.await(Widget.class, "w", widget -> Conditions.isTrue(widget, widget.conditions(), "Paused"));
        assertThat(seen).isEmpty();

        resize(1);
        Widget resumed =
                cluster.await(Widget.class, "w", widget -> Rollout.of(widget).isDone());
        assertThat(Conditions.isTrue(resumed, resumed.conditions(), "Paused")).isFalse();
    }

    private Manager runInBackground(Callable<String> work) {
        Manager manager = manager();
        manager.controller(Widget.class)
                .workers(1)
                .reportsReady()
                .reconcile((widget, context) -> widget.getSpec().size() == 0
                                || context.inBackground("work", work).isPresent()
                        ? Result.done()
                        : Result.waiting("Running", ""));
        return manager.start();
    }

    @Test
    void longWorkHoldsNoWorkerRunsOnceAndIsRepeatedAfterAFailure() {
        var starts = new AtomicInteger();
        var finish = new CountDownLatch(1);
        runInBackground(() -> {
            if (starts.incrementAndGet() == 1) {
                throw new IOException("the first attempt fails");
            }
            finish.await();
            return "result";
        });
        resize(1);
        await().until(() -> starts.get() == 2);
        resize(2);
        awaitCondition("Ready", "False", "Running");
        admin.apply(Widget.of("other", 0));
        cluster.await(Widget.class, "other", widget -> Rollout.of(widget).isDone());

        finish.countDown();
        cluster.await(Widget.class, "w", widget -> Rollout.of(widget).isDone());
        assertThat(starts).hasValue(2);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void longWorkIsInterruptedWhenItsObjectOrItsManagerGoes(boolean deleted) {
        var running = new AtomicBoolean();
        Manager manager = runInBackground(() -> {
            running.set(true);
            try {
                new CountDownLatch(1).await();
                return "never";
            } finally {
                running.set(false);
            }
        });
        Widget widget = admin.apply(Widget.of("w", 1));
        await().untilTrue(running);
        if (deleted) {
            admin.delete(widget);
        } else {
            manager.close();
        }
        await().untilFalse(running);
    }

    @Test
    void longWorkThatKeepsFailingCountsAsConsecutiveFailures() {
        var attempts = new AtomicInteger();
        Manager manager = manager();
        manager.controller(Widget.class)
                .onFailure((context, failure) -> attempts.set(context.attempt()))
                .reconcile((widget, context) -> {
                    context.inBackground("work", () -> {
                        Thread.sleep(20);
                        throw new IOException("refused");
                    });
                    return Result.waiting("Running", "");
                });
        manager.start();
        resize(1);
        await().until(() -> attempts.get() >= 6);
    }

    @Test
    void longWorkOfACleanupHoldsTheFinalizer() {
        var finish = new CompletableFuture<String>();
        Manager manager = manager();
        manager.controller(Widget.class)
                .finalizer("example.com/backup", (widget, context) -> context.inBackground("last", finish::get))
                .reconcile((widget, context) -> Result.done());
        manager.start();
        resize(1);
        admin.delete(cluster.await(
                Widget.class, "w", widget -> !widget.getFinalizers().isEmpty()));
        cluster.awaitQuiescence(manager);
        assertThat(admin.fetch(Widget.class, key("w"))).isPresent();
        finish.complete("done");
        cluster.awaitGone(Widget.class, "w");
    }

    @Test
    void aConditionThatWasChangedDuringAReconcileIsRepairedByTheNext() {
        var tamper = new AtomicBoolean();
        Manager manager = manager();
        Controller<Widget> controller = manager.controller(Widget.class).reconcile((widget, context) -> {
            if (tamper.compareAndSet(true, false)) {
                Condition changed =
                        widget.conditions().get(0).edit().withReason("Tampered").build();
                admin.patchSubresource(
                        widget, "status", Map.of("status", Map.of("conditions", List.of(changed))), Widget.class);
                await().until(() -> context.get(Widget.class, "w")
                        .orElseThrow()
                        .conditions()
                        .contains(changed));
            }
            context.setCondition("Checked", true, "Right", "");
            return Result.done();
        });
        manager.start();
        resize(1);
        awaitCondition("Checked", "True", "Right");
        tamper.set(true);
        controller.trigger(key("w"));
        await().untilFalse(tamper);
        cluster.awaitQuiescence(manager);
        awaitCondition("Checked", "True", "Right");
    }
}
