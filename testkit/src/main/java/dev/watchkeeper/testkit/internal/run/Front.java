package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The API server as one life of the operator sees it. Its watches come from the {@link Mirror} and can be held back,
 * and its writes can be disturbed. Thread-safe.
 */
public final class Front {
    /** Unwinds a reconcile without letting a {@code catch (Exception)} act for a process that has died. */
    public static final class Crashed extends Error {
        private static final long serialVersionUID = 1L;

        Crashed() {
            super("the operator has crashed", null, false, false);
        }
    }

    /** How a watch's reader waits. The condition is asked under the mirror's monitor. */
    public interface Waiting {
        void until(BooleanSupplier over) throws InterruptedException;
    }

    /** An Event's type, as JSON or as protobuf. */
    private static final Pattern WARNING = Pattern.compile("\"type\": ?\"Warning\"|\u0007Warning");

    final Mirror mirror;
    final Clock clock;
    private final RunObjects objects;
    private final Writes writes;
    private final List<MirroredWatch> watches = new CopyOnWriteArrayList<>();
    private final Set<String> read = ConcurrentHashMap.newKeySet();
    private volatile Predicate<String> held = plural -> false;
    private volatile boolean dead;
    private volatile Runnable onCrash = () -> {};

    Front(Mirror mirror, Clock clock, RunObjects objects, Writes writes) {
        this.mirror = mirror;
        this.clock = clock;
        this.objects = objects;
        this.writes = writes;
    }

    /** For a thread that no scheduler counts. */
    public Call send(Request request) {
        return send(request, mirror::await);
    }

    /** @throws ApiException if the server or a fault refuses it */
    Call send(Request request, Waiting waiting) {
        ApiPath path = ApiPath.of(request.path());
        if (path != null && request.method().equals("GET") && path.name().isEmpty()) {
            read.add(mirror.follow(path).kind());
            return path.isWatch() ? watch(request, path, waiting) : list(request, path);
        }
        if (dead) {
            throw new Crashed();
        }
        if (path == null || !path.isStoredBy(request)) {
            return mirror.send(request);
        }
        return path.plural().equals("events") ? event(request, path) : writes.send(request, path, this);
    }

    /** For what an operator writes about itself, such as its Lease. It is neither disturbed nor compared. */
    public Call sendAside(Request request) {
        return objects.sendAside(request);
    }

    /** Notes something that the operator has asked of a Pod. */
    public void noteCommand(String command) {
        writes.noteCommand(command);
    }

    private Call watch(Request request, ApiPath path, Waiting waiting) {
        Mirror.Feed feed = mirror.follow(path);
        synchronized (mirror) {
            mirror.awaitCurrent();
            var watch = new MirroredWatch(
                    mirror,
                    feed,
                    request,
                    path.selection().and(object -> objects.isVisible(feed, object)),
                    waiting,
                    () -> dead || held.test(path.plural()));
            watches.stream().filter(watch::replaces).findFirst().ifPresent(watches::remove);
            watches.add(watch);
            return watch;
        }
    }

    /** Always current, so that a watch can go on from it. */
    private Call list(Request request, ApiPath path) {
        Mirror.Feed feed = mirror.follow(path);
        var list = (ObjectNode) mirror.server()
                .tree(Request.get(request.path().replaceFirst("\\?.*", ""))
                        .accepting(request.accept())
                        .with("labelSelector", path.query().text("labelSelector"))
                        .with("fieldSelector", path.query().text("fieldSelector")));
        if (list.get("items") instanceof ArrayNode items) {
            items.removeIf(object -> !objects.isVisible(feed, object));
        }
        return new Answer(200, Json.bytes(list));
    }

    /** No Event is stored. A repeat is a patch of the name that is given here. */
    private Call event(Request request, ApiPath path) {
        String text = request.body() == null ? "" : new String(request.body().bytes(), ISO_8859_1);
        boolean warning = path.name().equals("warning") || WARNING.matcher(text).find();
        if (warning) {
            writes.noteWarning(text);
        }
        ObjectNode event = Json.object()
                .put("apiVersion", path.prefix().replaceFirst("^/apis?/", ""))
                .put("kind", "Event");
        event.putObject("metadata").put("name", warning ? "warning" : "normal").put("namespace", path.namespace());
        return new Answer(201, Json.bytes(event));
    }

    Set<String> watched() {
        return watches.stream().map(MirroredWatch::plural).collect(Collectors.toCollection(TreeSet::new));
    }

    /** Whether the operator has listed or watched a kind. */
    public boolean reads(String kind) {
        return read.contains(kind);
    }

    /** Whether an informer has yet to list again after its watch has expired. */
    public boolean awaitsRelist() {
        return watches.stream().anyMatch(MirroredWatch::isExpired);
    }

    /** What the server has refused in this step, and has not taken since. */
    public List<ApiException> refusals() {
        return writes.log().refusals();
    }

    List<String> lastWrites() {
        List<StepLog.Write> all = writes.log().writes();
        return all.stream()
                .skip(Math.max(0, all.size() - 4))
                .map(StepLog.Write::request)
                .distinct()
                .toList();
    }

    boolean isHolding() {
        return watches.stream().anyMatch(watch -> held.test(watch.plural()));
    }

    void hold(Predicate<String> plurals) {
        held = plurals;
    }

    /** With {@code missed}, what was held back is never delivered, and the informers list again. */
    void release(boolean missed) {
        watches.stream().filter(watch -> missed && held.test(watch.plural())).forEach(MirroredWatch::expire);
        held = plural -> false;
        mirror.signal();
    }

    public void onCrash(Runnable kill) {
        onCrash = kill;
    }

    public Crashed crash() {
        dead = true;
        onCrash.run();
        return new Crashed();
    }

    public boolean isDead() {
        return dead;
    }
}
