package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.schema.SpecEdits;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/** Edits each field of one owner's spec: made fresh, reached by an edit, and undone. */
final class FieldSearch {
    private static final int MOST_GATES = 10;
    private static final Pattern COMPLAINT = Pattern.compile(
            "(?is)/status/(conditions/(Ready|Valid|Accepted)/status=False|conditions/(Stalled|Degraded|Error|Failed)/status=True|error=.+"
                    + "|[^=]*(phase|state|reason|message)=.*(invalid|error|fail|refus|reject|unsupported|immutable|cannot|must).*)");

    private final Explorer explorer;
    private final Judge judge;
    private final Goals goals;
    private final Agenda agenda;
    private final ObjectNode owner;
    private final Judge.Moment base;
    private final SpecEdits edits;
    private final Set<String> edited = new TreeSet<>();
    private final Set<String> effective = new HashSet<>();
    private final Map<String, Judge.Moment> parents = new HashMap<>();
    private final Map<String, Integer> untried = new HashMap<>();

    /** The edits that the server and the operator have taken. */
    private final List<SpecEdits.Edit> accepted = new ArrayList<>();

    /** For each generated value, the fields whose edit made it anew. */
    private final Map<String, Set<String>> renewedBy = new HashMap<>();

    FieldSearch(Explorer explorer, Judge judge, Goals goals, Agenda agenda, ObjectNode owner, Judge.Moment base) {
        this.explorer = explorer;
        this.judge = judge;
        this.goals = goals;
        this.agenda = agenda;
        this.owner = owner;
        this.base = base;
        edits = new SpecEdits(judge.trials.schemaOf(owner), owner, goals.values);
    }

    Set<String> fields() {
        return edits.fields();
    }

    Set<String> edited() {
        return edited;
    }

    List<String> gaps() {
        List<String> without = fields().stream()
                .filter(field -> !edited.contains(field)
                        && untried.getOrDefault(field, 0) == 0
                        && edited.stream().noneMatch(inner -> Goals.isAmong(Set.of(field), inner)))
                .toList();
        return without.isEmpty()
                ? List.of()
                : List.of("no value that was tried is accepted for " + Text.shorten(String.join(", ", without), 500)
                        + "; give some with values(...)");
    }

    void plan() {
        for (SpecEdits.Edit edit : edits.all()) {
            untried.merge(edit.field(), 1, Integer::sum);
            int depth = edit.field().split("\\.", -1).length - 2;
            agenda.add(
                    1
                            + 2 * Math.max(0, depth - 1)
                            + (edit.title().startsWith("remove")
                                    ? 0
                                    : edit.hostile() ? 3 : Math.min(edit.rank() * 2, 4)),
                    "edits",
                    () -> {
                        tryEdit(edit);
                        if (untried.merge(edit.field(), -1, Integer::sum) == 0
                                && edit.leaf()
                                && edited.contains(edit.field())
                                && !effective.contains(edit.field())
                                && !Goals.isAmong(goals.withoutEffect, edit.field())) {
                            agenda.add(
                                    Explorer.FAULTS_OF_EDITS - 1 + 2 * depth,
                                    "fields without an effect so far",
                                    () -> lookForEffect(edit.field()));
                        }
                    });
        }
    }

    private boolean differ(Judge.Moment one, Judge.Moment other) {
        return one.state().isDone() != other.state().isDone()
                || !Explorer.effects(judge, one.state(), other.state(), other.result())
                        .isEmpty();
    }

    private void tryEdit(SpecEdits.Edit edit) {
        ObjectNode changed = edit.change().apply(owner);
        Judge.Moment deleted = judge.play(
                List.of(goals.create(owner, changed, ", but " + edit.title()), explorer.delete()), Disturbance.NONE);
        Judge.Moment fresh = deleted.at(0);
        if (!fresh.isReached()) {
            return;
        }
        boolean done = isTaken(fresh);
        boolean differs = differ(base, fresh);
        if (done) {
            accepted.add(edit);
            edited.add(edit.field());
        }
        // A field that decides only what a deletion leaves is doing its job.
        boolean keeps = deleted.isReached()
                && explorer.isLeftOver(deleted.state())
                && deleted.state().isDone();
        if (keeps || (differs && !isOnlyItsParent(edit, fresh))) {
            effective.add(edit.field());
        }
        if (!(keeps
                && (!differs
                        || edit.field().matches("(?i).*(delet|retain|reclaim|keep|preserve|orphan|prune|purge).*")))) {
            explorer.leaks(deleted);
        }
        if (!Goals.isAmong(goals.fixed, edit.field())) {
            editAndUndo(edit, Step.apply(edit.title(), changed), fresh, differs);
        }
    }

