package dev.watchkeeper.parts.internal.member;

import static java.util.Objects.requireNonNullElse;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.TerminalException;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.reconcile.ControllerKernel;
import dev.watchkeeper.controller.internal.reconcile.Part;
import dev.watchkeeper.controller.internal.reconcile.Turn;
import dev.watchkeeper.controller.internal.site.Site;
import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.ControllerSpec;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.queue.internal.WorkQueue;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.micrometer.observation.Observation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.SortedSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.MDC;

/** A controller's sites in member clusters, and the limits that keep one member from holding up the rest. */
public final class MemberLinks<T extends HasMetadata> implements Part<T>, MemberSet.Listener {
    private static final Duration CHECK = Duration.ofMillis(500);

    /** A worker waits for its turn in a member only while those before it have been there for less than this. */
    private static final Duration SLOW = Duration.ofSeconds(1);

    private static final int MOST_AT_ONCE = 128;
    private static final String VANISHED =
            "its Secret has gone. Bring that back, or retire the member with a selected Secret of its name that has the annotation watchkeeper.dev/retired=true";

    private static final class Link<T extends HasMetadata> {
        final MemberSite<T> site;
        final MemberConnection connection;
        boolean wasUsable;

        /** What was wrong with its caches at the last check. */
        volatile Optional<Trouble> blind;

        /** When each worker came in. */
        @GuardedBy("this")
        private final List<Long> inside = new ArrayList<>();

        Link(MemberSite<T> site, MemberConnection connection) {
            this.connection = connection;
            this.site = site;
            blind = Optional.of(away("its caches are not synced yet", site.services.clock()));
        }

