package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** Makes scenarios from an operator's samples: its children disturbed, its owners deleted, and its fields edited. */
public final class Explorer {
    /** The ranks on the agenda. Edits take those from 1, by their depth and their order. */
    static final int FAULTS_OF_SAMPLE = 2;

    static final int FAULTS_OF_EDITS = 8;

    private final Judge judge;
    private final Goals goals;
    private final Agenda agenda;
    private final FaultSearch faults;
    private final Judge.Moment base;
    private final List<ObjectNode> owners;
    private final Step create;
    private final Step delete;
    private final Step fixtures;
    private final Judge.Moment empty;

    /** A step whose writes are those of an earlier one has nothing new to show under faults. */
    private final Set<List<String>> disturbed = new HashSet<>();

    private Explorer(Judge judge, Goals goals) {
        this.judge = judge;
        this.goals = goals;
        agenda = new Agenda(goals.budget, goals.seed);
        faults = new FaultSearch(judge);
        create = goals.create(goals.samples.get(0), goals.samples.get(0), "");
        base = judge.first(List.of(create));
        if (!base.result().restless.isEmpty() || base.result().broken != null) {
            judge.throwIfFailed("Nothing else was tried, as the sample itself fails.");
        }
        if (!base.state().isDone()) {
            throw new AssertionError(
                    "Nothing was tested, as the samples are never reconciled to the end. Give what they need to from(...) as well."
                            + Judge.troublesOf(base.state()));
        }
        owners = goals.samples.stream()
                .filter(sample -> base.result().reconciled.stream()
                        .anyMatch(kind -> kind.name().equals(sample.path("kind").asString())
                                && kind.apiVersion()
                                        .equals(sample.path("apiVersion").asString())))
                .toList();
        delete = Step.all(owners.stream().map(Step::delete).toList());
        fixtures = Step.all(goals.samples.stream()
                .filter(sample -> !owners.contains(sample))
                .map(sample -> Step.apply("create " + Step.titleOf(sample), sample))
                .toList());
        empty = judge.play(List.of(fixtures), Disturbance.NONE);
    }

    public static Exploration.Coverage run(Setup setup, Goals goals) {
        try (var judge = new Judge(setup)) {
            return new Explorer(judge, goals).explore();
        }
    }

    private Exploration.Coverage explore() {
        List<FieldSearch> fields = owners.stream()
                .map(owner -> new FieldSearch(this, judge, goals, agenda, owner, base))
                .toList();
        Set<String> known = fields.stream()
                .flatMap(search -> search.fields().stream())
                .collect(Collectors.toCollection(TreeSet::new));
        Stream.of(goals.fixed, goals.withoutEffect, goals.values.keySet())
                .flatMap(Set::stream)
                .filter(field -> known.stream().noneMatch(each -> Goals.isAmong(Set.of(field), each)))
                .findFirst()
                .ifPresent(field -> {
                    throw new IllegalArgumentException(
                            "there is no field " + field + "; the fields are " + Text.shorten(known.toString(), 1000));
                });
        agenda.add(0, "deletions", this::deleteOwners);
        base.state().things().stream()
                .filter(this::isChild)
                .forEach(child -> agenda.add(0, "children", () -> disturbChild(child)));
        addFaults(base, 0, FAULTS_OF_SAMPLE);
        fields.forEach(FieldSearch::plan);
        agenda.run(judge::failureCount);
        List<String> gaps = new ArrayList<>(
                fields.stream().flatMap(search -> search.gaps().stream()).toList());
        if (!agenda.left().isEmpty()) {
            gaps.add("the budget of " + Durations.text(goals.budget) + " did not allow "
                    + Agenda.describe(agenda.left()) + ", nor what follows from them");
        }
        if (judge.unrepeatable() > 0) {
            gaps.add(judge.unrepeatable() + " differences did not come again, and were dropped");
        }
        var coverage = new Exploration.Coverage(
                fields.stream().flatMap(search -> search.edited().stream()).toList(),
                agenda.done().getOrDefault("faults", 0),
                judge.trials.played(),
                gaps);
        judge.throwIfFailed(coverage + " The seed was " + goals.seed + ".");
        return coverage;
    }

