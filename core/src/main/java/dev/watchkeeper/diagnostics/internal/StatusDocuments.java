package dev.watchkeeper.diagnostics.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.WriteRecord;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.leader.internal.Standing;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The JSON that the status page and {@code watchkeeper explain} show. It holds names and paths, and never values. */
final class StatusDocuments {
    private static final int SECONDS_PLOTTED = 120;
    private static final int PAGE = 50;
    private static final int MOST_STORIES = 20;
    private static final int MOST_CHILDREN = 200;

    private record Report(ControllerView<?> controller, ReconcileRecord record) {}

    private record Failure(ControllerView<?> controller, Trouble object) {
        Key key() {
            String[] parts = object.subject().split("/", 2);
            return parts.length == 2 ? new Key(parts[0], parts[1]) : new Key("", parts[0]);
        }
    }

    private final Diagnostics diagnostics;

    StatusDocuments(Diagnostics diagnostics) {
        this.diagnostics = diagnostics;
    }

    /**
     * {@code object} narrows the lists of failing objects and reconciles, and {@code page} counts the former from 1.
     */
    JsonNode status(String object, int page) {
        ObjectNode status =
                Json.object().putPOJO("findings", diagnostics.findings()).putPOJO("problems", diagnostics.problems());
        Optional<Standing> standing = diagnostics.standing();
        status.put(
                        "sampledSecondsAgo",
                        diagnostics.sinceSample().orElse(Duration.ZERO).toSeconds())
                .put(
                        "election",
                        standing.map(it -> "In " + it.election() + ", this process " + it.describe() + ".")
                                .orElse(""));
        ArrayNode controllers = status.putArray("controllers");
        diagnostics.activities().forEach(activity -> controller(activity, standing, controllers.addObject()));
        ArrayNode informers = status.putArray("informers");
        ArrayNode members = status.putArray("members");
        for (ClusterHealth cluster : diagnostics.clusters()) {
            List<InformerStatus> statuses = cluster.informers();
            statuses.forEach(informer -> informer(informer, informers.addObject()));
            if (cluster.isMember()) {
                members.addObject()
                        .put("name", cluster.services.member())
                        .put(
                                "objects",
                                statuses.stream()
                                        .mapToInt(InformerStatus::objects)
                                        .sum())
                        .put(
                                "problem",
                                statuses.stream()
                                        .filter(each -> !each.ready())
                                        .map(InformerStatus::problem)
                                        .findFirst()
                                        .orElse(""));
            }
        }
        Predicate<Key> wanted = search(object);
        failing(wanted, page, status.putObject("failing"));
        List<Report> reports = diagnostics.activities().stream()
                .flatMap(activity ->
                        activity.reports(wanted).stream().map(record -> new Report(activity.controller, record)))
                .sorted(Comparator.comparing((Report report) -> report.record().started())
                        .reversed())
                .toList();
        ArrayNode reconciles = status.put("reconcilesKept", reports.size()).putArray("reconciles");
        reports.stream()
                .limit(PAGE)
                .forEach(report -> reconcile(
                        report.record(),
                        reconciles
                                .addObject()
                                .put("controller", report.controller().name())));
        ArrayNode named = status.putArray("named");
        if (!object.isEmpty()) {
            diagnostics
                    .activities()
                    .forEach(activity -> keys(activity, key -> isNamed(key, object))
                            .limit(MOST_STORIES)
                            .forEach(key -> named.addObject()
                                    .put("controller", activity.controller.name())
                                    .put("object", key.toString())));
        }
        return status;
    }

    /** A whole name finds that object alone. Anything else is a part of a key. */
    private Predicate<Key> search(String text) {
        Predicate<Key> exact = key -> isNamed(key, text);
        return !text.isEmpty()
                        && diagnostics.activities().stream()
                                .anyMatch(activity ->
                                        keys(activity, exact).findAny().isPresent())
                ? exact
                : key -> key.toString().contains(text);
    }

    private static boolean isNamed(Key key, String text) {
        return text.endsWith(key.name())
                && (key.name().equals(text) || key.toString().equals(text));
    }

    /** Those that exist, and those that are gone and remembered. */
    private static Stream<Key> keys(Activity activity, Predicate<Key> wanted) {
        return Stream.concat(
                        activity.controller.keys(wanted).stream(),
                        activity.reports(wanted).stream().map(ReconcileRecord::key))
                .distinct()
                .sorted();
    }

    private void controller(Activity activity, Optional<Standing> standing, ObjectNode out) {
        ControllerView<?> controller = activity.controller;
        Optional<String> obstacle = controller.obstacle();
        Optional<String> trouble = diagnostics.sinceSample().isEmpty()
                ? Optional.of("not started")
                : obstacle.map(what -> "waiting for " + what)
                        .or(() -> controller.cacheProblem().map(what -> "cannot see " + what));
        Optional<Standing> idle = standing.filter(it -> it.held().isEmpty());
        int failing = failing(controller).size();
        String state = Stream.of(trouble, idle.map(it -> "not reconciling: it " + it.describe()))
                .flatMap(Optional::stream)
                .collect(Collectors.joining("; "));
        out.put("name", controller.name())
                .put("workers", controller.workerCount())
                .put("waiting", obstacle.orElse(""))
                .put("state", !state.isEmpty() ? state : failing > 0 ? "running; " + failing + " failing" : "running")
                .put(
                        "level",
                        trouble.isPresent()
                                        || idle.filter(it ->
                                                        it.lost() || it.others().isEmpty())
                                                .isPresent()
                                ? "bad"
                                : idle.isPresent() ? "idle" : failing > 0 ? "warn" : "good")
                .putPOJO("samples", activity.last(SECONDS_PLOTTED));
    }

