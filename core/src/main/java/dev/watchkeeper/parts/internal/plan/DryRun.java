package dev.watchkeeper.parts.internal.plan;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.client.internal.SecretReads;
import dev.watchkeeper.client.internal.state.ManagedFields;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.client.internal.write.Destination;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.client.internal.write.Writer;
import dev.watchkeeper.parts.internal.status.Misfit;
import dev.watchkeeper.runtime.internal.SecretValues;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What a plan's writes would have made of one cluster. Each write goes to the server as a dry run, and later reads see
 * its result. The server knows nothing of the writes before it, so an {@link Overlay} combines them. Thread-safe.
 */
final class DryRun implements Destination {
    /** Beyond any real resourceVersion, so that a cache keeps a planned state whatever its watch brings. */
    private static final long FIRST_VERSION = 100_000_000_000_000_000L;

    /** Any other subresource may ignore the request for a dry run, as a proxy does. */
    private static final Set<String> WITH_DRY_RUN = Set.of(
            "",
            "status",
            "scale",
            "resize",
            "ephemeralcontainers",
            "approval",
            "finalize",
            "eviction",
            "binding",
            "token");

    /** The finalizers of Kubernetes itself only make a deletion wait. */
    private static final Pattern BUILT_IN_FINALIZER = Pattern.compile("[^/]*|(.*\\.)?(kubernetes|k8s)\\.io/.*");

    /** A release would get these too. Any other refusal may be due to the plan's credentials, or to the moment. */
    private static final Set<Integer> ORDINARY_ANSWERS = Set.of(400, 404, 409, 422);

    private static final class Entry {
        final Lock lock = new ReentrantLock();

        /** The answer to each field manager's last apply, by subresource. Its next apply replaces those fields. */
        final Map<List<String>, JsonNode> applied = new HashMap<>();

        @Nullable
        TakenOver takenOver;

        volatile @Nullable Effect effect;
    }

    private final Map<Target.Id, Entry> entries = new ConcurrentHashMap<>();
    private final Set<List<String>> unshown = ConcurrentHashMap.newKeySet();

    /** The causes, by writer and write. A reconciler may have caught them. */
    private final Map<List<String>, String> refused = new ConcurrentHashMap<>();

    private final Queue<PlannedChange> changes = new ConcurrentLinkedQueue<>();
    private final AtomicLong version = new AtomicLong(FIRST_VERSION);
    private final SecretValues secrets;

    DryRun(SecretValues secrets) {
        this.secrets = secrets;
    }

    @Override
    public boolean isDryRun() {
        return true;
    }

    /** The last line of defence of a plan. */
    @Override
    public Transport guarding(Transport wire) {
        return new Transport() {
            @Override
            public Call send(Request request) {
                if (!request.method().equals("GET") && !request.path().contains("dryRun=All")) {
                    throw new IllegalStateException("a plan may not " + request);
                }
                return wire.send(request);
            }

            @Override
            public void close() {
                wire.close();
            }
        };
    }

    @Override
    public JsonCodec observing(JsonCodec classes) {
        return SecretReads.noting(classes, () -> Set.of(secrets));
    }

    private Stream<Effect> effects() {
        return entries.values().stream().map(entry -> entry.effect).filter(Objects::nonNull);
    }

    /** The oldest change that has not been asked for yet; null if there is none. */
    @Nullable
    PlannedChange nextChange() {
        return changes.poll();
    }

    void addTo(PlanReport report, String member) {
        effects().forEach(effect -> report.add(effect, member));
        refused.forEach((write, cause) -> {
            if (!report.hasFailed(write.get(0))) {
                report.notPlanned(write.get(0), "the server has refused a write: " + cause);
            }
        });
        unshown.forEach(
                write -> report.notPlanned(write.get(0), "a dry run does not show the effect of " + write.get(1)));
    }

    @Override
    public @Nullable Observed find(Target.Id id) {
        Entry entry = entries.get(id);
        Effect effect = entry == null ? null : entry.effect;
        return effect == null ? null : observed(effect.planned());
    }

    private static Observed observed(@Nullable ObjectNode state) {
        if (state == null) {
            return Observed.absent(true);
        }
        byte[] json = Json.bytes(state);
        return Observed.live(json);
    }

    @Override
    public Stream<Observed> all(Kind<?> kind) {
        return effects()
                .filter(effect -> effect.planned() != null
                        && effect.target()
                                .id()
                                .equals(Target.Id.of(kind, effect.target().key())))
                .map(effect -> observed(effect.planned()));
    }

