package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import dev.watchkeeper.testkit.internal.schema.Edit;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Compares a spec that is reached by an edit with the same spec made fresh, undoes the edit, and deletes the owner. A
 * group of edits is split only where something differs.
 */
final class EditChecks {
    private static final Pattern KEEPS =
            Pattern.compile("(?i).*(delet|retain|reclaim|keep|preserve|orphan|prune|purge).*");

    private final Specs specs;
    private final SampleRun sample;
    private final Judge judge;
    private final Admission admission;
    private final Ledger ledger;
    private final Agenda agenda;
    private final FaultPlan faults;
    private final Predicate<Edit> isFixed;
    private final Set<JsonNode> done = new HashSet<>();
    private final Set<String> maintained = new HashSet<>();

    /** For each generated value, the fields whose edit made it anew. */
    private final Map<String, Set<String>> renewedBy = new HashMap<>();

    /** Counts the groups in which something has differed, and has been reported or excused. */
    private int explained;

    /** The runs of one group: {@code start} has the fields that are fixed, and {@code undone} has three steps. */
    private record Runs(List<Edit> group, Moment fresh, Moment start, Moment undone) {
        Moment edited() {
            return undone.at(1);
        }
    }

    EditChecks(
            Specs specs, Admission admission, Ledger ledger, Agenda agenda, FaultPlan faults, Predicate<Edit> isFixed) {
        this.specs = specs;
        this.admission = admission;
        this.ledger = ledger;
        this.agenda = agenda;
        this.faults = faults;
        this.isFixed = isFixed;
        sample = specs.sample;
        judge = specs.judge;
    }

    /** The children's fields that an edit has changed. */
    Set<String> maintained() {
        return maintained;
    }

    boolean hasChecked(List<Edit> group) {
        return done.contains(specs.with(group));
    }

    /** For a group that is taken. */
    void check(List<Edit> group) {
        Moment fresh = specs.fresh(group);
        Landings.of(group, sample.base, fresh, sample).forEach(edit -> ledger.effectKnown(edit.field()));
        Optional<Runs> runs = play(group, fresh);
        Optional<List<Edit>> suspects = suspects(group, fresh, runs);
        int before = explained;
        if (suspects.isPresent() && Groups.units(group) > 1) {
            Groups.split(group, suspects.get())
                    .forEach(part -> admission.admit(part).forEach(this::check));
        } else if (suspects.isPresent() && group.size() > 1) {
            // One field makes a shorter report than a whole type.
            int failed = judge.verdict.timesFailed();
            suspects.get().stream()
                    .limit(1)
                    .map(List::of)
                    .filter(admission::takes)
                    .forEach(this::check);
            List<Edit> rest = Groups.without(group, suspects.get());
            if (explained > before && judge.verdict.timesFailed() == failed) {
                // Its edit is refused, which says nothing of the others.
                suspects.get().forEach(edit -> ledger.notEditable(edit.field()));
                if (!rest.isEmpty()) {
                    admission.admit(rest).forEach(this::check);
                }
            }
        }
        if (explained == before) {
            explained += suspects.isPresent() ? 1 : 0;
            checkDeletion(group, fresh);
            runs.ifPresent(this::checkEdit);
        }
        group.forEach(ledger::checked);
        done.add(specs.with(group));
    }

    /** For a group that is not: going back must restore the state before. */
    void checkUndo(List<Edit> group) {
        Moment fresh = specs.fresh(group);
        if (judge.isFaulty(fresh) && group.size() > 1 && Groups.units(group) > 1) {
            Groups.halves(group).forEach(this::checkUndo);
            return;
        }
        judge.check(fresh);
        checkDeletion(group, fresh);
        play(group, fresh).filter(runs -> runs.undone.isReached()).ifPresent(runs -> {
            judge.check(runs.undone);
            if (!Comparisons.hasGrown(runs.start.state(), runs.edited().state())
                    && !specs.isRefused(runs.undone, List.of(), runs.edited())) {
                sample.requireEnd(
                        "undo",
                        runs.start,
                        runs.undone,
                        "Going back from a bad " + Specs.nameOf(group)
                                + " does not restore the state before (- before, + after).",
                        "the operator does not update what is unhealthy, or remembers the failure.");
            }
        });
    }

