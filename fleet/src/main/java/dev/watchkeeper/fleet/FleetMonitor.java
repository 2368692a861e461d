package dev.watchkeeper.fleet;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Index;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Mapper;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.micrometer.core.instrument.Gauge;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The controllers that judge Hosts, mark their Workloads down, and place new ones. Give their manager a leader
 * election.
 */
public final class FleetMonitor {

    private static final Duration CONTACT_PERIOD = Duration.ofMillis(250);
    private static final Index<Workload> BY_HOST =
            workload -> List.of(workload.namespace() + "/" + workload.decode().host());

    /**
     * Nobody is declared dead while a namespace has at least {@code hosts} live hosts, and more than {@code share} of
     * them are overdue.
     */
    public record Brake(int hosts, double share) {
        /** Ten hosts, and half of them. */
        public static final Brake DEFAULT = new Brake(10, 0.5);

        public Brake {
            if (hosts < 1 || !(share >= 0 && share <= 1)) {
                throw new IllegalArgumentException("the brake takes a number of hosts from 1, and a share from 0 to 1");
            }
        }
    }

    private final Brake brake;
    private final Informer<Workload> workloads;
    private final Liveness liveness = new Liveness(System::nanoTime);
    private final Set<Key> held = ConcurrentHashMap.newKeySet();
    private final Set<Key> behind = ConcurrentHashMap.newKeySet();
    private final Set<Key> down = ConcurrentHashMap.newKeySet();
    private final ReentrantLock placing = new ReentrantLock();

    private FleetMonitor(Brake brake, Informer<Workload> workloads) {
        this.brake = brake;
        this.workloads = workloads;
    }

    /** Adds the controllers to a manager, for that manager's namespaces. */
    public static void install(Manager manager, Brake brake) {
        var monitor = new FleetMonitor(brake, manager.informer(Workload.class));
        monitor.workloads.addIndex(BY_HOST);
        Gauge.builder("watchkeeper.fleet.held.hosts", monitor.held::size)
                .description("Expired hosts that the brake keeps from being declared dead.")
                .register(manager.metrics());
        Gauge.builder("watchkeeper.fleet.down.hosts", monitor.down::size)
                .description("Hosts that are down and not bypassed.")
                .register(manager.metrics());
        manager.whileLeading(() -> monitor.keepInContact(manager));
        manager.controller(Host.class)
                .named("fleet-host")
                .workers(8)
                .backoff(Duration.ofMillis(50), Duration.ofSeconds(2))
                .watches(Lease.class, Mapper.of(lease -> List.of(lease.key())))
                .needs(Kind.of(Lease.class), "get")
                .reconcile(monitor::reconcileHost);
        manager.informer(Host.class).subscribe(Delivery.coalesced().named("fleet-host"), change -> {
            if (change instanceof Change.Deleted<Host> deleted) {
                monitor.liveness.forget(deleted.object().key());
                monitor.held.remove(deleted.object().key());
                monitor.behind.remove(deleted.object().key());
                monitor.down.remove(deleted.object().key());
            }
        });
        manager.controller(Workload.class)
                .named("fleet-workload")
                .backoff(Duration.ofMillis(50), Duration.ofSeconds(10))
                .watches(Host.class, Mapper.of(monitor::concernedBy))
                .needs(Kind.of(Workload.class), "get", "update")
                .reconcile(monitor::reconcileWorkload);
    }

    /**
     * A quiet watch cannot tell a silent fleet from a cut wire quickly enough, so the server is asked a few times a
     * second.
     */
    private AutoCloseable keepInContact(Manager manager) {
        var thread = new Thread(
                () -> {
                    while (!Thread.currentThread().isInterrupted()) {
                        try {
                            Key any = liveness.anyHost();
                            if (any != null) {
                                manager.client().fetch(Lease.class, any);
                            }
                            liveness.contact();
                        } catch (ApiException cutOff) {
                            // Which is what the missing contact says.
                        }
                        LockSupport.parkNanos(CONTACT_PERIOD.toNanos());
                    }
                },
                "watchkeeper-fleet-contact");
        thread.setDaemon(true);
        thread.start();
        return () -> {
            thread.interrupt();
            thread.join();
            liveness.reset();
            held.clear();
            down.clear();
        };
    }

