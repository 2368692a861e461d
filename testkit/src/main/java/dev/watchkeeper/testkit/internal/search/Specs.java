package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.schema.Edit;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Makes one owner with some edits, and tells from what follows whether the operator has taken them. */
final class Specs {
    /** What says no whatever the value was: the conditions of the kstatus convention, and a field for an error. */
    private static final Pattern NO =
            Pattern.compile("(?s)/status/(conditions/(Ready/status=False|Stalled/status=True)|error=.+)");

    /** What may say no to a text or a number, if it is not so for the sample. */
    private static final Pattern MAYBE_NO =
            Pattern.compile("(?is)/status/(conditions/[^/]+/status|[^/=]*(phase|state|reason|message|error))=.+");

    final SampleRun sample;
    final Judge judge;
    final ObjectNode owner;
    private final Map<JsonNode, Moment> fresh = new HashMap<>();

    Specs(SampleRun sample, ObjectNode owner) {
        this.sample = sample;
        this.owner = owner;
        judge = sample.judge;
        fresh.put(owner, sample.base);
    }

    ObjectNode with(List<Edit> edits) {
        return Edit.apply(owner, edits, List.of());
    }

    static String titleOf(List<Edit> edits) {
        return edits.size() <= 3
                ? edits.stream().map(Edit::title).collect(Collectors.joining(" and "))
                : "set " + edits.size() + " fields of " + nameOf(edits);
    }

    /** The field, or the innermost one that all are part of, or a list. */
    static String nameOf(List<Edit> edits) {
        String name = edits.get(0).field();
        for (Edit edit : edits) {
            while (!Goals.isWithin(name, edit.field())) {
                name = name.replaceFirst("(\\[\\*])?\\.[^.]*$", "");
            }
        }
        return name.contains(".")
                ? name
                : Ledger.list(edits.stream().map(Edit::unit).distinct().toList());
    }

    /** The step that makes the samples, with this one replaced. */
    Step create(ObjectNode spec, List<Edit> edits) {
        return Step.all(judge.setup.samples.stream()
                .map(each -> each.equals(owner)
                        ? Step.apply(
                                "create " + Step.titleOf(each) + (edits.isEmpty() ? "" : ", but " + titleOf(edits)),
                                spec)
                        : Step.apply("create " + Step.titleOf(each), each))
                .toList());
    }

    /** After the first step of a run that then deletes the owner. Its own failures have not been reported. */
    Moment fresh(List<Edit> edits) {
        ObjectNode spec = with(edits);
        Moment known = fresh.get(spec);
        if (known == null || (known.steps().size() == 1 && !edits.isEmpty())) {
            known = judge.playQuietly(List.of(create(spec, edits), sample.delete), Disturbance.NONE)
                    .at(0);
            fresh.put(spec, known);
        }
        return known;
    }

    /** The same without the deletion, unless that has been played. */
    Moment made(ObjectNode spec, List<Edit> edits) {
        return fresh.computeIfAbsent(spec, unused -> judge.playQuietly(List.of(create(spec, edits)), Disturbance.NONE));
    }

    List<Difference> effects(State one, State other) {
        return judge.compare.effects(one, other, sample.owners());
    }

    /** Whether a fresh spec has led somewhere. A Warning or a condition alone does not say that it has not. */
    boolean isTaken(Moment made, List<Edit> edits) {
        if (!made.isReached()
                || !sample.getsAsFar(made.state())
                || made.log().refusals().size() > sample.base.log().refusals().size()) {
            return false;
        }
        List<Difference> ofChildren = effects(sample.base.state(), made.state()).stream()
                .filter(each -> !each.thing().equals(Step.titleOf(owner)))
                .toList();
        boolean heldBack = ofChildren.isEmpty()
                || (ofChildren.stream().anyMatch(each -> each.key().endsWith(" ") && each.found() == null)
                        && ofChildren.stream().noneMatch(each -> each.key().endsWith(" ") && each.expected() == null));
        // An operator may also refuse a value without a word, by doing nothing at all.
        boolean silent = edits.stream().anyMatch(edit -> edit.sort() == Edit.Sort.HOSTILE)
                && made.result().made.isEmpty()
                && !sample.base.result().made.isEmpty();
        return !silent && !(heldBack && isRefused(made, ofChildren.isEmpty() ? List.of() : edits, sample.base));
    }

    /** Whether the operator says no, on purpose, and does not say the same in {@code taken} or for the samples. */
    boolean isRefused(Moment moment, List<Edit> edits, Moment taken) {
        if (moment.state().troubles().stream().anyMatch(RunChecks::isRefusal)) {
            return true;
        }
        boolean freeValue = edits.stream()
                .anyMatch(edit -> edit.value().isString() || edit.value().isNumber());
        Set<String> said = complaints(moment.state(), freeValue);
        Stream.of(taken, sample.base).forEach(usual -> said.removeAll(complaints(usual.state(), freeValue)));
        boolean warned = !moment.log().warnings().isEmpty()
                && taken.log().warnings().isEmpty()
                && sample.base.log().warnings().isEmpty();
        return moment.log().refusals().isEmpty()
                && (judge.setup.subject().isProcess() || moment.state().isDone())
                && (warned || !said.isEmpty());
    }

    private Set<String> complaints(State state, boolean freeValue) {
        return state.things().stream()
                .filter(thing -> thing.title().equals(Step.titleOf(owner)))
                .flatMap(thing -> thing.fields().entrySet().stream())
                .map(field -> field.getKey() + "=" + field.getValue())
                .filter(line -> NO.matcher(line).matches()
                        || (freeValue && MAYBE_NO.matcher(line).matches()))
                .collect(Collectors.toCollection(HashSet::new));
    }

    /** All that the operator has said in a step, in which a value may be quoted. */
    String words(Moment moment) {
        return moment.state().troubles().stream().map(Trouble::cause).toList() + " "
                + moment.log().warnings() + " "
                + moment.state().things().stream()
                        .filter(sample::isOwner)
                        .flatMap(
                                thing -> thing.source().at("/status/conditions").valueStream())
                        .map(Json::text)
                        .toList();
    }
}
