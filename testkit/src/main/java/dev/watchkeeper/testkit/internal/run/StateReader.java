package dev.watchkeeper.testkit.internal.run;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.testkit.internal.schema.ReadyStatus;
import dev.watchkeeper.transport.internal.json.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/** Turns what one run has made into a {@link State}. */
final class StateReader {
    private static final Pattern MADE_UP = Pattern.compile(
            "/metadata/(uid|resourceVersion|creationTimestamp|managedFields|annotations/(deployment|pv|volume[.\\w]*)\\.kubernetes\\.io)|.*/(healthCheckN|n)odePort|(?i:.*generation)|/spec/(nodeName|volumeName)");
    private static final Pattern TIME = Pattern.compile("\\d{4}-\\d\\d-\\d\\dT[\\d:.]+(Z|[+-][\\d:]+)?");
    private static final Pattern UID = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");
    private static final Pattern CLUSTER_IP = Pattern.compile("\\b10\\.96\\.\\d+\\.\\d+");

    private final Setup setup;
    private final CrashTest.Run run;
    private final Predicate<JsonNode> provided;

    /** Objects do not change, and a big one is read in every round. */
    private final IdentityHashMap<JsonNode, Map<String, String>> flattened = new IdentityHashMap<>();

    StateReader(Setup setup, CrashTest.Run run, Predicate<JsonNode> provided) {
        this.provided = provided;
        this.setup = setup;
        this.run = run;
    }

    /** With its times as they are, to tell whether anything has been written. */
    Map<String, String> exact(List<Mirror.Change> objects) throws Exception {
        Map<String, String> lines = new LinkedHashMap<>();
        things(objects, UnaryOperator.identity())
                .forEach(thing ->
                        thing.fields().forEach((path, value) -> lines.put(thing.title() + " " + path, value)));
        objects.stream()
                .map(Mirror.Change::last)
                .filter(object -> !setup.ignores(object.path("kind").asString(), Step.titleOf(object)))
                .forEach(object -> lines.put(Step.titleOf(object) + " /metadata/uid", ApiPath.uidOf(object)));
        return lines;
    }

    State read(List<Mirror.Change> objects, List<Mirror.Change> changes, Set<String> uncounted, List<Trouble> troubles)
            throws Exception {
        Map<String, String> uids = new HashMap<>();
        Map<String, String> generated = new HashMap<>();
        for (Mirror.Change change : changes) {
            uids.put(
                    ApiPath.uidOf(change.last()),
                    "<uid of a former " + change.last().path("kind").asString() + ">");
            if (change.last().path("metadata").has("generateName")) {
                generated.put(
                        ApiPath.keyOf(change.last()).name(),
                        change.last().at("/metadata/generateName").asString() + "*");
            }
        }
        objects.forEach(object -> uids.put(ApiPath.uidOf(object.last()), "<uid>"));
        Map<String, String> known = new HashMap<>();
        UnaryOperator<String> plain =
                text -> text.length() < 5 ? text : known.computeIfAbsent(text, unused -> plain(text, uids, generated));
        return new State(
                things(objects, plain),
                troubles,
                histories(
                        changes.stream()
                                .filter(change -> !uncounted.contains(ApiPath.uidOf(change.last())))
                                .toList(),
                        plain));
    }

    private String plain(String text, Map<String, String> uids, Map<String, String> generated) {
        String result = UID.matcher(text).replaceAll(found -> uids.getOrDefault(found.group(), found.group()));
        for (Map.Entry<String, String> name : generated.entrySet()) {
            result = result.replace(name.getKey(), name.getValue());
        }
        if (!setup.subject().isProcess()) {
            result = result.replace(run.directory().toString(), "<directory>")
                    .replace(run.namespace(), State.NAMESPACE)
                    .replace(run.namespace().replace('-', '_'), "<name_space>");
        }
        result = Workloads.REVISION.matcher(result).replaceAll("<revision>");
        return CLUSTER_IP.matcher(TIME.matcher(result).replaceAll(State.TIME)).replaceAll("<cluster ip>");
    }

