package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import tools.jackson.databind.node.ObjectNode;

/** The undisturbed run of the samples, and the checks that compare another run with it. */
final class SampleRun {
    private static final Pattern WAITING = Pattern.compile(
            "/status/conditions/(Ready|Available)/status=(False|Unknown)|/status/(phase|state|status)=(?i:.*(pend|wait|progress|creating|initiali[sz]ing|provisioning|starting|deploying|not.?ready|fail|error).*)");

    final Judge judge;
    final Moment base;
    final Step create;
    final Step delete;
    private final Step fixtures;
    private final Moment empty;

    SampleRun(Judge judge, Moment base) {
        this.judge = judge;
        this.base = base;
        create = base.steps().get(0);
        delete = Step.all(owners().stream().map(Step::delete).toList());
        fixtures = Step.all(judge.setup.samples.stream()
                .filter(sample -> !owners().contains(sample))
                .map(sample -> Step.apply("create " + Step.titleOf(sample), sample))
                .toList());
        empty = judge.play(List.of(fixtures), Disturbance.NONE);
    }

    Set<ObjectNode> owners() {
        return base.result().owners;
    }

    boolean isOwner(State.Thing thing) {
        return owners().stream().anyMatch(owner -> Step.titleOf(owner).equals(thing.title()));
    }

    boolean isFinished() {
        return base.state().isDone() && notReady().isEmpty();
    }

    /** A process tells of a wait only by its status. */
    String notReady() {
        return base.state().things().stream()
                .filter(thing -> judge.setup.subject().isProcess() && isOwner(thing))
                .flatMap(thing -> thing.fields().entrySet().stream()
                        .filter(field -> WAITING.matcher(field.getKey() + "=" + field.getValue())
                                .matches())
                        .map(field -> "\n  " + thing.title() + " has " + field.getKey() + " = " + field.getValue()
                                + (" "
                                                + thing.fields()
                                                        .getOrDefault(
                                                                field.getKey().replaceFirst("[^/]+$", "message"), ""))
                                        .stripTrailing()))
                .collect(Collectors.joining());
    }

    /** Whether the operator has no trouble that it does not have with the samples too. */
    boolean getsAsFar(State state) {
        return state.troubles().stream()
                .allMatch(trouble -> trouble.sort() == Trouble.Sort.PAUSED
                        || base.state().troubles().stream()
                                .anyMatch(usual -> usual.sort() == trouble.sort()
                                        && usual.reason().equals(trouble.reason())));
    }

    boolean isThereWithoutOwner(State.Thing thing) {
        return empty.isReached()
                && empty.state().things().stream()
                        .anyMatch(other -> other.title().equals(thing.title()));
    }

    /** What a deletion has left, unless that has been reported. */
    List<Difference> newlyLeftOver(Moment deleted) {
        List<Difference> left = deleted.isReached() ? leftOver(deleted.state()) : List.of();
        return judge.verdict.hasReported(Verdict.signature("leak", left)) ? List.of() : left;
    }

    private List<Difference> leftOver(State state) {
        return judge.compare.leftOver(empty.state(), state);
    }

    /** Reports what a deletion has left, and says whether there was any. */
    boolean leaks(Moment deleted) {
        return judge.differs("leak", empty, deleted, judge.compare::leftOver, left -> {
            boolean hangs = deleted.state().things().stream().anyMatch(this::isOwner);
            judge.verdict.report(
                    Verdict.signature("leak", left),
                    new Failure(
                            hangs ? "The owner is never let go." : "Deleting the owner leaves something behind.",
                            Scenario.checking(deleted.taken(), Scenario.Check.ENDS_LIKE, List.of(fixtures)),
                            Difference.describe(left) + Judge.troublesOf(deleted.state()),
                            hangs
                                    ? "its cleanup fails, or waits for something that has gone."
                                    : "it has no owner reference, and no cleanup removes it. If it is meant to stay, name its kind with "
                                            + judge.setup.option("ignoring", "--ignore") + "."));
        });
    }

    /** Reports a moment that differs from the one which a single step reaches. Says whether it is the same. */
    boolean requireEnd(String subject, Moment expected, Moment found, String headline, String cause) {
        return found.isReached()
                && expected.isReached()
                && !judge.differs(
                        subject,
                        expected,
                        found,
                        judge.compare::endsOfTwoWays,
                        differences -> judge.verdict.report(
                                Verdict.signature(subject, differences),
                                new Failure(
                                        headline,
                                        Scenario.checking(found.taken(), Scenario.Check.ENDS_LIKE, expected.taken()),
                                        Difference.describe(differences) + Judge.troublesOf(found.state()),
                                        cause)));
    }
}
