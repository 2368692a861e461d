package dev.watchkeeper.controller.internal.member;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.client.internal.PostponedException;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.EventRouter;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a controller at home has in each member cluster, and the limits that keep one member from holding up the rest.
 */
public final class MemberLinks<T extends HasMetadata> implements MemberSet.Listener, Scheduler.Step {
    private static final Duration CHECK = Duration.ofMillis(500);

    /** A worker waits for its turn in a member only while those before it have been there for less than this. */
    private static final Duration SLOW = Duration.ofSeconds(1);

    /** One member's. */
    public static final class Link<T extends HasMetadata> {
        final ControllerSpec<T> spec;
        final ControllerServices services;
        final CacheSet<T> caches;
        final Fights fights;
        private volatile @Nullable String problem = "its caches are not synced yet";

        /** When each worker came in. */
        @GuardedBy("this")
        private final List<Long> inside = new ArrayList<>();

        private Link(ControllerSpec<T> spec, ControllerServices services, CacheSet<T> caches) {
            this.spec = spec;
            this.services = services;
            this.caches = caches;
            fights = new Fights(services.clock());
        }

        private synchronized @Nullable Long admit(int share) throws InterruptedException {
            while (inside.size() >= share) {
                long patience =
                        SLOW.minus(services.clock().since(inside.get(0))).toMillis();
                if (patience <= 0) {
                    return null;
                }
                wait(patience);
            }
            inside.add(services.clock().nanos());
            return inside.get(inside.size() - 1);
        }

        private synchronized void leave(Long since) {
            inside.remove(since);
            notifyAll();
        }
    }

    private final ControllerSpec<T> spec;
    private final MemberSet members;
    private final CacheSet<T> home;
    private final WorkQueue<Key, Trigger> queue;
    private final Map<String, Link<T>> links = new ConcurrentHashMap<>();
    private final Set<String> known = new HashSet<>();

    public MemberLinks(ControllerSpec<T> spec, MemberSet members, CacheSet<T> home, WorkQueue<Key, Trigger> queue) {
        this.spec = spec;
        this.members = members;
        this.home = home;
        this.queue = queue;
    }

    public boolean areKnown() {
        return spec.inMembers == null || members.unread().get() == 0;
    }

    public Set<String> names() {
        return links.keySet();
    }

    @Override
    public void joined(ControllerServices member) {
        ControllerSpec<T> there = requireNonNull(spec.inMembers);
        var caches = new CacheSet<>(there, member.informers(), home.primaries());
        there.sources.forEach(new EventRouter<>(there, caches, queue, new Echoes(), member.scheduler())::add);
        links.put(member.member(), new Link<>(there, member, caches));
    }

    @Override
    public void left(String member) {
        Link<T> link = links.remove(member);
        if (link != null) {
            var unused = link.caches.close();
        }
    }

    /** A member that comes, recovers or goes concerns every object, however long its backoff has become. */
    @Override
    public Duration run() {
        Set<String> before = Set.copyOf(known);
        known.clear();
        known.addAll(members.names());
        boolean news = !known.containsAll(before);
        for (Link<T> link : links.values()) {
            try {
                String problem = link.caches.obstacle().or(link.caches::problem).orElse(null);
                news |= problem == null && link.problem != null;
                link.problem = problem;
            } catch (IllegalStateException hasLeft) {
                // The next turn finds it gone.
            }
        }
        if (news) {
            home.allKeys()
                    .forEach(key -> queue.add(
                            key,
                            new Trigger(Trigger.Type.EXTERNAL, "members", ""),
                            WorkQueue.Priority.BACKGROUND,
                            Duration.ZERO));
        }
        return CHECK;
    }

    /** A real failure is thrown in preference to a postponement. */
    public void forEach(Action<String> action) throws Exception {
        requireDeclared();
        Exception first = null;
        for (String name : members.names()) {
            try {
                action.run(name);
            } catch (InterruptedException e) {
                throw e;
            } catch (Exception e) {
                if (first == null || rank(e) > rank(first)) {
                    first = e;
                }
            }
        }
        if (first != null) {
            throw first;
        }
    }

    /** One member's terminal failure must not end the retries that another needs. */
    private static int rank(Exception failure) {
        return failure instanceof TerminalException ? 0 : failure instanceof PostponedException ? 1 : 2;
    }

    public void enter(String name, Action<Link<T>> action) throws Exception {
        requireDeclared();
        Link<T> link = links.get(name);
        String problem = link == null ? members.absent().getOrDefault(name, "it has not joined") : link.problem;
        Long since =
                link == null || problem != null ? null : link.admit(Math.max(1, spec.workers / (links.size() + 1)));
        if (link == null || since == null) {
            throw new PostponedException(
                    "MemberUnavailable",
                    "the member " + name + " is unavailable: "
                            + requireNonNullElse(problem, "it is slow, and has its share of the workers"));
        }
        try {
            action.run(link);
        } catch (ApiException e) {
            throw (ApiException) new ApiException(
                            e.code(), e.reason(), "in the member " + name + ": " + e.getMessage(), e.retryAfter())
                    .initCause(e);
        } finally {
            link.leave(since);
        }
    }

    private void requireDeclared() {
        if (spec.inMembers == null) {
            throw new TerminalException("the controller " + spec.name
                    + " has declared nothing in members: use ownsInMembers, watchesInMembers or needsInMembers");
        }
    }

    public Stream<Fights.Fight> fights(Duration patience) {
        return links.entrySet().stream()
                .flatMap(link -> link.getValue().fights.current(patience).stream()
                        .map(fight -> new Fights.Fight(
                                fight.object() + "@" + link.getKey(),
                                fight.field(),
                                fight.rival(),
                                fight.repeats(),
                                fight.lastAt(),
                                fight.pause())));
    }

    public Stream<String> children(Snapshot<T> owner) {
        return links.entrySet().stream()
                .flatMap(link -> link.getValue().caches.allChildren(owner).stream()
                        .map(child -> child.kind().name() + " " + child.key() + "@" + link.getKey()));
    }

    public void close() {
        members.removeListener(this);
        links.keySet().forEach(this::left);
    }
}
