package dev.watchkeeper.controller.internal.site;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.ownership.Claimant;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.function.BiPredicate;

/** The cluster that holds a controller's own objects. */
public final class HomeSite<T extends HasMetadata> extends Site<T> {
    private final BiPredicate<Snapshot<T>, String> isSite;

    /** {@code isSite} says whether an owner still works at another site of some name. */
    public HomeSite(ControllerSpec<T> spec, ControllerServices services, BiPredicate<Snapshot<T>, String> isSite) {
        super(spec, services, new InformerHandle<>(services.informers(), spec.watch).filled());
        this.isSite = isSite;
    }

    @Override
    public Claimant claimant(Snapshot<T> owner, BiPredicate<Target.Id, String> hasMade) {
        return claimantAt(Claimant.HOME, owner, hasMade);
    }

    public Claimant claimantAt(String site, Snapshot<T> owner, BiPredicate<Target.Id, String> hasMade) {
        return new Claimant(
                owner,
                spec.name,
                spec.formerManagers,
                site,
                services.clusterId(),
                other -> isSite.test(owner, other),
                hasMade);
    }

    @Override
    protected boolean isElsewhere(Snapshot<T> owner, Target<?> child) {
        return spec.home.isElsewhere(owner, child);
    }

    @Override
    public List<? extends InformerHandle<?>> prunable(Kind<?> kind) {
        return caches.all(kind);
    }

    @Override
    public String suffix() {
        return "";
    }
}
