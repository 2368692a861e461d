package dev.watchkeeper.parts.internal.member;

import dev.watchkeeper.Members;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Handler;
import dev.watchkeeper.parts.internal.findings.TroubleFindings;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.auth.InlineKubeconfig;
import io.fabric8.kubernetes.api.model.Secret;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Joins and leaves member clusters as the Secrets with their kubeconfigs come, change and go. */
final class MemberSecrets implements Handler<Secret> {
    private static final String RETIRED = "watchkeeper.dev/retired";

    private final Members members;

    /** Hears why a member has not joined, or not yet. */
    private final Consumer<Trouble> cannotJoin;

    private final Consumer<String> vanish;
    private final boolean trusted;
    private final MemberSet known;
    private final Scheduler scheduler;
    private final Troubles troubles;

    /** Each member's last change, after which its next begins. Leaving can take seconds. */
    private final Map<String, CompletableFuture<?>> changes = new HashMap<>();

    MemberSecrets(
            Members members,
            Consumer<Trouble> cannotJoin,
            Consumer<String> vanish,
            boolean trusted,
            MemberSet known,
            Scheduler scheduler) {
        this.cannotJoin = cannotJoin;
        this.members = members;
        this.trusted = trusted;
        this.vanish = vanish;
        this.known = known;
        this.scheduler = scheduler;
        troubles = new Troubles("The member", scheduler);
        known.unread().incrementAndGet();
    }

    static Trouble joining(String name, Clock clock) {
        return Trouble.of(Trouble.Sort.MEMBER_JOINING, name, "it is joining", clock.nanos());
    }

    @Override
    public void handle(Change<Secret> change) {
        if (change instanceof Change.Synced) {
            known.unread().decrementAndGet();
        } else if (change instanceof Change.OfObject<Secret> about && isRetired(about.object())) {
            next(about.object().name(), () -> members.leave(about.object().name()));
        } else if (change instanceof Change.Deleted<Secret> deleted) {
            next(deleted.object().name(), () -> vanish.accept(deleted.object().name()));
        } else if (change instanceof Change.OfObject<Secret> about) {
            String kubeconfig = kubeconfigOf(about.object());
            known.fromSecrets().add(about.object().name());
            if (!(change instanceof Change.Updated<Secret> update
                    && !isRetired(update.previous())
                    && kubeconfigOf(update.previous()).equals(kubeconfig))) {
                // It belongs from now on, however long its credential plugin takes.
                cannotJoin.accept(joining(about.object().name(), scheduler.clock()));
                next(
                        about.object().name(),
                        () -> members.join(
                                about.object().name(),
                                Cluster.of(InlineKubeconfig.load(
                                        Base64.getDecoder().decode(kubeconfig), trusted))));
            }
        }
    }

    private static boolean isRetired(Snapshot<Secret> secret) {
        return "true".equalsIgnoreCase(secret.annotations().get(RETIRED));
    }

    private static String kubeconfigOf(Snapshot<Secret> secret) {
        Map<String, String> data = secret.decode().getData();
        return data.getOrDefault("kubeconfig", data.getOrDefault("value", ""));
    }

    private void next(String name, Runnable change) {
        changes.values().removeIf(CompletableFuture::isDone);
        changes.put(
                name,
                changes.getOrDefault(name, CompletableFuture.completedFuture(true))
                        .thenRunAsync(
                                () -> {
                                    try {
                                        change.run();
                                        troubles.clear(name);
                                    } catch (RuntimeException e) {
                                        cannotJoin.accept(
                                                troubles.report(name, Trouble.Sort.KUBECONFIG, name, Text.of(e)));
                                    }
                                },
                                scheduler::execute));
    }

    List<Finding> findings() {
        return troubles.all().stream()
                .sorted(Comparator.comparing(Trouble::subject))
                .map(TroubleFindings::quoting)
                .toList();
    }
}
