package dev.watchkeeper.parts.internal.children;

import dev.watchkeeper.controller.internal.reconcile.Outcome;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.site.SiteContext;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;

/** Deletes the children that a reconcile has not written, of the kinds that it has named, once it is done. */
public final class Pruning<T extends HasMetadata> implements Part<T> {
    private record Wanted(Set<Kind<?>> kinds) {}

    public static Set<Kind<?>> kindsOf(SiteContext<?> context) {
        return context.attachments
                .get(Wanted.class, () -> new Wanted(new CopyOnWriteArraySet<>()))
                .kinds();
    }

    public static void later(SiteContext<?> context, Kind<?> kind) {
        var unused = context.site.caches.all(kind); // It refuses a kind that is not cached, where the mistake is made.
        kindsOf(context).add(kind);
    }

    public static void now(SiteContext<?> context, Set<Kind<?>> kinds) {
        kinds.stream()
                .flatMap(kind -> context.site.prunable(kind).stream())
                .forEach(cache -> new Children<>(context).prune(cache));
        context.memory.trim(context.requests);
    }

    @Override
    public Outcome reconcile(Turn<T> turn, Next<T> next) throws Exception {
        Outcome outcome = next.run(turn);
        if (outcome.isDone()) {
            now(turn, kindsOf(turn));
        }
        return outcome;
    }
}
