package dev.watchkeeper.controller.internal.member;

import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.WriteMemory;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Member;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.OptionalLong;

/** The one implementation of {@link Member}: one reconcile's turn in one member cluster. */
public final class MemberContext<T extends HasMetadata> extends SiteContext<T> implements Member {
    private final SiteContext<T> home;

    /** Echoes are not told apart there, and cost a reconcile. */
    public MemberContext(Site<T> site, SiteContext<T> home, WriteMemory memory) {
        super(
                site,
                home.owner,
                home.permit,
                home.requests.forMember(site.name()),
                memory,
                new Echoes().begin(home.owner.key()),
                home.clients().ownerCheck());
        this.home = home;
    }

    public void run(OptionalLong takenOverAt, Action<MemberContext<T>> action) throws Exception {
        try {
            if (takenOverAt.isPresent()) {
                site.caches().catchUp("", takenOverAt.getAsLong());
            }
            site.services().clients().settle(memory, requests);
            action.run(this);
        } finally {
            home.requests.include(requests, name());
        }
    }

    @Override
    public String name() {
        return site.name();
    }

    @Override
    public void prune(Class<? extends HasMetadata> type) {
        prune(Kind.of(type));
    }

    @Override
    public void warning(String reason, String message) {
        home.warning(reason, message);
    }
}
