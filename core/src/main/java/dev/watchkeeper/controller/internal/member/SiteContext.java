package dev.watchkeeper.controller.internal.member;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Claimant;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.Deletions;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.OwnerCheck;
import dev.watchkeeper.client.internal.RequestLog;
import dev.watchkeeper.client.internal.WriteMemory;
import dev.watchkeeper.client.internal.WriteScope;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.internal.deletion.Children;
import dev.watchkeeper.controller.internal.source.References;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import org.jspecify.annotations.Nullable;

/** What one reconcile can do at one {@link Site}, at home and in a member alike. */
public abstract class SiteContext<T extends HasMetadata> extends ForwardingClient {
    protected final Site<T> site;
    protected final Snapshot<T> owner;
    protected final Permit permit;
    protected final RequestLog requests;
    protected final WriteMemory memory;
    private final Echoes.Run echoes;
    private final @Nullable OwnerCheck atHome;
    private final References.Use references;
    private final Set<Kind<?>> toPrune = new CopyOnWriteArraySet<>();

    @GuardedBy("this")
    private Clients.@Nullable Session clients;

    protected SiteContext(
            Site<T> site,
            Snapshot<T> owner,
            Permit permit,
            RequestLog requests,
            WriteMemory memory,
            Echoes.Run echoes,
            @Nullable OwnerCheck atHome) {
        this.site = site;
        this.owner = owner;
        this.permit = permit;
        this.requests = requests;
        this.memory = memory;
        this.echoes = echoes;
        this.atHome = atHome;
        references = site.references().useBy(owner.key());
    }

    /** Records an Event on the owner. */
    public abstract void warning(String reason, String message);

    /** Has the owner reconciled when an object is no longer at this version; null is for one that is absent. */
    protected void follow(Kind<?> kind, Key key, @Nullable String version) {
        if (!site.services().isDryRun()) {
            references.saw(kind, key, version);
        }
    }

    /** After a reconcile, or a turn in a member, that has come to its end. */
    public void followNoOthers() {
        references.dropOthers();
    }

    /** Made on first use, as many reconciles only read. */
    public synchronized Clients.Session clients() {
        if (clients == null) {
            Claimant we = site.claimant(owner, memory::hasMade);
            clients = site.services()
                    .clients()
                    .open(new WriteScope(
                            we,
                            site.caches().viewFor(owner, we.isAtHome()),
                            permit,
                            memory,
                            echoes,
                            requests,
                            site.fights(),
                            child -> site.isElsewhere(owner, child),
                            child -> warning(
                                    "ChildNotWatched",
                                    child + site.suffix()
                                            + " is outside the watched namespaces or labels, so it is neither repaired nor pruned"),
                            (obstacle, version) -> follow(obstacle.kind(), obstacle.key(), version),
                            atHome));
        }
        return clients;
    }

    @Override
    public LiveClient client() {
        return clients().owning();
    }

    public Client unowned() {
        return clients().unowned();
    }

    public Deletions deletions() {
        return site.deletions(permit, requests);
    }

    public Children<T> children() {
        return new Children<>(owner, site.caches(), clients(), deletions(), this::warning);
    }

    public <S extends HasMetadata> Cache<S> cache(Class<S> type) {
        return site.caches().widest(Kind.of(type));
    }

    public <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type) {
        return site.caches().related(type, owner, site.claimant(owner));
    }

    public void prune(Kind<?> kind) {
        var unused = site.caches().all(kind); // It refuses a kind that is not cached, where the mistake is made.
        toPrune.add(kind);
    }

    public Set<Kind<?>> kindsToPrune() {
        return toPrune;
    }

    /**
     * What follows a reconcile that is done. In a member, a reference to the owner was set at home, under another name
     * of the same cluster.
     */
    public void pruneNow() {
        toPrune.stream()
                .flatMap(kind -> site.caches().all(kind).stream())
                .filter(cache -> atHome == null || site.caches().elsewhere().contains(cache))
                .forEach(cache -> children().prune(cache));
        trimMemory();
    }

    public void trimMemory() {
        memory.trim(requests);
    }

    /** Whether a child was spared because the owner has changed since this reconcile began. */
    public synchronized boolean wasOutdated() {
        return clients != null && clients.ownerCheck().wasOutdated();
    }
}
