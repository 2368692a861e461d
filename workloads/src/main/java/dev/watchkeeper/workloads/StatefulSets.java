package dev.watchkeeper.workloads;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Clients;
import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** What a StatefulSet says about its Pods. */
final class StatefulSets {
    private StatefulSets() {}

    /** Where an apply would put it. */
    static Key keyOf(Context<?> context, StatefulSet set) {
        String namespace = requireNonNullElse(
                set.getMetadata().getNamespace(), context.snapshot().namespace());
        if (namespace.isEmpty()) {
            throw new IllegalArgumentException("the StatefulSet of a cluster-scoped owner needs a namespace");
        }
        return new Key(namespace, set.getMetadata().getName());
    }

    /** A cache lacks a StatefulSet that is new, or that is outside its selector. */
    static Optional<StatefulSet> live(Context<?> context, StatefulSet desired) {
        Key key = keyOf(context, desired);
        return context.cache(StatefulSet.class)
                .get(key)
                .map(Snapshot::decode)
                .or(() -> context.fetch(StatefulSet.class, key));
    }

    /** Whether someone else has set a field, as {@code kubectl rollout restart} does in the Pod template. */
    static boolean hasOtherManagers(Context<?> context, StatefulSet set) {
        Clients.Session clients = ((Turn<?>) context).clients();
        Observed now = clients.read(Kind.of(StatefulSet.class), keyOf(context, set));
        ManagedFields fields = now == null || !now.exists() ? null : now.managedFields();
        return fields == null
                || fields.entries()
                        .valueStream()
                        .filter(entry -> !entry.path("subresource").asString("").equals("status"))
                        .anyMatch(entry -> !entry.path("manager")
                                .asString("")
                                .equals(clients.scope().we().controller()));
    }

    static int replicas(StatefulSet set) {
        return requireNonNullElse(set.getSpec().getReplicas(), 1);
    }

    static int firstOrdinal(StatefulSet set) {
        return set.getSpec().getOrdinals() == null
                ? 0
                : requireNonNullElse(set.getSpec().getOrdinals().getStart(), 0);
    }

    static int ordinal(Pod pod) {
        return Integer.parseInt(pod.getMetadata().getName().replaceFirst(".*-", ""));
    }

    /** Asks the server for the Pods that the set has or would adopt, by ordinal. */
    static List<Pod> pods(Context<?> context, StatefulSet set) {
        Key key = keyOf(context, set);
        return context
                .fetchAll(Pod.class, key.namespace(), Selector.of(set.getSpec().getSelector()))
                .stream()
                .filter(pod -> pod.getMetadata().getName().matches(Pattern.quote(key.name()) + "-\\d{1,9}"))
                .sorted(Comparator.comparingInt(StatefulSets::ordinal))
                .toList();
    }

    static Optional<OwnerReference> reference(HasMetadata object, String ownerUid) {
        return object.getMetadata().getOwnerReferences().stream()
                .filter(reference -> reference.getUid().equals(ownerUid))
                .findFirst();
    }
}
