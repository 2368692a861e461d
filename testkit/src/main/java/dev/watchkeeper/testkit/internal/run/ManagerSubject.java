package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.internal.ControllerDriver;
import dev.watchkeeper.controller.internal.RunningController;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.HttpTransport;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import tools.jackson.databind.JsonNode;

/** An operator in this JVM. Its threads are known, so it is idle exactly when all of them wait. */
public record ManagerSubject(Setup setup, BiConsumer<Manager, CrashTest.Run> operator) implements Subject {
    /** For threads that the operator has of its own. */
    private static final Duration PATIENCE = Duration.ofMillis(350);

    @Override
    public Life start(Front front, CrashTest.Run run) {
        var life = new Running(setup, front, run);
        try {
            operator.accept(life.manager, run);
            life.controllers().forEach(controller -> controller.onRecord(life.records::add));
            life.manager.start();
            return life;
        } catch (RuntimeException | Error e) {
            life.stop();
            throw e;
        }
    }

    @Override
    public Optional<String> namespaceOfProcess() {
        return Optional.empty();
    }

    private static final class Running implements Life, Embedding {
        private final Front front;
        private final HurriedScheduler threads;
        private final Queue<ReconcileRecord> records = new ConcurrentLinkedQueue<>();
        private final Manager manager;

        Running(Setup setup, Front front, CrashTest.Run run) {
            this.front = front;
            threads = new HurriedScheduler(front.mirror, front.clock);
            front.mirror.onChange(threads::signal);
            manager = Internals.embed(Manager.builder(), this)
                    .cluster(setup.cluster(run.namespace()).withStallTimeout(Duration.ofHours(1)))
                    .namespaces(Namespaces.of(run.namespace()))
                    .metrics(new CompositeMeterRegistry())
                    .workers(1)
                    .shutdownTimeout(Duration.ofMillis(1))
                    .build();
        }

        @Override
        public Transport transport(Cluster cluster, Scheduler scheduler) {
            return request -> {
                request.guard().run();
                return Answer.orRefusal(() -> front.send(request, over -> threads.await(over, Duration.ofDays(1))));
            };
        }

        @Override
        public Transport toMember(Cluster cluster, Scheduler scheduler) {
            var wire = new HttpTransport(cluster, scheduler);
            return new Transport() {
                @Override
                public Call send(Request request) {
                    ApiPath path = ApiPath.of(request.path());
                    if (path != null && path.isWatch()) {
                        threads.leaveOut();
                    }
                    return wire.send(request);
                }

                @Override
                public void close() {
                    wire.close();
                }
            };
        }

        @Override
        public Scheduler scheduler() {
            return threads;
        }

        @Override
        public Permit life() {
            return () -> front.isDead() ? Refusal.LEASE_LOST : null;
        }

        private List<RunningController<?>> controllers() {
            return Internals.of(manager).kernel.controllers().all();
        }

        /**
         * Work passes from the mirror to a thread to a queue and back, so all must rest with nothing run in between.
         */
        @Override
        public boolean isIdle() {
            long changes = front.mirror.changeCount();
            OptionalLong before = threads.restingAt();
            return before.isPresent()
                    && controllers().stream().map(ControllerDriver::new).allMatch(ControllerDriver::isIdle)
                    && front.mirror.isCurrent()
                    && threads.restingAt().equals(before)
                    && front.mirror.changeCount() == changes;
        }

        @Override
        public boolean mayStillAct(Duration quiet, Trial.Care care) {
            return (care != Trial.Care.QUICK || threads.hasLeftOutAny()) && quiet.compareTo(PATIENCE) < 0;
        }

        @Override
        public void atOnce(Runnable changes) {
            threads.beforeAnyHandler(changes);
        }

        @Override
        public void hurry() {
            controllers().stream().map(ControllerDriver::new).forEach(ControllerDriver::hurry);
            threads.hurry();
        }

        @Override
        public void reconcileAll() {
            controllers()
                    .forEach(controller -> controller.view().keys(key -> true).forEach(controller::trigger));
        }

        @Override
        public int reconciles() {
            return records.size();
        }

        @Override
        public boolean hasSucceeded() {
            return records.stream().anyMatch(record -> record.error().isEmpty());
        }

        @Override
        public boolean reconciles(JsonNode sample) {
            return controllers().stream()
                    .map(controller -> controller.spec().kind())
                    .anyMatch(kind -> kind.name().equals(sample.path("kind").asString())
                            && kind.apiVersion()
                                    .equals(sample.path("apiVersion").asString()));
        }

        @Override
        public List<String> problems() {
            return manager.problems();
        }

        @Override
        public List<Trouble> troubles(List<JsonNode> objects) {
            return controllers().stream()
                    .flatMap(each -> each.view().troubles().stream())
                    .toList();
        }

        @Override
        public void stop() {
            var unused = front.crash();
            manager.close();
        }
    }
}