    void addFaults(Judge.Moment run, int step, int rank) {
        if (run.isReached()
                && run.result().restless.isEmpty()
                && disturbed.add(Stream.concat(
                                run.result().writes.get(step).stream(),
                                Stream.of("" + run.steps().size() + step))
                        .toList())) {
            for (Disturbance fault : FaultSearch.faultsOf(run, step)) {
                int later = switch (fault.sort()) {
                    case CRASH_AFTER, MISS, DOWN -> 0;
                    case CRASH_BEFORE, DELAY, SKIP -> 1;
                    default -> 4;
                };
                addFault(run, fault, rank + later);
            }
        }
    }

    /** The faults that let the next step catch up with this one. */
    void addFaultsAcross(Judge.Moment run, int step, int rank) {
        if (!run.isReached()) {
            return;
        }
        boolean fresh = disturbed.add(Stream.concat(run.result().writes.get(step).stream(), Stream.of("across " + step))
                .toList());
        FaultSearch.faultsOf(run, step).stream()
                .filter(fault -> fault.lastStep() == step + 1 && (fresh || !fault.isOvertaken()))
                .forEach(fault -> addFault(run, fault, fault.isOvertaken() ? rank + 2 : rank));
    }

    private void addFault(Judge.Moment run, Disturbance fault, int rank) {
        agenda.add(rank, "faults", () -> faults.check(run, fault));
    }

    private void deleteOwners() {
        Judge.Moment deleted = judge.play(List.of(create, delete), Disturbance.NONE);
        if (deleted.isReached() && !leaks(deleted)) {
            addFaults(deleted, 1, FAULTS_OF_SAMPLE);
            addFaultsAcross(deleted, 0, FAULTS_OF_SAMPLE + 2);
            Step again = Step.all(owners.stream()
                    .map(owner -> Step.apply("create " + Step.titleOf(owner) + " again", owner))
                    .toList());
            Judge.Moment recreated = judge.play(List.of(create, delete, again), Disturbance.NONE);
            requireEnd(
                    "recreated",
                    base,
                    recreated,
                    "An owner that is deleted and made again does not end as the first did (- the first, + its successor).",
                    "something is remembered by name, in memory or outside. Key it by the UID.");
            // While nobody looks, an owner without a finalizer can be replaced whole.
            if (base.state().things().stream()
                    .noneMatch(thing ->
                            isOwner(thing) && thing.source().path("metadata").has("finalizers"))) {
                Judge.Moment replaced = judge.play(List.of(create, Step.all(List.of(delete, again))), Disturbance.NONE);
                requireEnd(
                        "recreated",
                        base,
                        replaced,
                        "An owner that is replaced at once does not end as the first did (- the first, + its successor).",
                        "the predecessor's deletion is acted on by name. Compare UIDs, or use a finalizer.");
                (recreated.isReached() ? FaultSearch.faultsOf(recreated, 1) : List.<Disturbance>of())
                        .stream()
                                .filter(fault ->
                                        fault.sort() == Disturbance.Sort.MISS || fault.sort() == Disturbance.Sort.DELAY)
                                .forEach(fault -> addFault(recreated, fault, FAULTS_OF_SAMPLE));
            }
        }
    }

    Step delete() {
        return delete;
    }

    /** Whether anything is left of the owners. */
    boolean isLeftOver(State state) {
        return !leftOver(empty.state(), state).isEmpty();
    }

    private List<Difference> leftOver(State before, State after) {
        return judge.endStates(before, after).stream()
                .filter(difference -> difference.found() != null)
                .toList();
    }

    boolean leaks(Judge.Moment deleted) {
        List<Difference> left = judge.confirmed("leak", empty, deleted, this::leftOver);
        if (!left.isEmpty()) {
            boolean hangs = deleted.state().things().stream().anyMatch(this::isOwner);
            judge.report(
                    Judge.signature("leak", left),
                    new Failure(
                            hangs ? "The owner is never let go." : "Deleting the owner leaves something behind.",
                            deleted.taken(),
                            Difference.describe(left) + Judge.troublesOf(deleted.state()),
                            hangs
                                    ? "its cleanup fails, or waits for something that has gone."
                                    : "it has no owner reference, and no cleanup removes it. If it is meant to stay, name its kind with ignoring(...).",
                            "endingLike(" + fixtures.code() + ")"));
        }
        return deleted.isReached() && isLeftOver(deleted.state());
    }

