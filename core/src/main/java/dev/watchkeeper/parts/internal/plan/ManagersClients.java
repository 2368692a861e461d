package dev.watchkeeper.parts.internal.plan;

import static java.util.Objects.requireNonNullElseGet;

import dev.watchkeeper.client.internal.SecretReads;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.write.Destination;
import dev.watchkeeper.client.internal.write.Writer;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.internal.site.ForwardingClient;
import dev.watchkeeper.manager.internal.ClusterRuntime;
import dev.watchkeeper.manager.internal.RunningManager;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.BasicBuilder;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.Interceptor;
import io.fabric8.kubernetes.client.http.WebSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The clients that a manager hands out, which must not write while it plans. A write joins the plan if it can only be
 * the plan's. Any other is refused, since a real write that became a dry run would be lost. Thread-safe.
 */
public final class ManagersClients extends ForwardingClient {
    private final ClusterRuntime home;
    private final boolean onlyPlans;
    private final Guard guard = new Guard();
    private final Client guarded;
    private final Client beforePlans;
    private final AtomicReference<@Nullable DryRun> setUp = new AtomicReference<>();
    private final Set<String> refused = ConcurrentHashMap.newKeySet();
    private final Lock onePlanAtATime;
    final SecretValues secrets = new SecretValues("");
    final SecretReads secretReads;

    @SuppressWarnings("ThreadLocalUsage") // Each manager has its own plans.
    private final ThreadLocal<Client> ofWorker = new ThreadLocal<>();

    private volatile @Nullable Client ofPlan;
    private volatile boolean hasPlanned;
    private volatile boolean started;

    /** {@code onlyPlans}: the process has been asked for a plan, in place of a run. */
    public ManagersClients(RunningManager manager, boolean onlyPlans) {
        this.onlyPlans = onlyPlans;
        home = manager.home();
        secretReads = manager.services().secretReads();
        onePlanAtATime = manager.scheduler().clock().newLock();
        Function<Destination, Client> endingIn = destination ->
                manager.services().clients().endingIn(destination).plain();
        guarded = endingIn.apply(guard);
        beforePlans = onlyPlans ? endingIn.apply(setUp.updateAndGet(none -> new DryRun(secrets))) : guarded;
    }

    @Override
    protected Client client() {
        Client plan = started ? ofWorker.get() : ofPlan;
        return plan != null ? plan : hasPlanned ? guarded : beforePlans;
    }

    public KubernetesClient unfenced() {
        return home.fabric8(guard);
    }

    /** Comes before anything is started, as what starts may write. */
    public void starting() {
        started = true;
    }

    /** The first is for the manager's own cluster, and goes on from what the program has written at its set-up. */
    DryRun nextDestination() {
        return requireNonNullElseGet(setUp.getAndSet(null), () -> new DryRun(secrets));
    }

    void beginPlan(Client client) {
        onePlanAtATime.lock();
        ofPlan = client;
        hasPlanned = true;
    }

    void asWorker(Client client, Runnable work) {
        ofWorker.set(client);
        try {
            work.run();
        } finally {
            ofWorker.remove();
        }
    }

    /** A refusal may have ended in a future that nobody has asked, so the report names each. */
    void endPlan(PlanReport report) {
        ofPlan = null;
        refused.forEach(write -> report.notPlanned(write, "the manager's client has refused this write"));
        refused.clear();
        onePlanAtATime.unlock();
    }

    private final class Guard implements Destination, Interceptor {
        /** A process that only plans also hides what it has read at its set-up. */
        @Override
        public JsonCodec observing(JsonCodec classes) {
            return SecretReads.noting(classes, () -> onlyPlans || ofPlan != null ? Set.of(secrets) : Set.of());
        }

        @Override
        public Writer writer(
                Writer server, String fieldManager, Function<Target<?>, Observed> read, Supplier<String> name) {
            return write -> {
                check(write.verb() + " " + write.target());
                return server.write(write);
            };
        }

        /** An exec is a GET, and so is any other websocket. Of those, only a watch is known to change nothing. */
        @Override
        public void before(BasicBuilder builder, HttpRequest request, RequestTags tags) {
            boolean reads = builder instanceof WebSocket.Builder
                    ? ("&" + request.uri().getRawQuery() + "&").contains("&watch=true&")
                    : request.method().equals("GET");
            if (!reads) {
                check(request.method() + " " + request.uri().getPath());
            }
        }

        private void check(String write) {
            if (ofPlan != null || ofWorker.get() != null || (onlyPlans && !hasPlanned)) {
                refused.add(write);
                throw new IllegalStateException(write
                        + " is refused, as the manager is making a plan. A reconciler's context can plan a write");
            }
            if (hasPlanned && !started) {
                throw new IllegalStateException(
                        write + " is refused until the manager is started, as it may be a late part of its plan");
            }
        }
    }
}
