package dev.watchkeeper.parts.internal.plan;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.internal.site.ForwardingClient;
import dev.watchkeeper.manager.internal.ClusterRuntime;
import dev.watchkeeper.manager.internal.RunningManager;
import io.fabric8.kubernetes.client.KubernetesClient;

/** The clients that a manager hands out, which must not write while it plans. */
public final class ManagersClients extends ForwardingClient {
    private final ClusterRuntime home;
    private final boolean onlyPlans;
    private final Client plain;

    @SuppressWarnings("ThreadLocalUsage") // Each manager has its own plans.
    final ThreadLocal<Client> ofPlan = new ThreadLocal<>();

    /** {@code onlyPlans}: the process has been asked for a plan, in place of a run. */
    public ManagersClients(RunningManager manager, boolean onlyPlans) {
        this.onlyPlans = onlyPlans;
        home = manager.home();
        LiveClient live = manager.services().clients().plain();
        plain = onlyPlans ? live.dryRun() : live;
    }

    @Override
    protected Client client() {
        return requireNonNullElse(ofPlan.get(), plain);
    }

    public KubernetesClient unfenced() {
        if (onlyPlans || ofPlan.get() != null) {
            throw new IllegalStateException("the unfenced client would really write, so a plan cannot use it");
        }
        return home.fabric8();
    }
}
