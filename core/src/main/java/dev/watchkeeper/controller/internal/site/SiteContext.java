package dev.watchkeeper.controller.internal.site;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.LiveClient;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.ownership.Claimant;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.write.Echoes;
import dev.watchkeeper.client.internal.write.RequestLog;
import dev.watchkeeper.client.internal.write.WriteMemory;
import dev.watchkeeper.client.internal.write.WriteScope;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.runtime.internal.Attachments;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one reconcile can do at one {@link Site}, at home and in a member alike. */
public abstract class SiteContext<T extends HasMetadata> extends ForwardingClient {
    public final Site<T> site;
    public final Snapshot<T> owner;
    public final Permit permit;
    public final RequestLog requests;
    public final WriteMemory memory;
    /** What the parts keep for as long as this lasts. */
    public final Attachments attachments = new Attachments();

    private final Echoes.Run echoes;

    @GuardedBy("this")
    private Clients.@Nullable Session clients;

    protected SiteContext(
            Site<T> site,
            Snapshot<T> owner,
            Permit permit,
            RequestLog requests,
            WriteMemory memory,
            Echoes.Run echoes) {
        this.site = site;
        this.owner = owner;
        this.permit = permit;
        this.requests = requests;
        this.memory = memory;
        this.echoes = echoes;
    }

    /** Records an Event on the owner. */
    public abstract void warning(String reason, String message);

    /** Has the owner reconciled when an object is no longer at this version. */
    public abstract void follow(Kind<?> kind, Key key, String version);

    /** {@code here} asks this site after the owner. */
    protected abstract OwnerCheck ownerCheck(OwnerCheck here);

    /** Made on first use, as many reconciles only read. */
    public synchronized Clients.Session clients() {
        if (clients == null) {
            Claimant we = site.claimant(owner, memory::hasMade);
            clients = site.services
                    .clients()
                    .open(new WriteScope(
                            we,
                            site.caches.viewFor(owner, we::isOwner),
                            permit,
                            memory,
                            echoes,
                            requests,
                            site.fights,
                            child -> site.isElsewhere(owner, child),
                            child -> warning(
                                    "ChildNotWatched",
                                    child + site.suffix()
                                            + " is outside the watched namespaces or labels, so it is neither repaired nor pruned"),
                            (obstacle, version) -> follow(obstacle.kind(), obstacle.key(), version),
                            this::ownerCheck));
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
        return site.deletions(permit, requests::deleted);
    }

    public <S extends HasMetadata> Cache<S> cache(Class<S> type) {
        return site.caches.widest(Kind.of(type));
    }

    public <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type) {
        return site.caches.related(type, owner, site.claimant(owner));
    }

    /** Whether a child was spared because the owner has changed since this reconcile began. */
    public synchronized boolean wasOutdated() {
        return clients != null && clients.ownerCheck().wasOutdated();
    }
}