        @Nullable
        Long admit(int share) throws InterruptedException {
            Clock clock = site.services.clock();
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

    private final ControllerKernel<T> kernel;
    private final SiteSpec<T> declared;
    private final Site<T> home;
    private final ControllerSpec<T> spec;
    private final MemberSet members;
    private final MemberRoster roster;
    private final WorkQueue<Key, Trigger> queue;
    private final Map<String, Link<T>> links = new ConcurrentSkipListMap<>();

    /** By member, since when each object has been unable to use it. */
    private final Map<String, Map<Key, Long>> waiting = new ConcurrentHashMap<>();

    private Set<String> known = Set.of();
    private Set<String> retired = Set.of();

    public MemberLinks(ControllerKernel<T> kernel, SiteSpec<T> declared, MemberSet members, MemberRoster roster) {
        this.kernel = kernel;
        this.declared = declared;
        this.members = members;
        this.roster = roster;
        home = kernel.home;
        spec = kernel.spec;
        queue = kernel.queue;
    }

    @Override
    public void start() {
        kernel.periodic
                .every(CHECK, Trouble.Sort.UPKEEP, "its check of the members", this::check)
                .runWithin(Duration.ZERO);
    }

    @Override
    public boolean observe(Change.OfObject<T> change) {
        roster.observe(change);
        return false;
    }

    @Override
    public @Nullable Refusal refusal(Key key, @Nullable Snapshot<T> object) {
        return areKnown()
                ? null
                : Refusal.Reason.MEMBER_UNAVAILABLE.because("waiting for the Secrets of the member clusters");
    }

    @Override
    public void forget(Key key) {
        links.values().forEach(link -> link.site.references.forget(key));
        waiting.values().forEach(keys -> keys.remove(key));
    }

    @Override
    public void joined(ControllerServices member, MemberConnection connection) {
        var site = new MemberSite<>(kernel, declared, member);
        kernel.sites.add(site);
        links.put(member.member(), new Link<>(site, connection));
    }

    /** For a controller that has not been started: waits until every member can be used. */
    public void await(Deadline deadline) {
        deadline.awaitUntil(() -> links.values().stream()
                .allMatch(link -> link.site.caches.obstacle().isEmpty()));
        check();
    }

    @Override
    public CompletableFuture<?> close() {

        members.removeListener(this);
        links.keySet().forEach(this::left);
        return CompletableFuture.completedFuture(true);
    }

    public boolean areKnown() {
        return members.unread().get() == 0;
    }

    Set<String> names() {
        return links.keySet();
    }

    @Override
    public void left(String member) {
        Link<T> link = links.remove(member);
        if (link != null) {
            kernel.sites.remove(link.site);
            var unused = CompletableFuture.allOf(link.site.references.close(), link.site.caches.close());
        }
    }

    /** A member that comes, recovers or goes concerns every object, however long its backoff has become. */
    private void check() {
        Set<String> before = known;
        known = members.names();
        Set<String> retiredBefore = retired;
        retired = Set.copyOf(members.retired());
        boolean news = !known.containsAll(before) || !retiredBefore.containsAll(retired);
        waiting.keySet().retainAll(known);

        for (Link<T> link : links.values()) {
            try {

                link.blind = link.site
                        .caches
                        .obstacle()
                        .map(cause -> away(cause, home.services.clock()))
                        .or(link.site.caches::trouble);
                boolean usable =
                        link.blind.isEmpty() && link.connection.trouble().isEmpty();
                news |= usable && !link.wasUsable;
                link.wasUsable = usable;
            } catch (IllegalStateException hasLeft) {
                // The next turn finds it gone.
            }
        }
        if (news) {
            var trigger = new Trigger(Trigger.Type.EXTERNAL, "members", "");
            home.caches.allKeys().forEach(key -> queue.add(key, trigger, WorkQueue.Priority.BACKGROUND, Duration.ZERO));
        }
    }

    /** One for each member that objects cannot use. It counts from the first request or object that found so. */
    public List<Trouble> troubles() {
        return members.names().stream().flatMap(name -> trouble(name).stream()).toList();
    }

    private Optional<Trouble> trouble(String name) {
        Link<T> link = links.get(name);
        Optional<Trouble> outage = Optional.ofNullable(link).flatMap(found -> found.connection.trouble());
        long since = Stream.concat(
                        outage.stream().map(Trouble::since), waiting.getOrDefault(name, Map.of()).values().stream())
                .min(Long::compare)
                .orElseGet(home.services.clock()::nanos);
        return outage.or(() -> obstacle(name, link)).map(found -> Trouble.of(found.sort(), name, found.cause(), since));
    }

    /** The objects whose last turn in a member failed, while that has a trouble. */
    public Stream<Key> waitingFor(String name) {
        return trouble(name).stream()
                .flatMap(unused ->
                        waiting.getOrDefault(name, Map.of()).keySet().stream().sorted());
    }

    /**
     * The members that an object's turn takes in. A cleanup's include those that have vanished, so that it waits for
     * them.
     */
    public SortedSet<String> namesFor(Turn<T> turn) {
        SortedSet<String> names = members.names();
        if (turn.isCleanup()) {
            names.addAll(roster.awaitedBy(turn.owner));
        }
        return names;
    }

    /** A real failure is thrown in preference to a wait. */
    void forEach(Key key, Collection<String> chosen, boolean atOnce, Action<MemberSite<T>> action) throws Exception {

        Queue<String> names = new ConcurrentLinkedQueue<>(chosen);
        Map<String, Throwable> failures = new ConcurrentSkipListMap<>();
        Runnable lane = () -> {
            for (String name = names.poll(); name != null; name = names.poll()) {
                try {
                    visit(key, name, action);
                } catch (Throwable e) {
                    failures.put(name, e);
                    if (e instanceof InterruptedException || e instanceof Error) {
                        names.clear();
                    }
                }
            }
        };
        if (atOnce) {
            runLanes(Math.min(names.size(), MOST_AT_ONCE), lane, names::clear);
        } else {
            lane.run();
        }
        Throwable worst = failures.values().stream()
                .reduce((first, next) -> rank(next) > rank(first) ? next : first)
                .orElse(null);
        if (worst instanceof Error error) {
            throw error;
        } else if (worst != null) {
            throw (Exception) worst;
        }
    }

    /** They log and trace as the reconcile's own thread does, and have all ended when this does. */
    private void runLanes(int count, Runnable lane, Runnable stop) throws InterruptedException {
        ControllerServices services = home.services;
        Map<String, String> logged = requireNonNullElse(MDC.getCopyOfContextMap(), Map.of());
        Observation span =
                services.observations() == null ? null : services.observations().getCurrentObservation();
        List<Scheduler.Task> lanes = IntStream.range(0, count)
                .mapToObj(i -> services.scheduler().startWorker(spec.name + "-member", () -> {
                    logged.forEach(MDC::put);
                    Observation.tryScoped(span, lane);
                }))
                .toList();
        boolean interrupted = false;
        for (Scheduler.Task each : lanes) {
            while (!each.await(Deadline.after(services.clock(), CHECK))) {
                if (Thread.interrupted()) {
                    interrupted = true;
                    stop.run();
                    lanes.forEach(Scheduler.Task::cancel);
                }
            }
        }
        if (interrupted) {
            throw new InterruptedException();
        }
    }

    /** One member's terminal failure must not end the retries that another needs. */
    private static int rank(Throwable failure) {
        return failure instanceof InterruptedException || failure instanceof Error
                ? 3
                : failure instanceof TerminalException
                        ? 0
                        : Refusal.waitIn(failure).isPresent() ? 1 : 2;
    }

    void enter(Turn<T> turn, String name, Action<MemberSite<T>> action) throws Exception {

        if (!namesFor(turn).contains(name)) {
            throw new IllegalArgumentException("there is no member named '" + Text.line(name, 300)
                    + "'; the members are " + Text.line(members.names().toString(), 300));
        }
        visit(turn.owner.key(), name, action);
    }

    /** Empty if the member is worth trying. */
    private Optional<Trouble> obstacle(String name, @Nullable Link<T> link) {
        Clock clock = home.services.clock();
        if (link == null) {
            Trouble gone = away(members.retired().contains(name) ? "it is leaving" : VANISHED, clock);
            return Optional.of(members.absent().getOrDefault(name, gone));
        }
        return link.connection.isStalled() ? Optional.of(away("it does not answer", clock)) : link.blind;
    }

    private static Trouble away(String cause, Clock clock) {
        return Trouble.of(Trouble.Sort.MEMBER_AWAY, "", cause, clock.nanos());
    }

    private void visit(Key key, String name, Action<MemberSite<T>> action) throws Exception {
        Link<T> link = links.get(name);
        Map<Key, Long> waiters = waiting.computeIfAbsent(name, unused -> new ConcurrentHashMap<>());
        waiters.putIfAbsent(key, home.services.clock().nanos());
        Optional<Trouble> obstacle = obstacle(name, link);
        Long since = link == null || obstacle.isPresent()
                ? null
                : link.admit(Math.max(1, spec.workers / (links.size() + 1)));
        if (link == null || since == null) {
            throw unavailable(
                    Text.line(name, 300),
                    obstacle.map(Trouble::cause).orElse("it is slow, and has its share of the workers"));
        }
        try {
            link.connection.visit(action, link.site);
        } catch (ApiException e) {
            throw Failures.isStall(e)
                    ? unavailable(name, "it does not answer")
                    : (ApiException) new ApiException(
                                    e.code(),
                                    e.reason(),
                                    "in the member " + name + ": " + e.getMessage(),
                                    e.retryAfter(),
                                    e.causes())
                            .initCause(e);
        } finally {
            link.leave(since);
            // Any other failure is the object's own, and says nothing about when the member went away.
            if (link.connection.trouble().isEmpty()) {
                waiters.remove(key);
            }
        }
    }

    private static RuntimeException unavailable(String name, String why) {
        return new Refusal.Thrown(Refusal.Reason.MEMBER_UNAVAILABLE, "the member " + name + " is unavailable: " + why);
    }
}
