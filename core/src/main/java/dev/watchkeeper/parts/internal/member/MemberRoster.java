package dev.watchkeeper.parts.internal.member;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.parts.internal.finalizer.Finalizer;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The annotation in which an owner lists the members from Secrets that its reconciles could reach. Its cleanup waits
 * for those whose Secret has gone, also after a restart or a restore. It is stored on users' objects, so its form is
 * fixed. Thread-safe.
 */
public final class MemberRoster {
    private final ControllerSpec<?> spec;
    private final MemberSet members;

    /** By an owner's UID, the absent members that someone has wiped from its list, as {@code kubectl replace} does. */
    private final Map<String, Set<String>> wiped = new ConcurrentHashMap<>();

    public MemberRoster(ControllerSpec<?> spec, MemberSet members) {
        this.spec = spec;
        this.members = members;
    }

    public void observe(Change.OfObject<?> change) {
        if (change instanceof Change.Deleted) {
            wiped.remove(change.object().uid());
        } else if (change instanceof Change.Updated<?> update) {
            Set<String> lost = awaitedBy(update.previous());
            lost.removeAll(members.joined());
            lost.removeAll(listedBy(update.object()));
            wiped.compute(update.object().uid(), (uid, before) -> lost.isEmpty() ? null : lost);
        }
    }

    /** The annotations that bring an owner up to date; a null value removes one. */
    public Map<String, @Nullable String> changesFor(Snapshot<?> owner) {
        Map<String, @Nullable String> changes = new TreeMap<>();

        SortedSet<String> listed = new TreeSet<>(members.joined());
        listed.retainAll(members.fromSecrets());
        listed.addAll(awaitedBy(owner));
        spec.names().forEach(name -> changes.put(annotationOf(name), null));
        changes.put(annotationOf(spec.name), listed.isEmpty() ? null : String.join(",", listed));
        return changes;
    }

    /** Whether a name is still that of a member in which an owner may have children. */
    public boolean includes(Snapshot<?> owner, String member) {
        return members.names().contains(member) || listedBy(owner).contains(member);
    }

    Set<String> awaitedBy(Snapshot<?> owner) {
        Set<String> awaited = listedBy(owner);
        awaited.addAll(wiped.getOrDefault(owner.uid(), Set.of()));
        awaited.removeAll(members.retired());
        return awaited;
    }

    /** Without those that have been retired. */
    private Set<String> listedBy(Snapshot<?> owner) {
        Map<String, String> annotations = owner.annotations();
        return spec.names()
                .flatMap(name -> Arrays.stream(
                        annotations.getOrDefault(annotationOf(name), "").split(",", -1)))
                .map(String::strip)
                .filter(name -> !name.isEmpty() && !members.retired().contains(name))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private static String annotationOf(String controller) {
        return Finalizer.markOf(controller, "members");
    }
}
