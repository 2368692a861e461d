package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.testkit.Fault;
import dev.watchkeeper.testkit.FaultProxy;
import dev.watchkeeper.testkit.InMemoryCluster;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.workloads.Schedule;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.client.Config;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** {@link Schedule}, under a time that the test moves. */
class SchedulesTest extends ClusterTest {
    /** Sizes of a widget. */
    private static final int SUSPENDED = 2;

    private static final int WAITING = 3;

    private static Manager install(Manager manager, UnaryOperator<Schedule> options) {
        ControllerBuilder<Widget> controller = manager.controller(Widget.class).owns(ConfigMap.class);
        Schedule.declare(controller, Widget.class);
        controller.reconcile((widget, context) -> {
            context.prune(ConfigMap.class);

            String cron = widget.getSpec().config();
            options.apply(Schedule.of("backup", cron, ZoneOffset.UTC))
                    .suspended(widget.getSpec().size() == SUSPENDED)
                    .run(context, ConfigMap.class, time -> map("", time.toString()));
            return widget.getSpec().size() == WAITING ? Result.waiting("Elsewhere", "") : Result.done();
        });
        return manager;
    }

    /** The first run is in half an hour, so that none falls due by itself. */
    private static String hourly(int minutesLater) {
        return (LocalTime.now(ZoneOffset.UTC).getMinute() + 30 + minutesLater) % 60 + " * * * *";
    }

    private static Widget scheduled(String name, String cron) {
        Widget widget = Widget.of(name, 1);
        widget.setSpec(new Widget.Spec(1, cron));
        return widget;
    }

    private List<ConfigMap> runs() {
        return cluster.client()
                .configMaps()
                .withLabel("watchkeeper.dev/schedule")
                .list()
                .getItems();
    }

    private Manager start(UnaryOperator<Schedule> options) {
        Config confined =
                proxy.route(cluster.configWith(install(manager(), options).rbacRules()));
        Manager manager = install(manager(builder -> builder.cluster(Cluster.of(confined))), options)
                .start();
        cluster.awaitQuiescence(manager);
        return manager;
    }

    @Test
    void eachTimeRunsOnceWhateverTheRestartsAndMissedOnesRunAsOne() {
        admin.apply(scheduled("w".repeat(100), hourly(0)));
        Manager first = start(schedule -> schedule);
        cluster.advance(Duration.ofMinutes(20));
        cluster.awaitQuiescence(first);
        assertThat(runs()).isEmpty();

        FaultProxy.Rule unrecorded = proxy.inject(WRITE.and(request -> request.isFor("widgets")), Fault.cut());
        cluster.advance(Duration.ofMinutes(20));
        await().until(() -> unrecorded.hits() > 0);
        first.close();
        unrecorded.close();
        start(schedule -> schedule).close();
        assertThat(runs())
                .singleElement()
                .satisfies(run -> assertThat(run.getMetadata().getName()).hasSize(63));

        admin.delete(runs().get(0));
        start(schedule -> schedule).close();
        assertThat(runs()).as("a run that has been cleared away").isEmpty();

        cluster.advance(Duration.ofDays(400));
        Manager last = start(schedule -> schedule);
        assertThat(runs()).hasSize(1);
        cluster.advance(Duration.ofHours(1));
        await().until(() -> runs().size() == 2);
        cluster.awaitQuiescence(last);
        assertThat(runs()).as("prune spares them").hasSize(2);
    }

    @Test
    void aRunThatIsTooLateIsSkippedWithAWarning() {
        admin.apply(scheduled("w", hourly(0)));
        start(schedule -> schedule.startingWithin(Duration.ofMinutes(5)));
        cluster.advance(Duration.ofMinutes(45));

        await().until(() -> !cluster.client()
                .v1()
                .events()
                .withField("reason", "RunMissed")
                .list()
                .getItems()
                .isEmpty());
        assertThat(runs()).isEmpty();
    }

    @Test
    void aScheduleThatIsChangedOrTurnedOnMakesUpForNothing() throws Exception {
        try (var memory = InMemoryCluster.running(manager -> install(manager, schedule -> schedule))) {
            String cron = hourly(0);
            for (String next : Arrays.asList(cron, null, cron, hourly(5))) {
                Widget widget = memory.get(Widget.class, "w").orElseGet(() -> scheduled("w", next));
                widget.setSpec(new Widget.Spec(1, next));
                memory.advance(Duration.ofHours(3));
                memory.reconcile(memory.give(widget));
                assertThat(memory.writes()).map(Object::toString).containsExactly("patch Widget default/w");
            }
        }
    }

