package dev.watchkeeper.controller.internal.spec;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.ForeignAnnotations;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a controller watches and asks for at home, or in each member cluster. */
public final class SiteSpec<T extends HasMetadata> {
    public final List<SourceSpec<T, ?>> sources = new ArrayList<>();
    public final List<Watch<?>> reads = new ArrayList<>();
    public final List<Need> needs = new ArrayList<>();

    /**
     * Requests beyond watching.
     *
     * @param name empty for every object of the kind
     * @param beside the watch in whose namespaces they are made; null if the user has only declared them
     */
    public record Need(
            Kind<?> kind,
            String subresource,
            String name,
            List<String> verbs,
            @Nullable WatchSpec<?> beside) {}

    public void need(@Nullable Watch<?> beside, Kind<?> kind, String subresource, String... verbs) {
        ForeignAnnotations.refuse(kind.type());
        needs.add(new Need(kind, subresource, "", List.of(verbs), (WatchSpec<?>) beside));
    }

    public boolean isEmpty() {
        return sources.isEmpty() && needs.isEmpty();
    }

    public boolean hasChildrenElsewhere() {
        return sources.stream().anyMatch(SourceSpec::isOfChildrenElsewhere);
    }

    /** Whether a child is owned by a label. A kind that is owned in both ways gets a reference wherever it can. */
    public boolean isElsewhere(Snapshot<T> owner, Target<?> child) {
        boolean referable = owner.namespace().isEmpty()
                || owner.namespace().equals(child.key().namespace());
        boolean elsewhere = false;
        for (SourceSpec<T, ?> source : sources) {
            if (source.isOfChildren()
                    && Target.Id.of(source.watch.kind(), child.key()).equals(child.id())) {
                if (referable && !source.isOfChildrenElsewhere()) {
                    return false;
                }
                elsewhere |= source.isOfChildrenElsewhere();
            }
        }
        return elsewhere;
    }
}