    private Result reconcileHost(Host host, Context<Host> context) {
        Key key = Key.of(host);
        Function<Optional<Lease>, Rules.Verdict> judge = lease -> Rules.judge(
                key,
                host.getStatus(),
                lease.flatMap(found -> Heartbeat.of(found, host)).orElse(null),
                liveness,
                brake);
        Optional<Lease> cached = context.get(Lease.class, key.name());
        // Once the cache is known to be behind, it must not undo what a live read has shown.
        Rules.Verdict verdict = judge.apply(behind.contains(key) ? fetch(key, cached, context) : cached);
        if (!verdict.pulse().alive && (host.alive() || host.getStatus() == null)) {
            // The cache may be behind, so a death is confirmed at the source.
            verdict = judge.apply(fetch(key, cached, context));
        }
        Host.Status status = Rules.status(host, verdict);
        if (!status.equals(host.getStatus())) {
            context.applyStatus(status);
            announce(host, status, verdict.pulse(), context);
        }
        if (!status.alive()) {
            liveness.forget(key);
        }
        mark(held, key, verdict.pulse() == Rules.Pulse.HeldByBrake);
        mark(down, key, !status.alive() && !host.bypassed());
        return verdict.recheck().map(Result::againAfter).orElse(Result.done());
    }

    private Optional<Lease> fetch(Key key, Optional<Lease> cached, Context<Host> context) {
        Optional<Lease> live = context.fetch(Lease.class, key);
        Function<Lease, String> version = lease -> lease.getMetadata().getResourceVersion();
        mark(behind, key, !live.map(version).equals(cached.map(version)));
        return live;
    }

    private static void mark(Set<Key> hosts, Key key, boolean among) {
        if (among) {
            hosts.add(key);
        } else {
            hosts.remove(key);
        }
    }

    private static void announce(Host before, Host.Status after, Rules.Pulse pulse, Context<Host> context) {
        List<Condition> old =
                before.getStatus() == null ? null : before.getStatus().conditions();
        Function<String, String> reason =
                type -> Conditions.find(old, type).map(Condition::getReason).orElse("");
        if (!reason.apply("Alive").equals(pulse.name())) {
            if (pulse == Rules.Pulse.HeartbeatCurrent || old == null) {
                context.event(pulse.name(), pulse.message);
            } else {
                context.warning(pulse.name(), pulse.message);
            }
        }
        if (reason.apply("Schedulable").equals("Bypassed") != before.bypassed()) {
            context.event(
                    before.bypassed() ? "Bypassed" : "BypassLifted",
                    after.schedulable() ? "new workloads may be placed here" : "no new workloads are placed here");
        }
    }

    /**
     * A Host's workloads, and those that wait for any host. Before the first sync there is no need: all are about to be
     * reconciled.
     */
    private Collection<Key> concernedBy(Snapshot<Host> host) {
        try {
            return Stream.of(host.name(), "")
                    .flatMap(name -> workloads.list(BY_HOST, host.namespace() + "/" + name).stream())
                    .map(Snapshot::key)
                    .toList();
        } catch (IllegalStateException someNamespaceIsNotSynced) {
            try {
                return workloads.list(host.namespace()).stream()
                        .map(Snapshot::key)
                        .toList();
            } catch (IllegalStateException thisOneIsNot) {
                return List.of();
            }
        }
    }

    private Result reconcileWorkload(Workload workload, Context<Workload> context) {
        Optional<String> reason = workload.host().isEmpty() && !place(workload, context)
                ? Optional.of("NoSchedulableHost")
                : Rules.reasonToBeDown(
                        workload, context.get(Host.class, workload.host()).orElse(null));
        reason.map(why -> new Workload.Status(false, false, why, null, null))
                .filter(down -> !down.equals(workload.getStatus()))
                .ifPresent(down -> {
                    boolean wasRunning =
                            workload.getStatus() != null && workload.getStatus().running();
                    // Not an apply: if the agent has reported meanwhile, this verdict is out of date and must fail.
                    workload.setStatus(down);
                    context.updateStatus(workload);
                    if (wasRunning) {
                        context.warning(reason.orElseThrow(), "no longer counted as running on " + workload.host());
                    }
                });
        return Result.done();
    }

    /** One at a time, and the cache shows each placement at once, so a burst is spread evenly. */
    private boolean place(Workload workload, Context<Workload> context) {
        String namespace = workload.getMetadata().getNamespace();
        placing.lock();
        try {
            Optional<String> host = Rules.place(
                    context.cache(Host.class).list(namespace).stream()
                            .map(Snapshot::decode)
                            .toList(),
                    name -> workloads.list(BY_HOST, namespace + "/" + name).size());
            host.ifPresent(name -> {
                workload.setSpec(new Workload.Spec(
                        name,
                        workload.getSpec() == null ? null : workload.getSpec().probe()));
                workload.setMetadata(context.update(workload).getMetadata());
                context.event("Placed", "placed on " + name);
            });
            return host.isPresent();
        } finally {
            placing.unlock();
        }
    }
}
