package dev.watchkeeper.parts.internal.page;

import static dev.watchkeeper.controller.internal.ControllerView.keyOf;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.client.internal.write.WriteRecord;
import dev.watchkeeper.controller.Trigger;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.parts.internal.findings.Activity;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.findings.Histories;
import dev.watchkeeper.parts.internal.findings.TroubleFindings;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The JSON about single objects: their state, their stories, and the answer to a retry. It holds names and paths, and
 * never values.
 */
final class ObjectDocuments {
    static final int MOST_STORIES = 20;
    private static final int MOST_CHILDREN = 200;
    private static final int MOST_CAUSES = 5;

    private final Findings findings;
    private final Replicas replicas;
    private final Lookups lookups;
    private final ChildStates childStates;

    ObjectDocuments(Findings findings, Replicas replicas, Lookups lookups) {
        this.lookups = lookups;
        childStates = new ChildStates(lookups);
        this.findings = findings;
        this.replicas = replicas;
    }

    /** An object that is not done, with its controller. */
    record Unfinished(ControllerView<?> controller, Trouble trouble) {
        static final Comparator<Unfinished> WORST_FIRST = Comparator.comparingInt((Unfinished each) ->
                        Trouble.STATES.indexOf(each.trouble.sort().state()))
                .thenComparing(each -> each.controller.name())
                .thenComparing(Unfinished::key);

        static List<Unfinished> of(Collection<Activity> activities) {
            return activities.stream()
                    .flatMap(activity -> ControllerFacts.of(activity.controller).notDone().stream()
                            .map(trouble -> new Unfinished(activity.controller, trouble)))
                    .toList();
        }

        Key key() {
            return keyOf(trouble);
        }
    }

