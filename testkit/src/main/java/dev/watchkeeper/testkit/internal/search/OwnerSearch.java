package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import tools.jackson.databind.node.ObjectNode;

/** Deletes the owners and makes them again, lets time pass, and deletes and edits each child. */
final class OwnerSearch {
    private static final Pattern EDITABLE = Pattern.compile(
            "/(data/[^/]+|spec/(template/spec/)?containers/0/image|spec/(selector|ports/0)/(?!protocol)[^/]+|metadata/labels/(?!watchkeeper)[^/]+)");

    private final SampleRun sample;
    private final Judge judge;
    private final Moment base;
    private final Goals goals;
    private final Agenda agenda;
    private final FaultPlan faults;
    private final Set<String> unrepaired = new HashSet<>();

    OwnerSearch(SampleRun sample, Goals goals, Agenda agenda, FaultPlan faults) {
        this.sample = sample;
        this.goals = goals;
        this.agenda = agenda;
        this.faults = faults;
        judge = sample.judge;
        base = sample.base;
    }

    /** {@code maintained} has the children's fields that the operator has been seen to update. */
    void plan(Supplier<Set<String>> maintained) {
        agenda.require(Agenda.Rank.DELETION, "", "deletions", this::deleteOwners);
        if (!judge.setup.subject().isProcess()) {
            agenda.addExtra(
                    Agenda.Rank.EXTRAS,
                    2,
                    "time",
                    "waits",
                    () -> faults.addOfSample(
                            judge.play(List.of(sample.create, Step.advance(Duration.ofDays(1))), Disturbance.NONE),
                            1,
                            false));
        }
        base.state().things().stream().filter(this::isChild).forEach(child -> {
            if (goals.isInPart(child.title().hashCode())) {
                agenda.require(Agenda.Rank.CHILDREN, child.title(), "deleted children", () -> deleteChild(child));
            }
            // Each part knows of other fields that the operator maintains.
            agenda.require(Agenda.Rank.EDITED_CHILDREN, child.title(), "edited children", () -> {
                if (!unrepaired.contains(child.title())) {
                    editChild(child, maintained.get());
                }
            });
        });
    }

    private void deleteOwners() {
        Moment deleted = judge.play(List.of(sample.create, sample.delete), Disturbance.NONE);
        if (!deleted.isReached() || sample.leaks(deleted)) {
            return;
        }
        if (!sample.newlyLeftOver(deleted).isEmpty()) {
            // The run has ended before the cleanup's last writes.
            deleted = judge.again(deleted, Trial.Care.PATIENT);
        }
        faults.addOfSample(deleted, 1, true);
        faults.addAcross(deleted, 0, 3, true);
        Step again = Step.all(sample.owners().stream()
                .map(owner -> Step.apply("create " + Step.titleOf(owner) + " again", owner))
                .toList());
        Moment recreated = judge.play(List.of(sample.create, sample.delete, again), Disturbance.NONE);
        sample.requireEnd(
                "recreated",
                base,
                recreated,
                "An owner that is deleted and made again does not end as the first did (- the first, + its successor).",
                "something is remembered by name, in memory or outside. Key it by the UID.");
        // While nobody looks, an owner without a finalizer can be replaced whole.
        if (base.state().things().stream()
                .noneMatch(thing ->
                        sample.isOwner(thing) && thing.source().path("metadata").has("finalizers"))) {
            sample.requireEnd(
                    "recreated",
                    base,
                    judge.play(List.of(sample.create, Step.all(List.of(sample.delete, again))), Disturbance.NONE),
                    "An owner that is replaced at once does not end as the first did (- the first, + its successor).",
                    "the predecessor's deletion is acted on by name. Compare UIDs, or use a finalizer.");
            faults.addUnseen(recreated, 1);
        }
    }

    /** A Job, or a Pod that runs once, is rightly not made again. */
    private boolean isChild(State.Thing thing) {
        return thing.source().isObject()
                && judge.setup.samples.stream()
                        .noneMatch(each -> Step.titleOf(each).equals(thing.title()))
                && base.result().made.contains(uidOf(thing))
                && !sample.isThereWithoutOwner(thing)
                && judge.noise.plain(thing.title()).equals(thing.title())
                && !thing.name().endsWith("*")
                && !thing.kind().equals("Job")
                && !(thing.kind().equals("PersistentVolumeClaim")
                        && base.state().things().stream()
                                .anyMatch(other -> other.kind().equals("Pod")))
                && thing.source().at("/spec/restartPolicy").asString("Always").equals("Always");
    }

    private static String uidOf(State.Thing thing) {
        return thing.source().at("/metadata/uid").asString();
    }

    private static ObjectNode nameOf(State.Thing child) {
        String[] name = child.name().split("/", 2);
        ObjectNode named = Step.nameOf(child.source());
        named.putObject("metadata")
                .put("name", name[name.length - 1])
                .put("namespace", name.length > 1 ? name[0] : null)
                .removeNulls();
        return named;
    }

    private String causeFor(State.Thing child) {
        return (judge.setup.subject().isProcess()
                        ? "the controller does not watch the kind " + child.kind()
                        : "the controller does not declare owns(" + child.kind() + ".class)")
                + ", or writes the child only once.";
    }

    private void deleteChild(State.Thing child) {
        Moment deleted = judge.playQuietly(List.of(sample.create, Step.delete(nameOf(child))), Disturbance.NONE);
        boolean repaired = sample.requireEnd(
                "repair", base, deleted, "A deleted child is not repaired (- before, + after).", causeFor(child));
        if (repaired) {
            faults.addOfEdit(deleted, 1, 11);
        } else {
            unrepaired.add(child.title());
        }
    }

    /** What the operator has only created, such as a password, may be meant to stay as others leave it. */
    private void editChild(State.Thing child, Set<String> maintained) {
        boolean applied = base.result().applied.contains(uidOf(child));
        if (child.fields().keySet().stream()
                .anyMatch(path -> path.startsWith("/data") && judge.noise.isGenerated(child.title(), path))) {
            return;
        }
        List<String> paths = child.fields().keySet().stream()
                .filter(path -> EDITABLE.matcher(path).matches()
                        && (applied || maintained.contains(child.title() + " " + path))
                        && child.source().at(path).isString()
                        && !judge.noise.isGenerated(child.title(), path))
                .sorted(Comparator.comparing(path -> path.startsWith("/metadata")))
                .limit(3)
                .toList();
        for (String path : paths) {
            Step edit = Step.replace(
                    "edit " + path + " of " + child.title(),
                    nameOf(child),
                    path,
                    child.kind().equals("Secret") ? "ZWRpdGVk" : "edited");
            Moment edited = judge.playQuietly(List.of(sample.create, edit), Disturbance.NONE);
            if (edited.isReached()) {
                sample.requireEnd(
                        "repair",
                        base,
                        edited,
                        "An edited child is not repaired (- before, + after).",
                        causeFor(child));
                return;
            }
        }
    }
}