    private static void informer(InformerStatus informer, ObjectNode out) {
        out.put("name", informer.name())
                .put("objects", informer.objects())
                .put("bytes", informer.bytes())
                .put("ready", informer.ready())
                .put("problem", informer.problem())
                .put("contact", informer.sinceContact().toSeconds())
                .put("gaps", informer.gaps())
                .put(
                        "backlog",
                        informer.handlers().stream()
                                .mapToInt(InformerStatus.HandlerStatus::backlog)
                                .sum());
    }

    private void failing(Predicate<Key> wanted, int page, ObjectNode out) {
        List<Failure> all = diagnostics.activities().stream()
                .flatMap(activity ->
                        failing(activity.controller).stream().map(object -> new Failure(activity.controller, object)))
                .toList();
        List<Failure> found = all.stream()
                .filter(failure -> wanted.test(failure.key()))
                .sorted(Comparator.comparing(
                                (Failure failure) -> failure.controller().name())
                        .thenComparing(failure -> failure.key()))
                .toList();
        int pages = Math.max(1, (found.size() + PAGE - 1) / PAGE);
        int shown = Math.max(1, Math.min(page, pages));
        ArrayNode objects = out.put("total", all.size())
                .put("found", found.size())
                .put("page", shown)
                .put("pages", pages)
                .putArray("objects");
        found.stream()
                .skip((shown - 1L) * PAGE)
                .limit(PAGE)
                .forEach(failure -> failure(
                        failure.object(),
                        objects.addObject()
                                .put("controller", failure.controller().name())
                                .put("object", failure.key().toString())
                                .put("next", failure.controller().next(failure.key()))));
    }

    private void failure(Trouble object, ObjectNode out) {
        out.put("error", object.cause())
                .put("stack", object.stack())
                .put("failures", object.failures())
                .put("lasting", Durations.text(diagnostics.clock.since(object.since())));
    }

    private static void reconcile(ReconcileRecord record, ObjectNode out) {
        out.put("object", record.key().toString())
                .put("id", record.id())
                .put("started", record.started().toString())
                .put("outcome", record.outcome().name())
                .put("error", record.error())
                .put("millis", record.took() / 1e6)
                .put("writes", record.writes())
                .putPOJO("warnings", record.warnings())
                .putPOJO(
                        "triggers",
                        record.triggers().stream().map(Trigger::toString).toList());
    }

    /**
     * Each story that fits.
     *
     * @param kind a kind, its plural or a controller's name
     * @param name with or without its namespace
     */
    JsonNode stories(String kind, String name) {
        ObjectNode answer = Json.object();
        ArrayNode stories = answer.putArray("stories");
        List<Activity> controllers = diagnostics.activities().stream()
                .filter(activity -> handles(activity.controller, kind))
                .toList();
        int found = 0;
        for (Activity activity : controllers) {
            for (Key key : keys(activity, each -> isNamed(each, name)).toList()) {
                if (found++ < MOST_STORIES) {
                    story(activity, key, stories.addObject());
                }
            }
        }
        return answer.put(
                "note",
                controllers.isEmpty()
                        ? "No controller here reconciles " + Text.line(kind, 100) + ". The kinds are: "
                                + diagnostics.activities().stream()
                                        .map(activity ->
                                                activity.controller.kind().name())
                                        .distinct()
                                        .collect(Collectors.joining(", "))
                                + "."
                        : found == 0
                                ? "This process neither caches nor remembers " + Text.line(kind + " " + name, 400) + "."
                                : found > MOST_STORIES
                                        ? "These are " + MOST_STORIES + " of " + found
                                                + " with that name; give the namespace."
                                        : "");
    }

    private static boolean handles(ControllerView<?> controller, String typed) {
        Kind<?> kind = controller.kind();
        return controller.name().equals(typed)
                || Stream.of(kind.name(), kind.plural())
                        .anyMatch(name ->
                                name.equalsIgnoreCase(typed) || (name + "." + kind.group()).equalsIgnoreCase(typed));
    }

    private void story(Activity activity, Key key, ObjectNode out) {
        ControllerView<?> controller = activity.controller;
        List<String> children = controller.children(key);
        out.put("controller", controller.name())
                .put("kind", controller.kind().name())
                .put("object", key.toString())
                .put("next", controller.next(key))
                .put("childCount", children.size())
                .putPOJO("children", children.stream().limit(MOST_CHILDREN).toList());
        controller
                .trouble(key)
                .filter(StatusDocuments::isFailing)
                .ifPresent(failure -> failure(failure, out.putObject("failure")));
        ArrayNode reconciles = out.put("mostKept", Histories.PER_OBJECT).putArray("reconciles");
        for (ReconcileRecord record : activity.reports(key::equals)) {
            reconcile(
                    record,
                    reconciles
                            .addObject()
                            .put(
                                    "time",
                                    "waited " + text(record.waited()) + " in the queue; ran " + text(record.took())
                                            + ": " + text(record.inApi()) + " in requests, "
                                            + text(record.took() - record.inApi()) + " in its own code")
                            .put("skippedWrites", record.skippedWrites())
                            .putPOJO(
                                    "sent",
                                    record.sent().stream()
                                            .map(WriteRecord::toString)
                                            .toList()));
        }
    }

    private static String text(long nanos) {
        return Durations.text(Duration.ofNanos(Math.max(0, nanos)));
    }

    private static List<Trouble> failing(ControllerView<?> controller) {
        return controller.troubles().stream().filter(StatusDocuments::isFailing).toList();
    }

    private static boolean isFailing(Trouble trouble) {
        return trouble.sort().isOfObject()
                && trouble.sort() != Trouble.Sort.WAITING
                && trouble.sort() != Trouble.Sort.PAUSED;
    }
}
