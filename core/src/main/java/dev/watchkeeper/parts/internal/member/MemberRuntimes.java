package dev.watchkeeper.parts.internal.member;

import dev.watchkeeper.Members;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.diagnostics.internal.Diagnostics;
import dev.watchkeeper.diagnostics.internal.RequestMeters;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.DeliverySpec;
import dev.watchkeeper.manager.internal.ClusterRuntime;
import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.manager.internal.ManagerPart;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.auth.InlineKubeconfig;
import dev.watchkeeper.transport.internal.http.TracingTransport;
import dev.watchkeeper.transport.internal.http.Transport;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The one implementation of {@link Members}: a runtime for each member cluster. */
public final class MemberRuntimes implements Members, ManagerPart {
    private static final Logger log = LoggerFactory.getLogger(MemberRuntimes.class);
    private static final Duration DRAIN = Duration.ofSeconds(5);

    /** A member's checkpoints, beside those of the others. */
    private record Prefixed(StateStore store, String member) implements StateStore {
        @Override
        public Checkpoint open(String name, boolean takeOver) throws IOException {
            return store.open("member/" + member + "/" + name, takeOver);
        }

        @Override
        public boolean mayHave(String name) throws IOException {
            return store.mayHave("member/" + member + "/" + name);
        }

        @Override
        public boolean isShared() {
            return store.isShared();
        }

        @Override
        public boolean keepsSecrets() {
            return store.keepsSecrets();
        }
    }

    private final ManagerOptions options;
    private final ControllerServices home;

    private final MemberSet members;
    private final Supplier<List<PolicyRule>> rules;
    private final Diagnostics diagnostics;
    private final Findings findings;
    private final Map<String, ClusterRuntime> runtimes = new ConcurrentHashMap<>();

    /** Changes of one member take turns, and wait for no other's. */
    private final Map<String, Lock> turns = new ConcurrentHashMap<>();

    private final List<Consumer<Members>> secretSources = new CopyOnWriteArrayList<>();
    private volatile boolean started;
    private volatile boolean closed;

    public MemberRuntimes(
            ManagerOptions options,
            ControllerServices home,
            MemberSet members,
            Supplier<List<PolicyRule>> rules,
            Findings findings) {
        this.options = options;
        this.home = home;

        this.members = members;
        this.rules = rules;
        this.findings = findings;
        diagnostics = findings.health;
    }

    @Override
    public void join(String name, Cluster cluster) {
        if (!name.matches("[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")) {
            throw new IllegalArgumentException(
                    "a member's name takes lower-case letters, digits, dots and dashes, not '" + Text.line(name, 300)
                            + "'");
        }
        Transport transport = options.embedding.toMember(cluster, home.scheduler());
        inTurn(name, () -> {
            members.absent().put(name, MemberSecrets.joining(name, home.clock()));
            members.retired().remove(name);
            stop(name);
            add(name, cluster, transport);
        });
    }

    private synchronized void add(String name, Cluster given, Transport transport) {
        if (closed) {
            transport.close();
            throw new IllegalStateException("the manager is closed");
        }
        Cluster cluster = given.serialization()
                .or(options.cluster()::serialization)
                .map(given::withSerialization)
                .orElse(given);
        var requests = new RequestMeters(diagnostics.registry(), cluster);
        var connection = new MemberConnection(transport, home.scheduler());
        var runtime = new ClusterRuntime(
                cluster,
                TracingTransport.around(connection, options.observations),
                home.scheduler(),
                new ClusterRuntime.Options(
                        options.namespaces,
                        options.store == null ? null : new Prefixed(options.store, name),
                        options.election != null,
                        requests,
                        refusal -> log.error(
                                "The stored state of the member {} cannot be used: {}", name, Text.of(refusal)),
                        home.claims(),
                        home.secretReads(),
                        options.destinations.get()));
        ControllerServices services = runtime.services(home.claims(), DRAIN, options.observations, name);
        runtimes.put(name, runtime);
        diagnostics.joined(services, cluster, requests);
        members.add(services, connection);
        if (started) {
            runtime.informers().start();
        }
    }

