package dev.watchkeeper.internal;

import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.internal.Elector;
import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.manager.internal.RunningManager;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.member.MemberRuntimes;
import dev.watchkeeper.parts.internal.member.MemberSet;
import dev.watchkeeper.parts.internal.page.Servers;
import dev.watchkeeper.parts.internal.plan.ManagersClients;
import dev.watchkeeper.parts.internal.plan.PlanReport;
import dev.watchkeeper.parts.internal.plan.Planner;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.parts.internal.rights.Roles;
import dev.watchkeeper.parts.internal.sharding.Sharder;
import dev.watchkeeper.parts.internal.tasks.Companions;
import dev.watchkeeper.parts.internal.tasks.LeaderTasks;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A manager's kernel with its parts, in their order. */
public final class ManagerParts {
    public final RunningManager kernel;
    public final ManagersClients clients;
    public final Companions companions;
    public final LeaderTasks leaderTasks;
    public final Findings findings;
    public final Servers servers;
    public final MemberRuntimes members;
    private final ManagerOptions options;
    private final Declarations declarations;
    private final Rights rights;
    private final List<Consumer<Manifests>> manifestEdits = new CopyOnWriteArrayList<>();

    public ManagerParts(ManagerOptions options) {
        this.options = options;
        kernel = new RunningManager(options, options.partitioning.shards() > 1 ? Sharder::new : Elector::new);
        ControllerServices services = kernel.services();
        var joined = new MemberSet();
        declarations = new Declarations(kernel, joined);
        rights = new Rights(options, services, declarations);
        clients = new ManagersClients(kernel, options.planFormat != null);
        companions = kernel.add(new Companions(services.scheduler()));
        leaderTasks = kernel.add(new LeaderTasks(services.scheduler(), kernel::fail));
        services.claims().addListener(leaderTasks);
        findings = kernel.add(new Findings(kernel.diagnostics(), options.patience));
        kernel.diagnostics().addListener(findings);
        try {
            servers = kernel.add(
                    options.planFormat != null
                            ? new Servers(null, null)
                            : Servers.open(options, findings, kernel.home().server(), services.scheduler()));
        } catch (RuntimeException e) {
            kernel.close();
            throw e;
        }
        kernel.livenessCheck("the manager's server", servers::death);
        members = kernel.add(new MemberRuntimes(options, services, joined, rights::inMembers, findings));
        kernel.announce(this::announcement);
    }

    private Optional<String> announcement() {
        List<String> names = declarations.all().stream().map(spec -> spec.name).toList();
        return names.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        (names.size() == 1 ? "the controller " : "the controllers ") + String.join(", ", names) + "; "
                                + servers.address()
                                        .map(at -> "status on " + at.getHostString() + ":" + at.getPort())
                                        .orElse("no status page"));
    }

    public <T extends HasMetadata> ControllerBuilder<T> controller(Watch<T> watch) {
        return new ControllerSpecBuilder<>(watch, declarations::add).workers(options.workers);
    }

    public void whileRunning(Callable<? extends AutoCloseable> start) {
        kernel.requireOpen();
        companions.add(start);
        if (kernel.isStarted()) {
            companions.launch();
        }
    }

    public void needs(Supplier<List<PolicyRule>> rules) {
        rights.needs.add(rules);
    }

    public List<PolicyRule> rbacRules() {
        return rights.atHome(new Roles()).rules();
    }

    /**
     * Offers a change to the operator's manifests, and says whether they are being written. Whoever makes one brings
     * its own role along.
     */
    public boolean deploys(Consumer<Manifests> edit) {
        return options.embedding.writesManifests() && manifestEdits.add(edit);
    }

    public void addTo(Manifests manifests) {
        rights.addTo(manifests);
        manifestEdits.forEach(edit -> edit.accept(manifests));
    }

    public PlanReport plan() {
        kernel.requireOpen();
        var second = new ManagerParts(Planner.optionsFor(options, clients));
        try {
            members.copyTo(second.members);
            declarations.all().stream().filter(spec -> spec.plannable).forEach(spec -> second.declarations.add(spec));
            return new Planner(second.kernel, second.members, clients)
                    .plan(
                            declarations.all().stream()
                                    .filter(spec -> !spec.plannable)
                                    .map(spec -> spec.name)
                                    .toList(),
                            members.names());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("the plan was interrupted", e);
        } finally {
            second.kernel.close();
        }
    }

    public void start() {
        if (options.planFormat != null) {
            throw new IllegalStateException("the manager does not start, as it was asked for a plan. The plan has been "
                    + "printed; run() would have ended the process with status " + plan().print(options.planFormat));
        }
        clients.starting();
        kernel.start();
    }

    /** After a plan it halts, as an exit would wait for a framework's shutdown hook, which waits for this call. */
    public void run() {
        if (options.planFormat != null) {
            Runtime.getRuntime().halt(plan().print(options.planFormat));
        }
        clients.starting();
        kernel.run();
    }
}
