package dev.watchkeeper.diagnostics.internal;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.runtime.internal.Trouble;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;

/** One controller's series, under controller-runtime's names where it has them. All exist from zero. */
final class ControllerMeters implements AutoCloseable {
    private static final double[] RECONCILE_BUCKETS = {
        .005, .01, .025, .05, .1, .15, .2, .25, .3, .35, .4, .45, .5, .6, .7, .8, .9, 1, 1.25, 1.5, 1.75, 2, 2.5, 3,
        3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60
    };
    private static final double[] QUEUE_BUCKETS = {1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, .1, 1, 10, 100, 1000};

    private final Meters meters;
    private final Tags controller;
    private final Tags queue;
    private final Map<ReconcileRecord.Outcome, List<Counter>> byOutcome;
    private final Map<Trigger.Type, Counter> byTrigger = new EnumMap<>(Trigger.Type.class);
    private final Timer reconcileTime;
    private final Timer queueTime;
    private final Timer workTime;
    private final Counter apiSeconds;
    private final Counter ownSeconds;
    private final Counter skippedWrites;

    ControllerMeters(MeterRegistry registry, ControllerView<?> running) {
        meters = new Meters(registry);
        controller = Tags.of("controller", running.name());
        queue = controller.and("name", running.name());
        result("requeue");
        List<Counter> error =
                List.of(result("error"), counter("controller.runtime.reconcile.errors", "Reconciles that failed."));
        Counter terminal =
                counter("controller.runtime.terminal.reconcile.errors", "Reconciles that failed and are not retried.");
        Counter panics = counter("controller.runtime.reconcile.panics", "Reconciles that threw an Error.");
        Counter timeouts = counter("controller.runtime.reconcile.timeouts", "Reconciles that timed out.");
        byOutcome = Map.of(
                ReconcileRecord.Outcome.SUCCESS, List.of(result("success")),
                ReconcileRecord.Outcome.AGAIN_AFTER, List.of(result("requeue_after")),
                ReconcileRecord.Outcome.ERROR, error,
                ReconcileRecord.Outcome.TERMINAL_ERROR, with(error, terminal),
                ReconcileRecord.Outcome.PANIC, with(error, panics),
                ReconcileRecord.Outcome.TIMEOUT, with(error, timeouts));
        for (Trigger.Type type : Trigger.Type.values()) {
            byTrigger.put(
                    type,
                    meters.counter(
                            "watchkeeper.reconcile.triggers",
                            "Reconciles by their first reason.",
                            controller.and("trigger", type.name().toLowerCase(Locale.ROOT))));
        }
        reconcileTime = meters.histogram(
                "controller.runtime.reconcile.time", "Time per reconcile.", controller, RECONCILE_BUCKETS);
        queueTime = meters.histogram(
                "workqueue.queue.duration", "Time that a key waited for a worker.", queue, QUEUE_BUCKETS);
        workTime =
                meters.histogram("workqueue.work.duration", "Time that a worker spent on a key.", queue, QUEUE_BUCKETS);
        apiSeconds = counter("watchkeeper.reconcile.api.seconds", "Reconcile time spent in API requests.");
        ownSeconds = counter("watchkeeper.reconcile.own.seconds", "Reconcile time spent in everything else.");
        skippedWrites = counter("watchkeeper.skipped.writes", "Applies that would have changed nothing.");
        watch(running);
    }

    private void watch(ControllerView<?> running) {
        Trouble.STATES.forEach(state -> meters.gauge(
                "watchkeeper.objects", "Objects that are not done, by state.", controller.and("state", state), () ->
                        (double) running.count(state)));
        meters.counter(
                "watchkeeper.dropped.triggers",
                "Triggers for keys that this process did not hold.",
                controller,
                running::droppedTriggers);
        meters.gauge("controller.runtime.max.concurrent.reconciles", "Workers.", controller, running::workerCount);
        meters.gauge(
                "controller.runtime.active.workers",
                "Workers that are busy.",
                controller,
                () -> running.queueStats().running());
        depth("0", () -> running.queueStats().urgent());
        depth("-100", () -> running.queueStats().background());
        meters.gauge(
                "workqueue.unfinished.work.seconds",
                "Time spent so far in running reconciles.",
                queue,
                () -> running.queueStats().unfinishedNanos() / 1e9);
        meters.gauge(
                "workqueue.longest.running.processor.seconds",
                "Age of the oldest running reconcile.",
                queue,
                Math::max,
                () -> running.queueStats().longestNanos() / 1e9);
        meters.counter(
                "workqueue.adds",
                "Keys that became pending.",
                queue,
                () -> running.queueStats().adds());
        meters.counter(
                "workqueue.retries",
                "Adds with a delay.",
                queue,
                () -> running.queueStats().delayedAdds());
    }

    private void depth(String priority, DoubleSupplier keys) {
        meters.gauge("workqueue.depth", "Keys that are due.", queue.and("priority", priority), keys);
    }

    void record(ReconcileRecord report) {
        requireNonNull(byOutcome.get(report.outcome())).forEach(Counter::increment);
        requireNonNull(byTrigger.get(report.triggers().get(0).type())).increment();
        reconcileTime.record(report.took(), NANOSECONDS);
        workTime.record(report.took(), NANOSECONDS);
        queueTime.record(report.waited(), NANOSECONDS);
        apiSeconds.increment(report.inApi() / 1e9);
        ownSeconds.increment(Math.max(0, report.took() - report.inApi()) / 1e9);
        skippedWrites.increment((double) report.skippedWrites());
    }

    private Counter result(String result) {
        return meters.counter(
                "controller.runtime.reconcile", "Reconciles by result.", controller.and("result", result));
    }

    private Counter counter(String name, String help) {
        return meters.counter(name, help, controller);
    }

    private static List<Counter> with(List<Counter> base, Counter more) {
        return Stream.concat(base.stream(), Stream.of(more)).toList();
    }

    @Override
    public void close() {
        meters.close();
    }
}