    @Override
    public void leave(String name) {
        inTurn(name, () -> {
            members.retired().add(name);
            stop(name);
        });
    }

    /** Unlike a member that leaves, this one is still waited for by the owners that may have children there. */
    private void vanish(String name) {
        inTurn(name, () -> stop(name));
    }

    private void inTurn(String name, Runnable change) {
        Lock turn = turns.computeIfAbsent(name, unused -> home.clock().newLock());
        turn.lock();
        try {
            change.run();
        } finally {
            members.absent().remove(name);
            turn.unlock();
        }
    }

    private void stop(String name) {
        ClusterRuntime runtime = runtimes.remove(name);
        if (runtime != null) {
            members.remove(name);
            diagnostics.left(name);
            runtime.close();
            discardCredentials(runtime);
        }
    }

    /** A member whose new credentials are unusable goes on with its old ones, if it has any. */
    private void cannotJoin(Trouble trouble) {
        if (!runtimes.containsKey(trouble.subject())) {
            members.absent().put(trouble.subject(), trouble);
        }
    }

    /** Gives another manager the same members, from the same sources. */
    public void copyTo(Members other) {
        runtimes.forEach((name, runtime) -> other.join(name, runtime.cluster()));
        // Those of a manager that runs have joined already.
        if (!started) {
            secretSources.forEach(source -> source.accept(other));
        }
    }

    /** Whether every member that can join has. */
    public boolean haveJoined() {
        return members.unread().get() == 0
                && members.absent().values().stream()
                        .noneMatch(trouble -> trouble.sort() == Trouble.Sort.MEMBER_JOINING);
    }

    public Map<String, ClusterRuntime> runtimes() {
        return runtimes;
    }

    @Override
    public List<String> names() {
        return List.copyOf(members.names());
    }

    @Override
    public void joinFromSecrets(String namespace, Selector selector) {
        follow(namespace, selector, false);
    }

    @Override
    public void joinFromTrustedSecrets(String namespace, Selector selector) {
        follow(namespace, selector, true);
    }

    private void follow(String namespace, Selector selector, boolean trusted) {
        if (selector.equals(Selector.everything())) {
            throw new IllegalArgumentException("the Secrets of member clusters need a label selector");
        }
        secretSources.add(
                trusted
                        ? other -> other.joinFromTrustedSecrets(namespace, selector)
                        : other -> other.joinFromSecrets(namespace, selector));
        var secrets = new MemberSecrets(this, this::cannotJoin, this::vanish, trusted, members, home.scheduler());
        new InformerHandle<>(
                        home.informers(),
                        Watch.of(Secret.class)
                                .in(namespace)
                                .withLabels(selector)
                                .everywhere())
                .listen(DeliverySpec.COALESCED.named("members"), secrets, false);
        findings.report(secrets::findings);
    }

    @Override
    public List<PolicyRule> rbacRules() {
        return rules.get();
    }

    @Override
    public synchronized void start() {
        started = true;
        runtimes.values().forEach(runtime -> runtime.informers().start());
    }

    /** After the controllers have stopped. All at once, so that their last commits do not add up. */
    @Override
    public void close(Deadline deadline) {
        synchronized (this) {
            closed = true;
        }
        deadline.await(CompletableFuture.allOf(
                runtimes.values().stream().map(ClusterRuntime::stopInformers).toArray(CompletableFuture<?>[]::new)));
        runtimes.values().forEach(runtime -> {
            runtime.server().close();
            discardCredentials(runtime);
        });
    }

    /** A plan may have borrowed them from a manager that goes on running. */
    private void discardCredentials(ClusterRuntime runtime) {
        if (!home.isDryRun() || !secretSources.isEmpty()) {
            InlineKubeconfig.discard(runtime.cluster().config());
        }
    }
}
