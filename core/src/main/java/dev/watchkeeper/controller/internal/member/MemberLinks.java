package dev.watchkeeper.controller.internal.member;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.Echoes;
import dev.watchkeeper.client.internal.Fights;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.source.CacheSet;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.source.EventRouter;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A controller's sites in member clusters, and the limits that keep one member from holding up the rest. */
public final class MemberLinks<T extends HasMetadata> implements MemberSet.Listener, Scheduler.Step {
    private static final Duration CHECK = Duration.ofMillis(500);

    /** A worker waits for its turn in a member only while those before it have been there for less than this. */
    private static final Duration SLOW = Duration.ofSeconds(1);

    private static final class Link<T extends HasMetadata> {
        final Site<T> site;
        final Troubles troubles;
        volatile @Nullable String problem = "its caches are not synced yet";

        /** When each worker came in. */
        @GuardedBy("this")
        private final List<Long> inside = new ArrayList<>();

        Link(Site<T> site, Troubles troubles) {
            this.site = site;
            this.troubles = troubles;
        }

        @Nullable
        Long admit(int share) throws InterruptedException {
            Clock clock = site.services().clock();
            while (true) {
                synchronized (this) {
                    if (inside.size() < share) {
                        inside.add(clock.nanos());
                        return inside.get(inside.size() - 1);
                    }
                    if (clock.since(inside.get(0)).compareTo(SLOW) >= 0) {
                        return null;
                    }
                }
                clock.sleep(Duration.ofMillis(2));
            }
        }

        synchronized void leave(Long since) {
            inside.remove(since);
        }
    }

    private final Site<T> home;
    private final ControllerSpec<T> spec;
    private final MemberSet members;
    private final WorkQueue<Key, Trigger> queue;
    private final Map<String, Link<T>> links = new ConcurrentSkipListMap<>();
    private Set<String> known = Set.of();

    public MemberLinks(Site<T> home, WorkQueue<Key, Trigger> queue) {
        this.home = home;
        this.queue = queue;
        spec = home.spec();
        members = home.members();
    }

    public boolean areKnown() {
        return spec.inMembers.isEmpty() || members.unread().get() == 0;
    }

    public Set<String> names() {
        return links.keySet();
    }

    public Stream<Site<T>> sites() {
        return links.values().stream().map(link -> link.site);
    }

    public Stream<Trouble> troubles() {
        return links.values().stream().flatMap(link -> link.troubles.all().stream());
    }

    @Override
    public void joined(ControllerServices member) {
        var caches = new CacheSet<>(spec, member.informers(), home.caches().primaries());
        var troubles = new Troubles(member.qualified(spec.name), member.scheduler());
        spec.inMembers.sources.forEach(
                new EventRouter<>(spec, caches, queue, new Echoes(), troubles, member.scheduler())::add);
        links.put(
                member.member(),
                new Link<>(
                        new Site<>(
                                member.member(),
                                spec,
                                member,
                                caches,
                                new Fights(member.clock()),
                                home.homeId(),
                                members),
                        troubles));
    }

    @Override
    public void left(String member) {
        Link<T> link = links.remove(member);
        if (link != null) {
            var unused = link.site.caches().close();
        }
    }

    /** A member that comes, recovers or goes concerns every object, however long its backoff has become. */
    @Override
    public Duration run() {
        Set<String> before = known;
        known = members.names();
        boolean news = !known.containsAll(before);
        for (Link<T> link : links.values()) {
            try {
                String problem = link.site
                        .caches()
                        .obstacle()
                        .or(link.site.caches()::problem)
                        .orElse(null);
                news |= problem == null && link.problem != null;
                link.problem = problem;
            } catch (IllegalStateException hasLeft) {
                // The next turn finds it gone.
            }
        }
        if (news) {
            var trigger = new Trigger(Trigger.Type.EXTERNAL, "members", "");
            home.caches()
                    .allKeys()
                    .forEach(key -> queue.add(key, trigger, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
        }
        return CHECK;
    }

    /** A real failure is thrown in preference to a wait. */
    public void forEach(Action<Site<T>> action) throws Exception {
        requireDeclared();
        Exception first = null;
        for (String name : members.names()) {
            try {
                visit(name, action);
            } catch (InterruptedException e) {
                throw e;
            } catch (Exception e) {
                first = first == null || rank(e) > rank(first) ? e : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }

    /** One member's terminal failure must not end the retries that another needs. */
    private static int rank(Exception failure) {
        return failure instanceof TerminalException
                ? 0
                : Refusal.waitIn(failure).isPresent() ? 1 : 2;
    }

    public void enter(String name, Action<Site<T>> action) throws Exception {
        requireDeclared();
        if (!members.names().contains(name)) {
            throw new IllegalArgumentException("there is no member named '" + Text.line(name, 300)
                    + "'; the members are " + Text.line(members.names().toString(), 300));
        }
        visit(name, action);
    }

    private void visit(String name, Action<Site<T>> action) throws Exception {
        Link<T> link = links.get(name);
        String problem = link == null ? members.absent().getOrDefault(name, "it is leaving") : link.problem;
        Long since =
                link == null || problem != null ? null : link.admit(Math.max(1, spec.workers / (links.size() + 1)));
        if (link == null || since == null) {
            throw new Refusal.Thrown(
                    Refusal.Reason.MEMBER_UNAVAILABLE,
                    "the member " + name + " is unavailable: "
                            + requireNonNullElse(problem, "it is slow, and has its share of the workers"));
        }
        try {
            action.run(link.site);
        } catch (ApiException e) {
            throw (ApiException) new ApiException(
                            e.code(),
                            e.reason(),
                            "in the member " + name + ": " + e.getMessage(),
                            e.retryAfter(),
                            e.causes())
                    .initCause(e);
        } finally {
            link.leave(since);
        }
    }

    private void requireDeclared() {
        if (spec.inMembers.isEmpty()) {
            throw new TerminalException("the controller " + spec.name
                    + " has declared nothing in members: use ownsInMembers, watchesInMembers or needsInMembers");
        }
    }

    public void close() {
        members.removeListener(this);
        links.keySet().forEach(this::left);
    }
}