    @Test
    void runsGoOnWhileTheOwnerWaitsAndAreKeptWhileSuspended() {
        Widget widget = scheduled("w", hourly(0));
        String cron = widget.getSpec().config();
        widget.setSpec(new Widget.Spec(WAITING, cron));
        admin.apply(widget);
        Manager manager = start(schedule -> schedule);
        cluster.advance(Duration.ofHours(1));
        await().until(() -> runs().size() == 1);

        widget.setSpec(new Widget.Spec(SUSPENDED, cron));
        admin.apply(widget);
        cluster.awaitQuiescence(manager);
        cluster.advance(Duration.ofHours(3));
        cluster.awaitQuiescence(manager);
        assertThat(runs()).hasSize(1);

        admin.apply(scheduled("w", cron));
        await().until(() -> runs().size() == 2);
    }

    /** Kubernetes clears it away as soon as it has finished. */
    private final Job dump = Specimen.parse(Job.class, "any", """
            spec: {ttlSecondsAfterFinished: 0,
              template: {spec: {restartPolicy: Never, containers: [{name: dump, image: dump}]}}}
            """);

    /** One at a time. */
    private Manager startJobs() {
        return startJobs(manager());
    }

    private Manager startJobs(Manager manager) {
        manager.controller(Widget.class).owns(Job.class).reconcile((widget, context) -> {
            Schedule.of("backup", widget.getSpec().config(), ZoneOffset.UTC)
                    .suspended(!context.related(Job.class).isEmpty())
                    .run(context, Job.class, time -> dump);
            return Result.done();
        });
        return manager.start();
    }

    private List<Job> jobs() {
        return cluster.client().batch().v1().jobs().list().getItems();
    }

    @Test
    void aJobCannotExpireBeforeItsRunIsRecordedThoughItSuspendsItsOwnSchedule() {
        admin.apply(scheduled("w", hourly(0)));
        Manager first = startJobs();
        cluster.awaitQuiescence(first);
        FaultProxy.Rule unrecorded = proxy.inject(WRITE.and(request -> request.isFor("widgets")), Fault.cut());
        cluster.advance(Duration.ofMinutes(40));
        await().until(() -> unrecorded.hits() > 0);
        first.close();
        unrecorded.close();
        assertThat(jobs())
                .map(job -> job.getSpec().getTtlSecondsAfterFinished())
                .containsExactly(Integer.MAX_VALUE);

        Manager second = startJobs();
        cluster.awaitQuiescence(second);
        assertThat(jobs())
                .map(job -> job.getSpec().getTtlSecondsAfterFinished())
                .containsExactly(0);
        admin.delete(jobs().get(0));
        cluster.awaitQuiescence(second);
        assertThat(jobs()).isEmpty();

        cluster.advance(Duration.ofHours(1));
        await().untilAsserted(() -> assertThat(jobs()).singleElement().satisfies(job -> {
            assertThat(job.getSpec().getTtlSecondsAfterFinished()).isZero();
            assertThat(job.getMetadata().getAnnotations()).doesNotContainKey("watchkeeper.dev/deferred-ttl");
        }));
        assertThat(dump.getMetadata().getName()).isEqualTo("any");
    }

    @Test
    void aJobThatAFastClockHasStartedCannotExpireBeforeItsRunIsRecorded() {
        admin.apply(scheduled("w", hourly(0)));
        Manager first = startJobs();
        cluster.awaitQuiescence(first);
        FaultProxy.Rule unrecorded = proxy.inject(WRITE.and(request -> request.isFor("widgets")), Fault.cut());
        cluster.advance(Duration.ofMinutes(40));
        await().until(() -> unrecorded.hits() > 0);
        first.close();
        unrecorded.close();

        // The time has moved only for the managers that the cluster builds.
        Manager punctual = startJobs(cluster.closing(Manager.builder()
                .cluster(proxied())
                .namespaces(Namespaces.of(cluster.namespace()))
                .build()));
        cluster.awaitQuiescence(punctual);

        assertThat(jobs())
                .map(job -> job.getSpec().getTtlSecondsAfterFinished())
                .containsExactly(Integer.MAX_VALUE);
    }
}
