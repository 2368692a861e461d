package dev.watchkeeper.parts.internal.page;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.internal.ControllerView;
import dev.watchkeeper.controller.internal.reconcile.ReconcileRecord;
import dev.watchkeeper.diagnostics.internal.ClusterHealth;
import dev.watchkeeper.informer.internal.delivery.InformerStatus;
import dev.watchkeeper.leader.internal.Standing;
import dev.watchkeeper.parts.internal.findings.Activity;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.member.MemberLinks;
import dev.watchkeeper.parts.internal.page.ObjectDocuments.Unfinished;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The JSON of the status page's overview. It holds names and paths, and never values. */
final class StatusDocuments {
    private static final int SECONDS_PLOTTED = 120;
    private static final int PAGE = 50;
    private static final int EXAMPLES = 3;

    private record Report(ControllerView<?> controller, ReconcileRecord record) {}

    private final Findings findings;
    private final Replicas replicas;
    private final Lookups lookups;

    StatusDocuments(Findings findings, Replicas replicas, Lookups lookups) {
        this.lookups = lookups;
        this.findings = findings;
        this.replicas = replicas;
    }

    /** {@code object} narrows the lists of objects and reconciles, and {@code page} counts the former from 1. */
    JsonNode status(String object, int page) {
        ObjectNode status = Json.object()
                .putPOJO("findings", findings.all())
                .putPOJO("problems", findings.health.problems())
                .put(
                        "sampledSecondsAgo",
                        findings.sinceSample().orElse(Duration.ZERO).toSeconds())
                .put("election", replicas.self())
                .putPOJO("elsewhere", replicas.others());
        Optional<Standing> standing = findings.health.standing();
        ArrayNode controllers = status.putArray("controllers");
        findings.activities().forEach(activity -> controller(activity, standing, controllers.addObject()));
        ArrayNode informers = status.putArray("informers");
        ArrayNode members = status.putArray("members");
        Map<String, List<Trouble>> absences = links().flatMap(links -> links.troubles().stream())
                .collect(Collectors.groupingBy(Trouble::subject, TreeMap::new, Collectors.toList()));
        for (ClusterHealth cluster : findings.health.clusters()) {
            List<InformerStatus> statuses = cluster.informers();
            statuses.forEach(informer -> informer(informer, informers.addObject()));
            if (cluster.isMember()) {
                members.add(member(
                        cluster.services.member(),
                        statuses,
                        requireNonNullElse(absences.remove(cluster.services.member()), List.of())));
            }
        }
        absences.forEach((name, unusable) -> members.add(member(name, List.of(), unusable)));
        var search = new ObjectSearch(findings.activities(), lookups, "", object);
        Predicate<Key> wanted = search.filter();
        unfinished(search, wanted, page, status.putObject("failing"));
        List<Report> reports = search.activities().stream()
                .flatMap(activity ->
                        activity.reports(wanted).stream().map(record -> new Report(activity.controller, record)))
                .sorted(Comparator.comparing((Report report) -> report.record().started())
                        .reversed())
                .toList();
        ArrayNode reconciles = status.put("reconcilesKept", reports.size()).putArray("reconciles");
        reports.stream()
                .limit(PAGE)
                .forEach(report -> reconciles.add(ObjectDocuments.reconcile(report.record())
                        .put("controller", report.controller().name())));
        ArrayNode named = status.putArray("named");
        search.named().stream()
                .limit(ObjectDocuments.MOST_STORIES)
                .forEach(match -> named.addObject()
                        .put("controller", match.activity().controller.name())
                        .put("object", match.key().toString())
                        .put("elsewhere", replicas.holderOf(match.activity().controller, match.key())));
        return status.put("doubt", search.doubt());
    }

    private Stream<MemberLinks<?>> links() {
        return findings.activities().stream()
                .flatMap(activity -> ControllerFacts.of(activity.controller).members().stream());
    }

