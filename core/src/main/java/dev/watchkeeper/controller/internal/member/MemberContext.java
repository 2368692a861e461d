package dev.watchkeeper.controller.internal.member;

import dev.watchkeeper.cache.Cache;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.OwnerCheck;
import dev.watchkeeper.client.internal.RequestLog;
import dev.watchkeeper.client.internal.WriteMemory;
import dev.watchkeeper.client.internal.WriteScope;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controller.Member;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.deletion.Children;
import dev.watchkeeper.controller.internal.reconcile.Attempt;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;

/** The one implementation of {@link Member}: one reconcile's turn in one member cluster. */
public final class MemberContext<T extends HasMetadata> extends ForwardingClient implements Member {
    private final MemberLinks.Link<T> link;
    private final Snapshot<T> owner;
    private final Attempt attempt;
    private final WriteMemory memory;
    private final RequestLog requests;
    private final Clients.Session clients;
    private final Children<T> children;
    private final Set<InformerHandle<?>> toPrune = new CopyOnWriteArraySet<>();

    public MemberContext(
            MemberLinks.Link<T> link,
            ControllerSpec<T> spec,
            Snapshot<T> owner,
            Attempt attempt,
            Runnable mandate,
            WriteMemory memory,
            OwnerCheck atHome) {
        this.link = link;
        this.owner = owner;
        this.attempt = attempt;
        this.memory = memory;
        requests = attempt.requests.forMember(link.services.member());
        Clients there = link.services.clients();
        // No reference can cross clusters, so every child is marked. Echoes are not told apart, and cost a reconcile.
        clients = there.open(new WriteScope(
                spec.name,
                spec.formerManagers,
                owner,
                link.caches.viewFor(owner),
                mandate,
                memory,
                new Echoes().begin(owner.key()),
                requests,
                link.fights,
                child -> {
                    if (!link.spec.marks(owner, child)) {
                        throw new TerminalException(child + " cannot be owned in the member " + name()
                                + "; declare its kind with ownsInMembers, or write it through unowned()");
                    }
                    return true;
                },
                child -> {},
                atHome));
        children = new Children<>(owner, link.caches, clients, requests, there.classes());
    }

    public void run(Action<MemberContext<T>> action) throws Exception {
        try {
            if (attempt.claim.takenOverAt().isPresent()) {
                link.caches.catchUp("", attempt.claim.takenOverAt().getAsLong());
            }
            link.services.clients().settle(memory, requests);
            action.run(this);
            toPrune.forEach(children::prune);
            memory.trim(requests);
        } finally {
            attempt.requests.include(requests, name());
        }
    }

    public void release(boolean orphaning) {
        link.spec.elsewhere.forEach(source ->
                children.release(link.caches.find(source).orElseThrow().cache(), orphaning));
    }

    @Override
    protected Client client() {
        return clients.owning();
    }

    @Override
    public Client unowned() {
        return clients.unowned();
    }

    @Override
    public String name() {
        return link.services.member();
    }

    @Override
    public <S extends HasMetadata> Cache<S> cache(Class<S> type) {
        return link.caches.widest(Kind.of(type));
    }

    @Override
    public <S extends HasMetadata> List<Snapshot<S>> related(Class<S> type) {
        return link.caches.sourcesOf(type).stream()
                .flatMap(source -> link.caches.related(source, owner).stream())
                .sorted(Comparator.comparing(Snapshot::key))
                .toList();
    }

    @Override
    public void prune(Class<? extends HasMetadata> type) {
        link.caches.all(Kind.of(type)).stream()
                .filter(link.caches::isOfChildrenElsewhere)
                .forEach(toPrune::add);
    }
}