    /** {@code server} sends dry runs. */
    @Override
    public Writer writer(
            Writer server, String fieldManager, Function<Target<?>, Observed> read, Supplier<String> name) {
        Writer planning = planning(server, fieldManager, read, name);
        return write -> {
            List<String> what =
                    List.of(name.get(), write.verb() + " " + write.target(), write.subresource(), write.digest());
            try {
                refused.remove(what);
                return planning.write(write);
            } catch (ApiException e) {
                if (!ORDINARY_ANSWERS.contains(e.code()) && Misfit.in(e).isEmpty()) {
                    refused.put(what, Text.of(e));
                }
                throw e;
            }
        };
    }

    private Writer planning(
            Writer server, String fieldManager, Function<Target<?>, Observed> read, Supplier<String> name) {
        return write -> {
            if (!WITH_DRY_RUN.contains(write.subresource())) {
                unshown.add(List.of(name.get(), "the " + write.subresource() + " of " + write.target()));
                return written(200, Json.object(), false);
            }
            if (!write.target().resource().listable()) {
                return server.write(write);
            }
            if (write.target().key().name().isEmpty()) {
                return createNameless(write, server, name.get());
            }
            Entry entry = entries.computeIfAbsent(write.target().id(), unused -> new Entry());
            entry.lock.lock();
            try {
                Effect before = entry.effect;
                if (before == null) {
                    ObjectNode stored = stored(write, read);
                    before = new Effect(
                            write.target(), stored, stored, false, false, name.get(), new ConcurrentSkipListSet<>());
                }
                Written result = carryOut(write, fieldManager, before, entry, server);
                noteChange(
                        write.target(),
                        before.planned(),
                        requireNonNullElse(entry.effect, before).planned(),
                        name.get());
                return result;
            } finally {
                entry.lock.unlock();
            }
        };
    }

    private void noteChange(Target<?> target, @Nullable ObjectNode before, @Nullable ObjectNode after, String writer) {
        if (target.kind().name().equals("Secret")) {
            Stream.of(before, after).filter(Objects::nonNull).forEach(secrets::add);
        }
        if (!Objects.equals(
                before == null ? null : Trees.comparable(before), after == null ? null : Trees.comparable(after))) {
            changes.add(new PlannedChange(target, before, after, writer));
        }
        if (before != null && after == null) {
            before.at("/metadata/finalizers")
                    .valueStream()
                    .map(JsonNode::asString)
                    .filter(BUILT_IN_FINALIZER.asMatchPredicate().negate())
                    .forEach(finalizer -> unshown.add(List.of(writer, "the finalizer " + finalizer + " of " + target)));
        }
    }

    @Override
    public Writer trying(Writer server) {
        return write -> {
            try {
                return server.write(write);
            } catch (ApiException e) {
                if (!write.subresource().isEmpty()
                        || (write.verb() != Write.Verb.CREATE && write.verb() != Write.Verb.APPLY)) {
                    throw e;
                }
                return written(201, new StandIn(server, this::effects, why -> {}).despite(e, write), false);
            }
        };
    }

    /** For {@code generateName}. The name in the plan is an example. */
    private Written createNameless(Write write, Writer server, String writer) {
        Set<String> unchecked = new ConcurrentSkipListSet<>();
        ObjectNode made = new StandIn(server, this::effects, unchecked::add).create(write, false);
        made.withObject("/metadata").put("resourceVersion", Long.toString(version.incrementAndGet()));
        Written answer = written(201, made, false);
        var target = new Target<>(
                write.target().kind(),
                write.target().resource(),
                answer.metadata().key());
        entries.computeIfAbsent(target.id(), unused -> new Entry()).effect =
                new Effect(target, null, made, false, false, writer, unchecked);
        noteChange(target, null, made, writer);
        return answer;
    }

    private static @Nullable ObjectNode stored(Write write, Function<Target<?>, Observed> read) {
        Observed state = write.observed();
        if (state == null
                && (write.verb() != Write.Verb.CREATE || !write.subresource().isEmpty())) {
            state = read.apply(write.target());
        }
        return state != null && state.exists() ? (ObjectNode) state.tree() : null;
    }

