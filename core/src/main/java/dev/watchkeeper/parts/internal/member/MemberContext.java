package dev.watchkeeper.parts.internal.member;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.ownership.OwnerCheck;
import dev.watchkeeper.client.internal.write.Echoes;
import dev.watchkeeper.client.internal.write.WriteMemory;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Member;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.site.SiteContext;
import dev.watchkeeper.parts.internal.children.Pruning;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.OptionalLong;

/** The one implementation of {@link Member}: one reconcile's turn in one member cluster. */
public final class MemberContext<T extends HasMetadata> extends SiteContext<T> implements Member {
    private final MemberSite<T> member;
    private final Turn<T> home;

    /** Echoes are not told apart there, and cost a reconcile. */
    MemberContext(MemberSite<T> member, Turn<T> home, WriteMemory memory) {
        super(
                member,
                home.owner,
                home.permit,
                home.requests.forMember(member.name()),
                memory,
                new Echoes().begin(home.owner.key()));
        this.member = member;
        this.home = home;
    }

    void run(Action<MemberContext<T>> action) throws Exception {
        OptionalLong takenOverAt = home.attempt.claim.takenOverAt();
        try {
            if (takenOverAt.isPresent()) {
                site.caches.catchUp("", takenOverAt.getAsLong());
            }
            site.services.clients().settle(memory, requests);
            action.run(this);
        } finally {
            home.requests.include(requests, name());
        }
    }

    @Override
    public String name() {
        return member.name();
    }

    @Override
    public void prune(Class<? extends HasMetadata> type) {
        prune(Kind.of(type));
    }

    public void prune(Kind<?> kind) {
        Pruning.later(this, kind);
    }

    @Override
    public void warning(String reason, String message) {
        home.warning(reason, message);
    }

    @Override
    public void follow(Kind<?> kind, Key key, String version) {
        member.references.follow(this, kind, key, version);
    }

    @Override
    protected OwnerCheck ownerCheck(OwnerCheck here) {
        return home.clients().ownerCheck();
    }
}
