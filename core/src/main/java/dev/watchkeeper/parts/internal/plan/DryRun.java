package dev.watchkeeper.parts.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.internal.MetadataReader;
import dev.watchkeeper.client.internal.state.Observed;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.client.internal.state.Trees;
import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.client.internal.write.Destination;
import dev.watchkeeper.client.internal.write.Write;
import dev.watchkeeper.client.internal.write.Writer;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.http.Call;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.http.Transport;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * What a plan's writes would have made of one cluster. Each write goes to the server as a dry run, and later reads see
 * its result. The server knows nothing of the writes before it, so what each would change is laid over the last.
 * Thread-safe.
 */
final class DryRun implements Destination {
    /** Beyond any real resourceVersion, so that a cache keeps a planned state whatever its watch brings. */
    private static final long FIRST_VERSION = 100_000_000_000_000_000L;

    private static final class Entry {
        final Lock lock = new ReentrantLock();

        /** The server's answers, of which a later one of the same sort replaces an earlier. */
        final Map<String, ObjectNode> answers = new LinkedHashMap<>();

        volatile @Nullable Effect effect;
    }

    private final Map<Target.Id, Entry> entries = new ConcurrentHashMap<>();
    private final Set<List<String>> unshown = ConcurrentHashMap.newKeySet();
    private final AtomicLong version = new AtomicLong(FIRST_VERSION);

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

    private Stream<Effect> effects() {
        return entries.values().stream().map(entry -> entry.effect).filter(Objects::nonNull);
    }

    void addTo(PlanReport report, String member) {
        effects().forEach(effect -> report.add(effect, member));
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
        return Observed.live(json, MetadataReader.of(RawObject.of(json, false)));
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
    public Writer writer(Writer server, Function<Target<?>, Observed> read, Supplier<String> name) {
        return write -> {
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
                return carryOut(write, before, entry, server);
            } finally {
                entry.lock.unlock();
            }
        };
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

    private Written carryOut(Write write, Effect before, Entry entry, Writer server) {
        boolean isOnServer = before.stored() != null && !before.replaced();
        if (write.verb() == Write.Verb.DELETE || write.subresource().equals("eviction")) {
            Written answer = isOnServer ? server.write(rebased(write, before)) : null;
            if (before.planned() == null || (answer != null && answer.code() == 404)) {
                return written(404, Json.object(), true);
            }
            entry.answers.clear();
            JsonNode options = write.body();
            boolean orphans = options.path("propagationPolicy").asString("").equals("Orphan")
                    || options.path("orphanDependents").asBoolean(false);
            entry.effect = new Effect(
                    before.target(), before.stored(), null, true, orphans, before.writer(), before.unchecked());
            return written(200, before.planned(), true);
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
        ObjectNode after =
                (isOnServer ? change(write, before, entry, standIn) : create(write, before, standIn)).deepCopy();
        after.withObject("/metadata").put("resourceVersion", Long.toString(version.incrementAndGet()));
        entry.effect = new Effect(
                before.target(),
                before.stored(),
                after,
                before.replaced(),
                before.orphans(),
                before.writer(),
                before.unchecked());
        return written(before.planned() == null ? 201 : 200, after, false);
    }

    private static ObjectNode change(Write write, Effect before, Entry entry, StandIn server) {
        ObjectNode stored = requireNonNull(before.stored());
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
            entry.answers.clear();
        }
        if (!write.yieldsObject()) {
            // Some subresources, such as a Pod's resize, answer with their object.
            answer = answer.path("kind")
                            .asString("")
                            .equals(write.target().kind().name())
                    ? answer
                    : StandIn.merged(stored, write);
        }
        String sort = write.verb() + " " + write.subresource()
                + (write.verb() == Write.Verb.PATCH ? entry.answers.size() : "");
        entry.answers.remove(sort);
        entry.answers.put(sort, answer);
        JsonNode state = stored;
        for (ObjectNode each : entry.answers.values()) {
            state = Trees.graft(state, stored, each);
        }
        return (ObjectNode) state;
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
        Observed result = observed(state);
        return new Written(code, result::json, result.metadata(), gone);
    }
}