    /** A field inside something that the sample lacks brings that with it, whose effect is not the field's own. */
    private boolean isOnlyItsParent(SpecEdits.Edit edit, Judge.Moment fresh) {
        return edits.all().stream()
                .filter(parent -> !parent.field().equals(edit.field())
                        && Goals.isAmong(Set.of(parent.field()), edit.field())
                        && parent.rank() == 0
                        && parent.title().startsWith("set"))
                .filter(parent -> edit.change()
                        .apply(parent.change().apply(owner))
                        .equals(edit.change().apply(owner)))
                .reduce((outer, inner) -> inner)
                .map(parent -> parents.computeIfAbsent(
                        parent.field(),
                        unused -> judge.playQuietly(
                                List.of(goals.create(owner, parent.change().apply(owner), "")), Disturbance.NONE)))
                .filter(parent -> parent.isReached() && !differ(parent, fresh))
                .isPresent();
    }

    private void editAndUndo(SpecEdits.Edit edit, Step change, Judge.Moment fresh, boolean differs) {
        Step create = base.steps().get(0);
        Step undo = Step.apply("go back to the first spec", owner);
        Judge.Moment undone = judge.play(List.of(create, change, undo), Disturbance.NONE);
        Judge.Moment reached = undone.at(1);
        if (!reached.isReached()) {
            return;
        }
        if (!differs && differ(undone.at(0), reached)) {
            effective.add(edit.field());
        }
        // An operator may also refuse a value without a word, by doing nothing at all.
        boolean ignored = edit.hostile()
                && fresh.result().made.isEmpty()
                && !base.result().made.isEmpty();
        boolean good = isTaken(fresh) && !ignored && !isRefused(reached);
        if (good
                && !explorer.requireEnd(
                        "edit " + edit.field(),
                        fresh,
                        reached,
                        "An edit of " + edit.field()
                                + " does not end as that spec made fresh does (- fresh, + edited).",
                        "the field is read only at creation, or what it no longer asks for is never removed. If it is not meant to change, say so with fixed(...).")) {
            return;
        }
        if (!undone.isReached()
                || (good && isRefused(undone))
                || !explorer.requireEnd(
                        good ? "edit " + edit.field() : "undo",
                        base,
                        undone,
                        (good ? "Undoing an edit of " : "Going back from a bad ") + edit.field()
                                + " does not restore the state before (- before, + after).",
                        good
                                ? "what the spec no longer asks for is never removed, or is changed in one direction only."
                                : "the operator does not update what is unhealthy, or remembers the failure.")) {
            return;
        }
        checkGenerated(edit, undone.at(0).state(), reached);
        if (good && differs) {
            int rank = Explorer.FAULTS_OF_EDITS + edit.rank();
            agenda.add(
                    rank - 5,
                    "edits under way",
                    () -> explorer.addFaults(judge.play(List.of(create, change), Disturbance.NONE), 1, rank - 4));
            explorer.addFaults(undone, 2, rank);
            explorer.addFaultsAcross(undone, 1, rank - 4);
        }
        if (good
                && edit.rank() == 0
                && Explorer.effects(judge, base.state(), fresh.state(), fresh.result()).stream()
                        .anyMatch(each -> each.key().matches("(Deployment|StatefulSet|DaemonSet|Pod) \\S+ /spec/.*"))) {
            agenda.add(
                    2,
                    "unhealthy edits",
                    () -> explorer.requireEnd(
                            "undo",
                            base,
                            judge.play(List.of(create, change.withBrokenWorkloads(), undo), Disturbance.NONE),
                            "Going back from a spec whose Pods never become Ready does not restore the state before (- before, + after).",
                            "updates wait for the workload to be healthy, so a bad spec can never be undone. Apply first, and wait afterwards."));
        }
    }

    private boolean isTaken(Judge.Moment fresh) {
        return fresh.state().isDone() && !fresh.result().invalid.get(0) && !isRefused(fresh);
    }

    /**
     * By the operator, on purpose: with an exception for that, a Warning, or a status that says so and did not for the
     * sample.
     */
    private boolean isRefused(Judge.Moment moment) {
        return moment.state().troubles().stream()
                        .anyMatch(trouble -> trouble.sort() == Trouble.Sort.STALLED
                                || (trouble.stack().startsWith(IllegalArgumentException.class.getName())
                                        && !Judge.isBug(trouble)))
                || (moment.state().isDone()
                        && ((moment.result().warned.get(moment.step())
                                        && !base.result().warned.get(0))
                                || !complaints(base.state()).containsAll(complaints(moment.state()))));
    }