    /**
     * For {@code doctor}: an example of each cause for which objects are not done, and below it the children at fault.
     */
    List<String> notDone() {
        Collection<List<Unfinished>> causes = Unfinished.of(findings.activities()).stream()
                .sorted(Unfinished.WORST_FIRST)
                .collect(Collectors.groupingBy(
                        each -> each.controller().name() + TroubleFindings.causeOf(each.trouble()),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values();
        List<String> lines = new ArrayList<>();
        Map<String, Integer> shown = new HashMap<>();
        int left = 0;
        for (List<Unfinished> group : causes) {
            Unfinished first = group.get(0);
            if (shown.merge(first.trouble().sort().state(), 1, Integer::sum) > MOST_CAUSES) {
                left++;
                continue;
            }
            lines.add(first.controller().name() + " " + first.key()
                    + (group.size() > 1 ? ", and " + (group.size() - 1) + " more" : "") + ". "
                    + state(first.controller(), first.trouble()).path("summary").asString() + ": "
                    + first.trouble().cause());
            // Objects that wait in the same words may have children that are stuck for different reasons.
            group.stream()
                    .limit(MOST_CAUSES)
                    .forEach(each -> childStates.of(children(each.controller(), each.key()), false).stream()
                            .limit(MOST_CAUSES)
                            .forEach(child -> lines.add("  " + child)));
        }
        if (left > 0) {
            lines.add("The status page has " + left + " more causes.");
        }
        return lines;
    }

    private static List<ControllerFacts.Child> children(ControllerView<?> controller, Key key) {
        return ControllerFacts.of(controller).children(key).stream()
                .limit(MOST_CHILDREN)
                .toList();
    }

    /** The one account of an object that is not done, for the page and {@code explain} alike. */
    ObjectNode state(ControllerView<?> controller, Trouble trouble) {
        String lasting = " for " + Durations.text(findings.clock.since(trouble.since()));
        String failures = trouble.failures() == 1 ? "once" : trouble.failures() + " times";
        String summary = switch (trouble.sort()) {
            case FAILING -> "Failing" + lasting + ", " + failures;
            case STALLED -> "Failing" + lasting + ", " + failures + ", and not retried";
            case HELD, CLEANUP_FAILING, CLEANUP_WAITING ->
                "Being deleted" + lasting
                        + heldBy(ControllerFacts.of(controller)
                                .deletion(keyOf(trouble))
                                .orElse(List.of()))
                        + (trouble.sort() == Trouble.Sort.HELD
                                ? ""
                                : trouble.stack().isEmpty() ? "; it waits" : "; the cleanup has failed " + failures);
            case PAUSED -> "Paused" + lasting;
            default -> "Waiting" + lasting;
        };
        return Json.object()
                .put("state", trouble.sort().state())
                .put("summary", summary)
                .put("cause", trouble.cause())
                .put("stack", trouble.stack());
    }

    private static String heldBy(List<String> finalizers) {
        return finalizers.isEmpty()
                ? ""
                : ", held by the finalizer " + Text.line(String.join(" and ", finalizers), 1000);
    }

    static ObjectNode reconcile(ReconcileRecord record) {
        return Json.object()
                .put("object", record.key().toString())
                .put("id", record.id())
                .put("started", record.started().toString())
                .put("outcome", record.outcome().name())
                .put("error", record.error())
                .put("waitsFor", record.waitsFor())
                .put("millis", record.took() / 1e6)
                .put("writes", record.writes())
                .putPOJO("warnings", record.warnings())
                .putPOJO(
                        "triggers",
                        record.triggers().stream().map(Trigger::toString).toList());
    }

    JsonNode stories(String kind, String name) {
        var search = new ObjectSearch(findings.activities(), lookups, kind, name);
        List<ObjectSearch.Match> found = search.named();
        ObjectNode answer = about(search, found, kind, name);
        ArrayNode stories = answer.putArray("stories");
        found.stream()
                .filter(this::isHere)
                .limit(MOST_STORIES)
                .forEach(match -> story(match.activity(), match.key(), stories.addObject()));
        return stories.size() < found.stream().filter(this::isHere).count()
                ? answer.put(
                        "note",
                        "These are " + MOST_STORIES + " of " + found.size() + " with that name; give the namespace.")
                : answer;
    }

    /** Ends the backoff of the objects with a name, or without one, of all that are not done. */
    JsonNode retry(String kind, String name) {
        var search = new ObjectSearch(findings.activities(), lookups, kind, name);
        List<ObjectSearch.Match> found = !name.isEmpty()
                ? search.named()
                : search.activities().stream()
                        .flatMap(activity -> activity.controller.troubles().stream()
                                .filter(trouble -> trouble.sort().isOfObject() && trouble.sort() != Trouble.Sort.PAUSED)
                                .map(trouble -> new ObjectSearch.Match(activity, keyOf(trouble))))
                        .toList();
        List<ObjectSearch.Match> here = found.stream().filter(this::isHere).toList();
        here.forEach(match -> match.activity().retry.accept(match.key()));
        return (name.isEmpty()
                        ? Json.object().putPOJO("elsewhere", replicas.others())
                        : about(search, found, kind, name))
                .put("retried", here.size());
    }

    private boolean isHere(ObjectSearch.Match match) {
        return replicas.holderOf(match.activity().controller, match.key()).isEmpty();
    }

    /** Who else holds what was found, or why nothing was. */
    private ObjectNode about(ObjectSearch search, List<ObjectSearch.Match> found, String kind, String name) {
        return Json.object()
                .put(
                        "note",
                        search.activities().isEmpty()
                                ? "No controller here reconciles " + Text.line(kind, 100) + ". The kinds are: "
                                        + findings.activities().stream()
                                                .map(activity -> activity.controller
                                                        .kind()
                                                        .name())
                                                .distinct()
                                                .collect(Collectors.joining(", "))
                                        + "."
                                : found.isEmpty()
                                        ? "This process neither caches nor remembers "
                                                + Text.line(kind + " " + name, 400) + (". " + search.doubt()).strip()
                                        : "")
                .putPOJO(
                        "elsewhere",
                        found.stream()
                                .filter(match -> !isHere(match))
                                .map(match -> replicas.holderOf(match.activity().controller, match.key()))
                                .distinct()
                                .limit(MOST_STORIES)
                                .toList());
    }

    private void story(Activity activity, Key key, ObjectNode out) {
        ControllerView<?> controller = activity.controller;
        ControllerFacts<?> facts = ControllerFacts.of(controller);
        List<String> children = Stream.concat(
                        facts.children(key).stream().map(ControllerFacts.Child::toString),
                        facts.uncachedChildren(key).stream().map(child -> child + " (not cached)"))
                .toList();
        out.put("controller", controller.name())
                .put("kind", controller.kind().name())
                .put("object", key.toString())
                .put("next", facts.next(key))
                .put("childCount", children.size())
                .putPOJO("children", children.stream().limit(MOST_CHILDREN).toList())
                .putPOJO("childStates", childStates.of(children(controller, key), true))
                .putPOJO(
                        "references",
                        facts.references(key).stream().limit(MOST_CHILDREN).toList());
        facts.trouble(key).ifPresent(trouble -> out.set("trouble", state(controller, trouble)));
        ArrayNode reconciles = out.put("mostKept", Histories.PER_OBJECT).putArray("reconciles");
        for (ReconcileRecord record : activity.reports(key::equals)) {
            reconciles.add(reconcile(record)
                    .put(
                            "time",
                            "waited " + text(record.waited()) + " in the queue; ran " + text(record.took()) + ": "
                                    + text(record.inApi()) + " in requests, " + text(record.took() - record.inApi())
                                    + " in its own code")
                    .put("skippedWrites", record.skippedWrites())
                    .putPOJO(
                            "sent",
                            record.sent().stream().map(WriteRecord::toString).toList())
                    .putPOJO("deletions", record.deletions()));
        }
    }

    private static String text(long nanos) {
        return Durations.text(Duration.ofNanos(Math.max(0, nanos)));
    }
}
