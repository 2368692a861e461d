package dev.watchkeeper.parts.internal.reference;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.Kind;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the watches that cover a set of objects. A few of a kind are watched by name. For more it takes the widest
 * watch that the role allows: the whole cluster, each namespace, or again each name. Not thread-safe.
 */
final class Watches {
    /** For all the controllers of one cluster. Each watch holds a connection and a thread. */
    private static final int MOST = 200;

    private static final int FEW = 16;
    private static final Duration REFUSAL_KEPT = Duration.ofMinutes(5);

    private record Running(MetadataWatch watch, Scheduler.Task task) {}

    private final ControllerServices services;
    private final MetadataWatch.Listener listener;
    private final Map<Target.Id, Running> running = new LinkedHashMap<>();
    private final Map<Target.Id, Deadline> refused = new HashMap<>();
    private boolean overlapping;

    Watches(ControllerServices services, MetadataWatch.Listener listener) {
        this.services = services;
        this.listener = listener;
    }

    /** The widest first. */
    private static List<Target.Id> scopesOf(Target.Id object) {
        return List.of(
                new Target.Id(object.group(), object.kind(), new Key("", "")),
                new Target.Id(
                        object.group(), object.kind(), new Key(object.key().namespace(), "")),
                object);
    }

    /** The widest that can see, or else one that is opening; null if no watch covers the object. */
    @Nullable
    MetadataWatch covering(Target.Id object) {
        return scopesOf(object).stream()
                .map(running::get)
                .filter(Objects::nonNull)
                .map(Running::watch)
                .min(Comparator.comparing(watch -> watch.unbrokenRun() == null))
                .orElse(null);
    }

    void refused(MetadataWatch watch) {
        refused.put(watch.scope, Deadline.after(services.clock(), REFUSAL_KEPT));
    }

    /** Whether some watch is worth trying again, or may have been relieved by a wider one. */
    boolean needALook() {
        return refused.values().removeIf(Deadline::hasPassed) || overlapping;
    }

    void cover(Map<Target.Id, Kind<?>> objects) {
        Map<Target.Id, Long> counts = objects.keySet().stream()
                .collect(Collectors.groupingBy(object -> scopesOf(object).get(0), Collectors.counting()));
        Map<Target.Id, Kind<?>> wanted = new LinkedHashMap<>();
        overlapping = false;
        objects.forEach((object, kind) -> {
            List<Target.Id> scopes = scopesOf(object);
            long count = counts.getOrDefault(scopes.get(0), 0L);
            // A wide watch is costly to begin, so it stays a little longer than it is needed.
            scopes.stream()
                    .filter(scope -> !refused.containsKey(scope)
                            && (scope.equals(object) || count > (running.containsKey(scope) ? FEW / 2 : FEW)))
                    .findFirst()
                    .ifPresent(scope -> {
                        wanted.putIfAbsent(scope, kind);
                        // The watch that sees the object now goes on until the chosen one does.
                        MetadataWatch present = covering(object);
                        if (present != null
                                && present.unbrokenRun() != null
                                && scopes.indexOf(present.scope) > scopes.indexOf(scope)) {
                            wanted.putIfAbsent(present.scope, kind);
                            overlapping = true;
                        }
                    });
        });
        for (Target.Id scope : List.copyOf(running.keySet())) {
            if (!wanted.containsKey(scope)) {
                Running ended = requireNonNull(running.remove(scope));
                ended.task().cancel();
                services.references().remove(ended.watch());
            }
        }
        wanted.forEach((scope, kind) -> {
            // Refusals count too, so that a role without the right to watch does not fill the audit log.
            if (!running.containsKey(scope)
                    && (services.references().size() + refused.size() < MOST
                            || scope.key().equals(new Key("", "")))) {
                var watch = new MetadataWatch(kind, scope, services.clients().server(), services.scheduler(), listener);
                services.references().add(watch);
                running.put(
                        scope,
                        new Running(
                                watch, services.scheduler().loop("watch " + kind.name() + " " + scope.key(), watch)));
            }
        });
    }
}
