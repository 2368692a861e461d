package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.schema.Edit;
import dev.watchkeeper.testkit.internal.schema.Tracers;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Reads off one run which of many edits have reached a child, and which the server objects to. */
final class Landings {
    /** A value, and the names on its path without the positions in lists. */
    private record Entry(List<String> names, String value) {}

    /** What is under one path of the spec has been found under another of a child. */
    private record Passage(List<String> from, List<String> to) {}

    private Landings() {}

    /**
     * An edit has landed if its tracer shows. A boolean or a constant has none. It has landed if it stands where the
     * tracers beside it have gone.
     */
    static List<Edit> of(List<Edit> edits, Moment without, Moment with, SampleRun sample) {
        Set<Entry> usual = entries(without, sample);
        Set<Entry> found = entries(with, sample);
        Map<String, Edit> byTracer = byTracer(edits);
        usual.forEach(entry -> byTracer.keySet().removeAll(Tracers.in(entry.toString())));
        Set<Edit> landed = Collections.newSetFromMap(new IdentityHashMap<>());
        Set<Passage> passages = new HashSet<>();
        for (Entry entry : found) {
            Tracers.in(entry.toString()).stream()
                    .map(byTracer::get)
                    .filter(Objects::nonNull)
                    .forEach(edit -> {
                        landed.add(edit);
                        List<String> from = namesOf(edit.field());
                        List<String> to =
                                entry.names.subList(0, entry.names.lastIndexOf(from.get(from.size() - 1)) + 1);
                        int shared = sharedEnd(from, to);
                        if (shared > 0) {
                            passages.add(new Passage(
                                    from.subList(0, from.size() - shared), to.subList(0, to.size() - shared)));
                        }
                    });
        }
        return edits.stream()
                .filter(edit -> landed.contains(edit)
                        || (edit.isEmbedded()
                                && Tracers.in(Json.text(edit.value())).isEmpty()
                                && passages.stream()
                                        .flatMap(passage -> through(passage, edit).stream())
                                        .anyMatch(entry -> found.contains(entry)
                                                && !(edit.value().isBoolean() && usual.contains(entry)))))
                .toList();
    }

    private static Optional<Entry> through(Passage passage, Edit edit) {
        List<String> names = namesOf(edit.field());
        int length = passage.from.size();
        return names.size() > length && names.subList(0, length).equals(passage.from)
                ? Optional.of(new Entry(
                        Stream.concat(passage.to.stream(), names.stream().skip(length))
                                .toList(),
                        (edit.value().isArray() ? edit.value().path(0) : edit.value()).asString("")))
                : Optional.empty();
    }

    /** What the operator has sent counts too, as the server drops some fields and refuses some objects. */
    private static Set<Entry> entries(Moment moment, SampleRun sample) {
        Set<Entry> entries = new HashSet<>();
        BiConsumer<String, String> add = (path, value) -> {
            if (!Comparisons.isCopy(path, value)
                    && !path.matches("/metadata/(resourceVersion|managedFields/.*)|.*/nodePort")) {
                entries.add(new Entry(namesOf(path.replace('/', '.')), value));
            }
        };
        for (State.Thing thing : moment.state().things()) {
            add.accept("/metadata/name", thing.name());
            boolean owner = sample.isOwner(thing);
            thing.fields().forEach((path, value) -> {
                if (!owner || !Comparisons.isSpec(path)) {
                    add.accept(path, value);
                }
            });
        }
        moment.log().sent().forEach(body -> flatten("", body, add));
        return entries;
    }

    private static void flatten(String path, JsonNode node, BiConsumer<String, String> add) {
        if (node.isObject()) {
            node.forEachEntry((name, value) -> flatten(path + "/" + name, value, add));
        } else if (node.isArray()) {
            node.forEach(element -> flatten(path, element, add));
        } else {
            add.accept(path, node.asString(""));
        }
    }

    /** The edits whose tracers are in a text. */
    static List<Edit> quotedIn(String text, List<Edit> edits) {
        Set<String> tracers = Tracers.in(text);
        return edits.stream()
                .filter(edit -> !Collections.disjoint(tracers, Tracers.in(Json.text(edit.value()))))
                .toList();
    }

    /** The edits at the paths that the server names. Those are a child's, so only their ends are like the fields'. */
    static List<Edit> refusedBy(List<ApiException> refusals, List<Edit> edits) {
        Set<Edit> blamed = Collections.newSetFromMap(new IdentityHashMap<>());
        for (ApiException refusal : refusals) {
            if (refusal.causes().isEmpty()) {
                blamed.addAll(quotedIn(Text.of(refusal), edits));
            }
            for (StatusCause cause : refusal.causes()) {
                List<Edit> near = List.of();
                for (List<String> path = namesOf(cause.getField());
                        near.isEmpty() && path.size() > 1;
                        path = path.subList(0, path.size() - 1)) {
                    near = nearest(path, edits);
                }
                blamed.addAll(near);
            }
        }
        return edits.stream().filter(blamed::contains).toList();
    }

    private static List<Edit> nearest(List<String> path, List<Edit> edits) {
        Map<Integer, List<Edit>> byScore = edits.stream().collect(Collectors.groupingBy(edit -> {
            List<String> names = namesOf(edit.field());
            int unit = namesOf(edit.unit()).size();
            return IntStream.rangeClosed(2, names.size())
                    .map(end -> {
                        int shared = sharedEnd(names.subList(0, end), path);
                        return shared > 1 || end <= unit ? shared : 0;
                    })
                    .max()
                    .orElse(0);
        }));
        int best = Collections.max(byScore.keySet());
        return best == 0 ? List.of() : byScore.getOrDefault(best, List.of());
    }

    private static Map<String, Edit> byTracer(List<Edit> edits) {
        Map<String, Edit> byTracer = new HashMap<>();
        edits.forEach(edit -> Tracers.in(Json.text(edit.value())).forEach(tracer -> byTracer.put(tracer, edit)));
        return byTracer;
    }

    private static List<String> namesOf(String path) {
        return Arrays.stream(path.replaceAll("\\[[^]]*]", "").split("\\.", -1))
                .filter(name -> !name.isEmpty() && !Character.isDigit(name.charAt(0)))
                .toList();
    }

    private static int sharedEnd(List<String> one, List<String> other) {
        int shared = 0;
        while (shared < Math.min(one.size(), other.size())
                && one.get(one.size() - 1 - shared).equals(other.get(other.size() - 1 - shared))) {
            shared++;
        }
        return shared;
    }
}