    private List<State.Thing> things(List<Mirror.Change> objects, UnaryOperator<String> plain) throws Exception {
        List<State.Thing> things = new ArrayList<>();
        objects.forEach(object -> things.add(thing(object.last(), plain)));
        BiConsumer<String, Map.Entry<String, JsonNode>> outside = (kind, entry) -> {
            Map<String, String> fields = new TreeMap<>();
            flatten("", entry.getValue(), setup.ignored, fields);
            things.add(new State.Thing(
                    kind, plain.apply(entry.getKey()), plain(fields, plain), MissingNode.getInstance(), false));
        };
        try (Stream<Path> files = Files.walk(run.directory())) {
            for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
                outside.accept(
                        "file",
                        Map.entry(
                                run.directory().relativize(file).toString(),
                                StringNode.valueOf(
                                        Files.readString(file, ISO_8859_1).strip())));
            }
        }
        for (CrashTest.Observer observer : setup.observers) {
            JsonNode state = Json.treeOf(requireNonNull(observer.observe(run), "the observed state is null"));
            state.properties().forEach(entry -> outside.accept("outside", entry));
            if (!state.isObject()) {
                (state.isArray() ? state.valueStream() : Stream.of(state))
                        .forEach(each -> outside.accept(
                                "outside",
                                Map.entry(
                                        each.isString() ? each.asString() : Json.text(each),
                                        StringNode.valueOf("present"))));
            }
        }
        things.removeIf(thing ->
                (thing.provided() && thing.kind().equals("ReplicaSet")) || setup.ignores(thing.kind(), thing.title()));
        return things;
    }

    private State.Thing thing(JsonNode object, UnaryOperator<String> plain) {
        Key key = ApiPath.keyOf(object);
        return new State.Thing(
                object.path("kind").asString(),
                plain.apply(key.namespace().equals(run.namespace()) ? key.name() : key.toString()),
                plain(flattened.computeIfAbsent(object, this::fieldsOf), plain),
                object,
                provided.test(object));
    }

    private Map<String, String> plain(Map<String, String> fields, UnaryOperator<String> plain) {
        Map<String, String> result = new LinkedHashMap<>();
        fields.forEach((path, value) -> result.put(plain.apply(path), plain.apply(setup.masked(value))));
        return result;
    }

    private Map<String, String> fieldsOf(JsonNode object) {
        String kind = object.path("kind").asString();
        if (provided.test(object)) {
            return switch (kind) {
                case "Pod" -> Map.of("/ready", Boolean.toString(Workloads.isReady(object)));
                case "PersistentVolumeClaim" ->
                    Map.of(State.SIZE, object.at(State.SIZE).asString(""));
                default -> Map.of();
            };
        }
        ObjectNode content = ((ObjectNode) object).deepCopy().without(List.of("apiVersion", "kind"));
        if (Workloads.isKind(object, kind)
                && (ReadyStatus.KINDS.contains(kind) || kind.equals("PodDisruptionBudget"))) {
            content.remove("status");
        }
        if (kind.equals("Secret") && content.get("data") instanceof ObjectNode data) {
            data.properties()
                    .forEach(each -> each.setValue(StringNode.valueOf(new String(
                            Base64.getDecoder().decode(each.getValue().asString("")), ISO_8859_1))));
        }
        Map<String, String> fields = new TreeMap<>();
        flatten("", content, setup.ignored, fields);
        return fields;
    }

    /** Whether two states of an object differ in nothing that is compared. */
    static boolean areAlike(JsonNode one, JsonNode other, List<String> ignored) {
        Map<String, String> first = new HashMap<>();
        Map<String, String> second = new HashMap<>();
        flatten("", one, ignored, first);
        flatten("", other, ignored, second);
        return first.equals(second);
    }

    private static void flatten(String path, JsonNode node, List<String> ignored, Map<String, String> fields) {
        if (ignored.contains(path) || MADE_UP.matcher(path).matches()) {
            return;
        }
        if (node.isObject()) {
            node.forEachEntry((name, value) -> flatten(path + "/" + name, value, ignored, fields));
        } else if (node.isArray()) {
            // The order of these says only which came first.
            for (int i = 0; i < node.size(); i++) {
                String name = path.endsWith("/conditions")
                        ? node.get(i).path("type").asString("")
                        : path.endsWith("/finalizers") ? node.get(i).asString("") : "";
                if (!ignored.contains(path + "/" + i)) {
                    flatten(path + "/" + (name.isEmpty() ? i : name), node.get(i), ignored, fields);
                }
            }
        } else {
            fields.put(path, node.asString(""));
        }
    }

    private Map<String, State.History> histories(List<Mirror.Change> changes, UnaryOperator<String> plain) {
        Map<String, State.History> histories = new TreeMap<>();
        for (Mirror.Change change : changes) {
            State.Thing thing = thing(change.last(), plain);
            State.History old = histories.getOrDefault(thing.title(), new State.History(0, 0, 0, new HashMap<>()));
            boolean rolled = change.before() != null
                    && change.after() != null
                    && !change.before()
                            .at("/spec/template")
                            .equals(change.after().at("/spec/template"));
            thing.fields()
                    .forEach((path, value) -> old.values()
                            .computeIfAbsent(path, unused -> new LinkedHashSet<>())
                            .add(value));
            if (thing.provided() && thing.kind().equals("Pod")) {
                // How often a Pod restarts depends on which changes come together. Whether it does at all does not.
                histories.put(
                        thing.title(),
                        new State.History(0, 0, old.rolls() + (change.after() == null ? 1 : 0), old.values()));
            } else if (!(thing.provided() && thing.kind().equals("ReplicaSet"))
                    && !setup.ignores(thing.kind(), thing.title())) {
                histories.put(
                        thing.title(),
                        new State.History(
                                old.made() + (change.before() == null ? 1 : 0),
                                old.deleted() + (change.after() == null ? 1 : 0),
                                old.rolls() + (rolled ? 1 : 0),
                                old.values()));
            }
        }
        return histories;
    }
}