    private Set<String> complaints(State state) {
        return state.things().stream()
                .filter(thing -> thing.title().equals(Step.titleOf(owner)))
                .flatMap(thing -> thing.fields().entrySet().stream())
                .map(field -> field.getKey() + "=" + field.getValue())
                .filter(COMPLAINT.asMatchPredicate())
                .collect(Collectors.toSet());
    }

    /** One field may be meant to renew a password. Two are not. */
    private void checkGenerated(SpecEdits.Edit edit, State before, Judge.Moment after) {
        for (State.Thing old : before.things()) {
            after.state().things().stream()
                    .filter(thing ->
                            thing.title().equals(old.title()) && thing.kind().equals("Secret"))
                    .forEach(now -> old.fields().forEach((path, value) -> {
                        String next = now.fields().getOrDefault(path, value);
                        boolean renewed = IntStream.rangeClosed(0, value.length() - 12)
                                        .noneMatch(i -> next.contains(value.substring(i, i + 12)))
                                && !next.equals(value);
                        Set<String> fields =
                                renewedBy.computeIfAbsent(old.title() + " " + path, unused -> new TreeSet<>());
                        if (judge.noise.isGenerated(old.title(), path)
                                && renewed
                                && fields.add(edit.field())
                                && fields.size() > 1) {
                            judge.report(
                                    "renewed " + old.title(),
                                    new Failure(
                                            "A generated value is made anew by edits of " + fields + ".",
                                            after.taken(),
                                            old.title() + " " + path + " has changed",
                                            "it is generated whenever the spec changes. Make it once, with ensure.",
                                            ""));
                        }
                    }));
        }
    }

    /** A field may matter only while another is on, so it is tried beside each other edit, and beside all of them. */
    private void lookForEffect(String field) {
        List<SpecEdits.Edit> own =
                accepted.stream().filter(edit -> edit.field().equals(field)).toList();
        List<SpecEdits.Edit> others = edits.all().stream()
                .filter(edit -> !edit.field().equals(field)
                        && !edit.hostile()
                        && !Goals.isAmong(Set.of(edit.field()), field)
                        && (edit.rank() == 0 || !edit.title().matches("set .* to (\\d+|\"(alpha|beta)\")")))
                .sorted(Comparator.comparing(
                                (SpecEdits.Edit edit) -> !edit.title().endsWith(" true"))
                        .thenComparing(edit -> -Arrays.mismatch(edit.field().toCharArray(), field.toCharArray())))
                .toList();
        List<List<SpecEdits.Edit>> gates = new ArrayList<>(List.of(
                others.stream().filter(edit -> edit.title().endsWith(" true")).toList(),
                others.stream()
                        .filter(edit -> accepted.contains(edit)
                                && edit.rank() == 0
                                && !edit.title().matches("remove .*|.* false"))
                        .toList()));
        others.stream().limit(MOST_GATES).forEach(edit -> gates.add(List.of(edit)));
        for (List<SpecEdits.Edit> gate :
                gates.stream().filter(each -> !each.isEmpty()).distinct().toList()) {
            ObjectNode open = owner;
            for (SpecEdits.Edit edit : gate) {
                open = edit.change().apply(open);
            }
            if (hasEffect(open, own)) {
                return;
            }
        }

        SpecEdits.Edit first = own.get(0);
        Step changed = goals.create(owner, first.change().apply(owner), ", but " + first.title());
        judge.report(
                "ignored " + field,
                new Failure(
                        "The field " + field + " changes nothing.",
                        List.of(changed),
                        "Tried: " + own.stream().map(SpecEdits.Edit::title).collect(Collectors.joining("; ")),
                        "the reconciler never reads it. If it acts only outside, use observing(...); if it is meant to, withoutEffect(...).",
                        "endingUnlike(" + base.steps().get(0).code() + ")"));
    }

    private boolean hasEffect(ObjectNode object, List<SpecEdits.Edit> own) {
        Judge.Moment without = judge.playQuietly(List.of(goals.create(owner, object, "")), Disturbance.NONE);
        return without.isReached()
                && own.stream()
                        .limit(2)
                        .map(edit -> judge.playQuietly(
                                List.of(goals.create(owner, edit.change().apply(object), "")), Disturbance.NONE))
                        .anyMatch(with -> with.isReached() && differ(without, with) && !isNoise(without, with));
    }

    private boolean isNoise(Judge.Moment without, Judge.Moment with) {
        Judge.Moment again = judge.playQuietly(without.steps(), Disturbance.NONE);
        judge.noise.learn(without.state(), again.state());
        return !differ(without, with);
    }
}