    /** Empty if all the fields are fixed. */
    private Optional<Runs> play(List<Edit> group, Moment fresh) {
        List<Edit> fixed = group.stream().filter(isFixed).toList();
        if (fixed.size() == group.size()) {
            return Optional.empty();
        }
        ObjectNode first = specs.with(fixed);
        Moment start = specs.made(first, fixed);
        // An apply leaves alone a spec that it lacks.
        ObjectNode back = first.deepCopy();
        specs.with(group).propertyNames().forEach(name -> back.putIfAbsent(name, Json.object()));
        List<Step> steps = List.of(
                specs.create(first, fixed),
                Step.apply(Specs.titleOf(Groups.without(group, fixed)), specs.with(group)),
                Step.apply("go back to the first spec", back));
        return Optional.of(new Runs(group, fresh, start, judge.playQuietly(steps, Disturbance.NONE)));
    }

    /** Empty if nothing differs. Otherwise the edits that the differences point to, which may be none. */
    private Optional<List<Edit>> suspects(List<Edit> group, Moment fresh, Optional<Runs> played) {
        List<Difference> differences = new ArrayList<>(sample.newlyLeftOver(fresh.at(1)));
        if (played.isPresent()) {
            Runs runs = played.get();
            if (runs.undone.result().refusal instanceof ApiException refusal) {
                return Optional.of(Landings.refusedBy(List.of(refusal), group));
            }
            if (judge.isFaulty(runs.undone) || !runs.undone.isReached() || !runs.start.isReached()) {
                return Optional.of(List.of());
            }
            if (!runs.edited().log().refusals().isEmpty()
                    && !sample.getsAsFar(runs.edited().state())) {
                return Optional.of(Landings.refusedBy(runs.edited().log().refusals(), group));
            }
            List<Difference> ofEdit =
                    judge.compare.endsOfTwoWays(fresh.state(), runs.edited().state());
            if (group.size() > 1 && !ofEdit.isEmpty() && ofEdit.stream().allMatch(Difference::couldBeRandom)) {
                // A group can bring a random value that the sample lacks.
                judge.learn(fresh, judge.again(fresh, Trial.Care.QUICK));
                ofEdit =
                        judge.compare.endsOfTwoWays(fresh.state(), runs.edited().state());
            }
            differences.addAll(
                    ofEdit.isEmpty() ? judge.compare.endsOfTwoWays(runs.start.state(), runs.undone.state()) : ofEdit);
            if (differences.isEmpty()
                    && !judge.verdict.hasReported("renewed")
                    && !judge.compare
                            .renewed(runs.undone.at(0).state(), runs.edited().state())
                            .isEmpty()) {
                return Optional.of(List.of());
            }
        }
        return differences.isEmpty() ? Optional.empty() : Optional.of(Landings.quotedIn(differences.toString(), group));
    }

    /** A field that decides only what a deletion leaves is doing its job. */
    private void checkDeletion(List<Edit> group, Moment fresh) {
        Moment deleted = fresh.at(1);
        if (sample.newlyLeftOver(deleted).isEmpty()) {
            return;
        }
        boolean keeps = group.size() == 1
                && deleted.state().isDone()
                && deleted.state().things().stream().noneMatch(sample::isOwner);
        if (keeps) {
            ledger.effectKnown(group.get(0).field());
        }
        if (!keeps
                || !(KEEPS.matcher(group.get(0).field()).matches()
                        || specs.effects(sample.base.state(), fresh.state()).isEmpty())) {
            sample.leaks(deleted);
        }
    }

