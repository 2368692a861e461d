package dev.watchkeeper.controller.internal.member;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.Finalizer;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The annotation in which an owner lists the members from Secrets that its reconciles could reach. Its cleanup waits
 * for those whose Secret has gone, also after a restart or a restore. It is stored on users' objects, so its form is
 * fixed.
 */
public record MemberRoster(ControllerSpec<?> spec, MemberSet members) {
    /** The annotations that bring an owner up to date; a null value removes one. */
    public Map<String, @Nullable String> changesFor(Snapshot<?> owner) {
        Map<String, @Nullable String> changes = new TreeMap<>();
        if (!spec.inMembers.isEmpty()) {
            SortedSet<String> listed = new TreeSet<>(members.joined());
            listed.retainAll(members.fromSecrets());
            listed.addAll(awaitedBy(owner));
            spec.names().forEach(name -> changes.put(annotationOf(name), null));
            changes.put(annotationOf(spec.name), listed.isEmpty() ? null : String.join(",", listed));
        }
        return changes;
    }

    /** Those that an owner lists, and that nobody has retired. */
    public Set<String> awaitedBy(Snapshot<?> owner) {
        Map<String, String> annotations = owner.annotations();
        return spec.names()
                .flatMap(name -> Arrays.stream(
                        annotations.getOrDefault(annotationOf(name), "").split(",", -1)))
                .map(String::strip)
                .filter(name -> !name.isEmpty() && !members.retired().contains(name))
                .collect(Collectors.toSet());
    }

    private static String annotationOf(String controller) {
        return Finalizer.markOf(controller, "members");
    }
}
