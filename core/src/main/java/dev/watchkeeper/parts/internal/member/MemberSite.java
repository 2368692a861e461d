package dev.watchkeeper.parts.internal.member;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.ownership.Claimant;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.write.Echoes;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.site.HomeSite;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.EventRouter;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.parts.internal.reference.References;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.function.BiPredicate;

/**
 * A controller's presence in one member cluster. No reference can cross clusters, so every child there is elsewhere.
 */
final class MemberSite<T extends HasMetadata> extends Site<T> {
    final References<T> references;
    private final HomeSite<T> home;
    private final SiteSpec<T> declared;

    MemberSite(ControllerKernel<T> kernel, SiteSpec<T> declared, ControllerServices member) {
        super(kernel.spec, member, kernel.primaries);
        this.declared = declared;
        home = kernel.home;
        references = new References<>(this, kernel.queue, kernel.periodic);
        declared.sources.forEach(
                new EventRouter<>(spec, caches, kernel.queue, new Echoes(), troubles, member.scheduler())::add);
    }

    String name() {
        return services.member();
    }

    @Override
    public Claimant claimant(Snapshot<T> owner, BiPredicate<Target.Id, String> hasMade) {
        return home.claimantAt(name(), owner, hasMade);
    }

    @Override
    protected boolean isElsewhere(Snapshot<T> owner, Target<?> child) {
        if (!declared.isElsewhere(owner, child)) {
            throw new TerminalException(child + " cannot be owned in the member " + name()
                    + "; declare its kind with ownsInMembers, or write it through unowned()");
        }
        return true;
    }

    /** A reference to the owner was set at home, under another name of the same cluster. */
    @Override
    public List<? extends InformerHandle<?>> prunable(Kind<?> kind) {
        return caches.all(kind).stream().filter(caches.elsewhere()::contains).toList();
    }

    @Override
    public String suffix() {
        return "@" + name();
    }
}