    private ObjectNode member(String name, List<InformerStatus> informers, List<Trouble> absences) {
        Optional<InformerStatus> blind =
                informers.stream().filter(each -> !each.ready()).findFirst();
        List<Key> waiting =
                links().flatMap(links -> links.waitingFor(name)).distinct().toList();
        Duration lasting = Stream.concat(
                        absences.stream().map(absence -> findings.clock.since(absence.since())),
                        blind.stream().map(InformerStatus::sinceContact))
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
        return Json.object()
                .put("name", name)
                .put(
                        "objects",
                        informers.stream().mapToInt(InformerStatus::objects).sum())
                .put("watched", !informers.isEmpty())
                .put(
                        "problem",
                        absences.stream()
                                .findFirst()
                                .or(() -> blind.flatMap(InformerStatus::trouble))
                                .map(Trouble::cause)
                                .orElse(""))
                .put("lasting", Durations.text(lasting))
                .put("waitingCount", waiting.size())
                .putPOJO(
                        "waiting",
                        waiting.stream().limit(EXAMPLES).map(Key::toString).toList());
    }

    private void controller(Activity activity, Optional<Standing> standing, ObjectNode out) {
        ControllerView<?> controller = activity.controller;
        ControllerFacts<?> facts = ControllerFacts.of(controller);
        Optional<String> obstacle = facts.obstacle();
        boolean dormant = facts.isDormant();
        Optional<String> trouble = findings.sinceSample().isEmpty()
                ? Optional.of("not started")
                : dormant
                        ? Optional.of("waiting for the optional kind "
                                + controller.kind().name())
                        : obstacle.map(what -> "waiting for " + what)
                                .or(() -> facts.cacheTrouble().map(what -> "cannot see " + what.line()));
        Optional<Standing> idle = standing.filter(it -> it.held().isEmpty());
        long failing = controller.count("failing") + controller.count("stalled");
        String state = Stream.of(trouble, idle.map(it -> "not reconciling: it " + Replicas.describe(it)))
                .flatMap(Optional::stream)
                .collect(Collectors.joining("; "));
        boolean bad = (trouble.isPresent() && !dormant)
                || idle.filter(it -> it.lost() || it.others().isEmpty()).isPresent();
        out.put("name", controller.name())
                .put("workers", controller.workerCount())
                .put("waiting", obstacle.orElse(""))
                .put("state", !state.isEmpty() ? state : failing > 0 ? "running; " + failing + " failing" : "running")
                .put(
                        "level",
                        bad ? "bad" : idle.isPresent() ? "idle" : dormant ? "soft" : failing > 0 ? "warn" : "good")
                .putPOJO("samples", activity.last(SECONDS_PLOTTED));
    }

    private static void informer(InformerStatus informer, ObjectNode out) {
        out.put("name", informer.name())
                .put("objects", informer.objects())
                .put("bytes", informer.bytes())
                .put("ready", informer.ready())
                .put("problem", informer.trouble().map(Trouble::cause).orElse(null))
                .put("contact", informer.sinceContact().toSeconds())
                .put("gaps", informer.gaps())
                .put("backlog", informer.backlogs().sum());
    }

    private void unfinished(ObjectSearch search, Predicate<Key> wanted, int page, ObjectNode out) {
        List<Unfinished> all = Unfinished.of(findings.activities());
        ObjectNode states = out.putObject("states");
        Trouble.STATES.forEach(state -> states.put(
                state,
                all.stream()
                        .filter(each -> each.trouble().sort().state().equals(state))
                        .count()));
        List<Unfinished> found = all.stream()
                .filter(each -> wanted.test(each.key())
                        && search.activities().stream()
                                .anyMatch(activity -> activity.controller.equals(each.controller())))
                .sorted(Unfinished.WORST_FIRST)
                .toList();
        int pages = Math.max(1, (found.size() + PAGE - 1) / PAGE);
        int shown = Math.max(1, Math.min(page, pages));
        ArrayNode objects = out.put(
                        "total",
                        states.valueStream().mapToLong(JsonNode::asLong).sum())
                .put("found", found.size())
                .put("page", shown)
                .put("pages", pages)
                .putArray("objects");
        var accounts = new ObjectDocuments(findings, replicas, lookups);
        found.stream()
                .skip((shown - 1L) * PAGE)
                .limit(PAGE)
                .forEach(each -> objects.add(accounts.state(each.controller(), each.trouble())
                        .put("controller", each.controller().name())
                        .put("object", each.key().toString())
                        .put("next", ControllerFacts.of(each.controller()).next(each.key()))));
    }
}