    private Written carryOut(Write write, String fieldManager, Effect before, Entry entry, Writer server) {
        boolean isOnServer = before.isOnServer();
        if (write.verb() == Write.Verb.DELETE || write.subresource().equals("eviction")) {
            return delete(write, before, entry, server);
        }
        if (!write.yieldsObject() && write.verb() == Write.Verb.CREATE) {
            if (!write.subresource().equals("token")) {
                unshown.add(List.of(before.writer(), "the " + write.subresource() + " of " + write.target()));
            }
            return isOnServer ? server.write(rebased(write, before)) : written(201, Json.object(), false);
        }
        if (before.planned() != null && write.verb() == Write.Verb.CREATE) {
            throw new ApiException(409, "AlreadyExists", write.target() + " already exists", Duration.ZERO);
        }
        var standIn = new StandIn(server, this::effects, before.unchecked()::add);
        ObjectNode answer = isOnServer ? change(write, before, entry, standIn) : create(write, before, standIn);
        if (write.verb() == Write.Verb.PATCH
                && write.body().at("/metadata/managedFields").isArray()) {
            entry.takenOver = new TakenOver(new ManagedFields(write.body().at("/metadata/managedFields")));
        } else if (write.verb() == Write.Verb.APPLY && entry.takenOver != null && isOnServer) {
            answer = entry.takenOver.correct(answer, write, fieldManager, requireNonNull(before.stored()), standIn);
        }
        JsonNode base = isOnServer ? requireNonNull(before.stored()) : Json.object();
        if (write.verb() == Write.Verb.APPLY) {
            base = requireNonNullElse(entry.applied.put(List.of(fieldManager, write.subresource()), answer), base);
        }
        ObjectNode after = (entry.effect == null || before.planned() == null
                        ? answer
                        : Overlay.of(before.planned(), write, fieldManager, base, answer))
                .deepCopy();
        after.withObject("/metadata").put("resourceVersion", Long.toString(version.incrementAndGet()));
        entry.effect = before.leadingTo(after);
        return written(before.planned() == null ? 201 : 200, after, false);
    }

    private static Written delete(Write write, Effect before, Entry entry, Writer server) {
        Written answer = before.isOnServer() ? server.write(rebased(write, before)) : null;
        if (before.planned() == null || (answer != null && answer.code() == 404)) {
            return written(404, Json.object(), true);
        }
        entry.applied.clear();
        entry.takenOver = null;
        JsonNode options = write.body();
        boolean orphans = options.path("propagationPolicy").asString("").equals("Orphan")
                || options.path("orphanDependents").asBoolean(false);
        entry.effect = before.deleted(orphans);
        return written(200, before.planned(), true);
    }

    private static ObjectNode change(Write write, Effect before, Entry entry, StandIn server) {
        ObjectNode stored = requireNonNull(before.stored());
        if (entry.effect != null && write.body().isArray()) {
            // A JSON patch counts positions in the planned state.
            return server.reach(StandIn.merged(requireNonNull(before.planned()), write), write, stored);
        }
        ObjectNode answer;
        try {
            answer = server.change(entry.effect == null ? write : rebased(write, before), stored);
        } catch (ApiException e) {
            if (entry.effect == null || e.code() != 422) {
                throw e;
            }
            // It may be valid only after the writes before it, so the server judges their sum.
            ObjectNode sum = StandIn.merged(requireNonNull(before.planned()), write);
            answer = server.change(
                    rebased(
                            new Write(Write.Verb.UPDATE, write.target(), sum::deepCopy).on(write.subresource()),
                            before),
                    stored);
        }
        if (!write.yieldsObject()) {
            // Some subresources, such as a Pod's resize, answer with their object.
            answer = answer.path("kind")
                            .asString("")
                            .equals(write.target().kind().name())
                    ? answer
                    : StandIn.merged(stored, write);
        }
        return answer;
    }

    /** For an object that the server does not have, or has only the predecessor of. */
    private static ObjectNode create(Write write, Effect before, StandIn server) {
        boolean whole = write.verb() != Write.Verb.PATCH && write.subresource().isEmpty();
        if (before.planned() != null && !whole) {
            return StandIn.merged(before.planned(), write);
        }
        if (before.planned() == null && (!whole || write.verb() == Write.Verb.UPDATE)) {
            throw new ApiException(404, "NotFound", write.target() + " not found", Duration.ZERO);
        }
        var body = (ObjectNode) write.body();
        body.withObject("/metadata").remove(List.of("uid", "resourceVersion"));
        Write.Verb verb = write.verb() == Write.Verb.APPLY && !before.replaced() ? Write.Verb.APPLY : Write.Verb.CREATE;
        ObjectNode made = server.create(
                new Write(verb, write.target(), body::deepCopy), before.replaced() && before.stored() != null);
        if (before.planned() != null) {
            made.withObject("/metadata").set("uid", before.planned().at("/metadata/uid"));
        }
        return made;
    }

    /** The write with the preconditions of the stored object in place of the planned one's. */
    private static Write rebased(Write write, Effect before) {
        JsonNode metadata = requireNonNull(before.stored()).path("metadata");
        if (write.verb() == Write.Verb.DELETE) {
            return write.editing(
                    "", options -> options.withObject("/preconditions").remove("resourceVersion"));
        }
        Write free = write.basedOn(null)
                .only(
                        metadata.path("uid").asString(),
                        write.verb() == Write.Verb.UPDATE
                                ? metadata.path("resourceVersion").asString()
                                : "");
        return write.body().isObject()
                ? free.editing("", body -> body.withObject("/metadata").remove("resourceVersion"))
                : free;
    }

    private static Written written(int code, ObjectNode state, boolean gone) {
        return new Written(code, observed(state), gone);
    }
}
