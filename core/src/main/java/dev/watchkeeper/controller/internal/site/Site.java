package dev.watchkeeper.controller.internal.site;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.deletion.Deletions;
import dev.watchkeeper.client.internal.ownership.Claimant;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.write.Fights;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.helpers.NOPLogger;

/** A cluster in which a controller works: its client, its caches, and how children are marked there. */
public abstract class Site<T extends HasMetadata> {
    public final ControllerSpec<T> spec;
    public final ControllerServices services;
    public final CacheSet<T> caches;
    public final Troubles troubles;
    public final Fights fights;

    protected Site(ControllerSpec<T> spec, ControllerServices services, InformerHandle<T> primaries) {
        this.spec = spec;
        this.services = services;
        caches = new CacheSet<>(spec, services.informers(), primaries);
        troubles = new Troubles(services.qualified(spec.name), services.scheduler());
        fights = new Fights(services.clock());
    }

    public final Claimant claimant(Snapshot<T> owner) {
        return claimant(owner, (child, uid) -> false);
    }

    public abstract Claimant claimant(Snapshot<T> owner, BiPredicate<Target.Id, String> hasMade);

    /** Whether a child is owned by a label, as no reference can reach its owner. */
    protected abstract boolean isElsewhere(Snapshot<T> owner, Target<?> child);

    /** The caches of a kind whose children are this site's to prune. */
    public abstract List<? extends InformerHandle<?>> prunable(Kind<?> kind);

    /** What is added to the names of its objects. */
    public abstract String suffix();

    /** A dry run deletes nothing, so it logs nothing. */
    public final Deletions deletions(Permit permit, Consumer<String> story) {
        return new Deletions(
                services.qualified(spec.name),
                permit,
                story,
                services.isDryRun()
                        ? NOPLogger.NOP_LOGGER
                        : services.scheduler().logOf(Deletions.class));
    }

    /** Reports each annotation of ours that the server has not stored on an object. */
    public final void checkKept(Map<String, @Nullable String> written, Observed stored) {
        Map<String, String> kept = stored.annotations();
        written.forEach((name, value) -> {
            Object id = List.of(Trouble.Sort.STRIPPED, name);
            if (value == null || kept.containsKey(name)) {
                troubles.clear(id);
            } else {
                String cause = "the server drops it from " + stored.metadata().key();
                troubles.log(
                        id,
                        troubles.report(id, Trouble.Sort.STRIPPED, "writing the annotation " + name, "", cause, null),
                        null,
                        false);
            }
        });
    }
}