    /** Reports a moment that differs from the one which a single step reaches. Says whether it is the same. */
    boolean requireEnd(String subject, Judge.Moment expected, Judge.Moment found, String headline, String cause) {
        List<Difference> differences = judge.confirmed(subject, expected, found, judge::endsOfTwoWays);
        if (!differences.isEmpty()) {
            judge.report(
                    Judge.signature(subject, differences),
                    new Failure(
                            headline,
                            found.taken(),
                            Difference.describe(differences) + Judge.troublesOf(found.state()),
                            cause,
                            "endingLike(" + expected.steps().get(0).code() + ")"));
        }
        return found.isReached()
                && judge.endsOfTwoWays(expected.state(), found.state()).isEmpty();
    }

    private boolean isOwner(State.Thing thing) {
        return owners.stream().anyMatch(owner -> Step.titleOf(owner).equals(thing.title()));
    }

    /** A Job, or a Pod that runs once, is rightly not made again. */
    private boolean isChild(State.Thing thing) {
        return thing.source().isObject()
                && goals.samples.stream()
                        .noneMatch(sample -> Step.titleOf(sample).equals(thing.title()))
                && base.result()
                        .made
                        .contains(thing.source().at("/metadata/uid").asString())
                && judge.noise.plain(thing.title()).equals(thing.title())
                && !thing.name().endsWith("*")
                && !thing.kind().equals("Job")
                && thing.source().at("/spec/restartPolicy").asString("Always").equals("Always");
    }

    private void disturbChild(State.Thing child) {
        String[] name = child.name().split("/", 2);
        ObjectNode named = Step.nameOf(child.source());
        named.putObject("metadata")
                .put("name", name[name.length - 1])
                .put("namespace", name.length > 1 ? name[0] : null)
                .removeNulls();
        String cause =
                "the controller does not declare owns(" + child.kind() + ".class), or writes the child only once.";
        Judge.Moment deleted = judge.playQuietly(List.of(create, Step.delete(named)), Disturbance.NONE);
        if (!requireEnd("repair", base, deleted, "A deleted child is not repaired (- before, + after).", cause)) {
            return;
        }
        addFaults(deleted, 1, FAULTS_OF_EDITS + 4);
        List<String> paths = child.fields().keySet().stream()
                .filter(
                        path -> path.matches(
                                "/(data/[^/]+|spec/(template/spec/)?containers/0/image|spec/(selector|ports/0)/[^/]+|metadata/labels/(?!watchkeeper)[^/]+)"))
                .filter(path -> child.source().at(path).isString()
                        && !path.endsWith("protocol")
                        && !judge.noise.isGenerated(child.title(), path))
                .sorted(Comparator.comparing(path -> path.startsWith("/metadata")))
                .limit(3)
                .toList();
        boolean madeOnce = !base.result()
                        .applied
                        .contains(child.source().at("/metadata/uid").asString())
                || child.fields().keySet().stream()
                        .anyMatch(path -> path.startsWith("/data") && judge.noise.isGenerated(child.title(), path));
        for (String path : madeOnce ? List.<String>of() : paths) {
            Judge.Moment edited = judge.playQuietly(
                    List.of(
                            create,
                            Step.replace(
                                    "edit " + path + " of " + child.title(),
                                    named,
                                    path,
                                    child.kind().equals("Secret") ? "ZWRpdGVk" : "edited")),
                    Disturbance.NONE);
            if (edited.isReached()) {
                requireEnd("repair", base, edited, "An edited child is not repaired (- before, + after).", cause);
                return;
            }
        }
    }

    /** How two states differ, other than in what their user has written. */
    static List<Difference> effects(Judge judge, State one, State other, Trial.Result run) {
        return judge.endStates(one, other).stream()
                .filter(difference -> run.reconciled.stream()
                        .noneMatch(kind ->
                                difference.key().matches(Pattern.quote(kind.name()) + " \\S+ /(spec|data)(/.*)?")
                                        && other.things().stream()
                                                .anyMatch(thing -> thing.title().equals(difference.thing())
                                                        && !run.made.contains(thing.source()
                                                                .at("/metadata/uid")
                                                                .asString("")))))
                .toList();
    }
}