    private void checkEdit(Runs runs) {
        List<Edit> group = runs.group;
        Moment edited = runs.edited();
        String name = Specs.nameOf(group);
        judge.check(runs.undone);
        if (!edited.isReached() || !runs.start.isReached()) {
            group.stream()
                    .filter(any -> runs.undone.result().refusal != null)
                    .forEach(edit -> ledger.notEditable(edit.field()));
            return;
        }
        boolean same =
                judge.compare.endsOfTwoWays(runs.fresh.state(), edited.state()).isEmpty();
        boolean refused = !same && specs.isRefused(edited, group, runs.fresh);
        if (refused && group.get(0).rank() == 0 && group.get(0).sort() != Edit.Sort.SHAPE) {
            group.forEach(edit -> ledger.notEditable(edit.field()));
        }
        boolean shrinks = Comparisons.hasGrown(runs.fresh.state(), edited.state());
        if (!refused
                && !shrinks
                && !sample.requireEnd(
                        "edit " + group.get(0).unit(),
                        runs.fresh,
                        edited,
                        "An edit of " + name + " does not end as that spec made fresh does (- fresh, + edited).",
                        "the field is read only at creation, or what it no longer asks for is never removed. If it is not meant to change, say so with "
                                + judge.setup.option("fixed", "--fixed") + ".")) {
            return;
        }
        List<Difference> effects = specs.effects(runs.undone.at(0).state(), edited.state());
        effects.forEach(each -> maintained.add(each.key()));
        boolean followed = !refused && !shrinks && !effects.isEmpty();
        int later = group.size() > 1 ? 2 : group.get(0).rank();
        checkGenerated(group, runs);
        if (followed) {
            faults.addOfEdit(edited.alone(), 1, 3 + later);
        }
        if (runs.undone.isReached()
                && !Comparisons.hasGrown(runs.start.state(), edited.state())
                && !(!refused && specs.isRefused(runs.undone, group, runs.start))
                && sample.requireEnd(
                        refused ? "undo" : "edit " + group.get(0).unit(),
                        runs.start,
                        runs.undone,
                        (refused ? "Going back from a refused " : "Undoing an edit of ") + name
                                + " does not restore the state before (- before, + after).",
                        "what the spec no longer asks for is never removed, or is changed in one direction only.")
                && followed) {
            faults.addOfEdit(runs.undone, 2, 7 + later);
            faults.addAcross(runs.undone, 1, 3 + later, false);
            if (group.get(0).rank() == 0
                    && effects.stream()
                            .anyMatch(each ->
                                    each.key().matches("(Deployment|StatefulSet|DaemonSet|Pod) \\S+ /spec/.*"))) {
                agenda.addExtra(
                        Agenda.Rank.EXTRAS,
                        group.size() > 1 ? 3 : 0,
                        name,
                        "unhealthy edits",
                        () -> checkUnhealthy(runs));
            }
        }
    }

    private void checkUnhealthy(Runs runs) {
        List<Step> steps = runs.undone.steps();
        sample.requireEnd(
                "undo",
                runs.start,
                judge.play(List.of(steps.get(0), steps.get(1).withBrokenWorkloads(), steps.get(2)), Disturbance.NONE),
                "Going back from a spec whose Pods never become Ready does not restore the state before (- before, + after).",
                "updates wait for the workload to be healthy, so a bad spec can never be undone. Apply first, and wait afterwards.");
    }

    /** One field may be meant to renew a password. Two are not. */
    private void checkGenerated(List<Edit> group, Runs runs) {
        for (String key :
                judge.compare.renewed(runs.undone.at(0).state(), runs.edited().state())) {
            Set<String> fields = renewedBy.computeIfAbsent(key, unused -> new TreeSet<>());
            fields.add(group.get(0).unit());
            if (fields.stream()
                    .anyMatch(one -> fields.stream()
                            .anyMatch(other -> !Goals.isWithin(one, other) && !Goals.isWithin(other, one)))) {
                judge.verdict.report(
                        "renewed",
                        new Failure(
                                "A generated value is made anew by edits of " + fields + ".",
                                Scenario.checking(
                                        runs.edited().taken(), Scenario.Check.KEEPS_GENERATED_VALUES, List.of()),
                                key + " has changed",
                                "it is generated whenever the spec changes. Make it once, and then use what is stored."));
            }
        }
    }
}
