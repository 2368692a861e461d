package dev.watchkeeper.testkit.internal.search;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.run.Trial;
import dev.watchkeeper.testkit.internal.schema.Edit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Looks for an effect of the fields whose values have not been seen in a child. A field may matter only while another
 * is on or off, or only later, so each is tried in several settings before it is reported.
 */
final class EffectSearch {
    private static final int MOST_SWITCHES = 10;
    private static final int MOST_VALUES = 8;

    /** From this size a set that differs is halved, and below it each field is tried alone. */
    private static final int MANY = 9;

    /** Enough runs of a daily schedule for a retention count to matter, and one of every rarer schedule. */
    private static final List<Duration> WAITS = Stream.of(
                    Stream.of(Duration.ofMinutes(1), Duration.ofMinutes(10), Duration.ofHours(1)),
                    Collections.nCopies(10, Duration.ofDays(1)).stream(),
                    Stream.of(Duration.ofDays(32), Duration.ofDays(366)))
            .flatMap(waits -> waits)
            .toList();

    private static final Pattern OF_TIME = Pattern.compile(
            "(?i).*(schedule|cron|interval|period|timeout|ttl|retention|keep|history|deadline|expir|after|backoff|duration|delay).*");

    private final Specs specs;
    private final Judge judge;
    private final Admission admission;
    private final Ledger ledger;
    private final Consumer<List<Edit>> check;
    private final Map<JsonNode, Moment> lives = new HashMap<>();

    private final Map<JsonNode, Moment> patientRuns = new HashMap<>();
    private final Set<Moment> repeated = new HashSet<>();

    /** By field, the edit that was taken. */
    private final Map<String, Edit> open = new LinkedHashMap<>();

    /** {@code check} is given each group in which a field has shown its effect. */
    EffectSearch(Specs specs, Admission admission, Ledger ledger, Consumer<List<Edit>> check) {
        this.specs = specs;
        this.admission = admission;
        this.ledger = ledger;
        this.check = check;
        judge = specs.judge;
    }

    /**
     * @param taken the groups that were taken
     * @param everything as many edits as are taken together
     * @param switches edits of booleans and enums
     * @param later edits that start a rollout or the like
     */
    void run(List<List<Edit>> taken, Supplier<List<Edit>> everything, List<Edit> switches, List<Edit> later) {
        taken.forEach(group -> group.stream()
                .filter(edit -> ledger.needsEffect(edit.field()))
                .forEach(edit -> open.putIfAbsent(edit.field(), edit)));
        for (List<Edit> group : taken) {
            look(
                    group,
                    group.stream()
                            .filter(edit -> open.containsKey(edit.field()))
                            .toList(),
                    this::fresh);
        }
        lookWithEachValue(List.of(), MOST_VALUES, this::fresh);
        // Two fields can undo each other's effect.
        List.copyOf(open.values()).stream()
                .filter(edit -> !edit.isEmbedded())
                .limit(20)
                .forEach(edit -> look(List.of(), List.of(edit), this::fresh));
        if (open.isEmpty()) {
            return;
        }
        List<Edit> all = everything.get();
        lookWithEachValue(all, 2, this::fresh);
        List<Edit> nearest = switches.stream()
                .sorted(Comparator.comparingInt(edit -> -open.keySet().stream()
                        .mapToInt(field -> Arrays.mismatch(
                                field.toCharArray(), edit.field().toCharArray()))
                        .max()
                        .orElse(0)))
                .filter(edit -> !open.containsKey(edit.field()))
                .limit(MOST_SWITCHES)
                .toList();
        for (Edit each : nearest) {
            String top = FieldSearch.topOf(each.field());
            lookWithEachValue(
                    Groups.join(
                            all.stream()
                                    .filter(edit -> !edit.isEmbedded() && Goals.isWithin(top, edit.field()))
                                    .toList(),
                            List.of(each)),
                    1,
                    this::fresh);
        }
        lookWithEachValue(
                Groups.without(all.stream().filter(edit -> !edit.isEmbedded()).toList(), later),
                3,
                (spec, edits) -> life(spec, edits, later));
        if (judge.setup.subject().isProcess() && specs.sample.isFinished()) {
            lookWithEachValue(List.of(), 1, this::patiently);
        }
        report();
    }

    private void lookWithEachValue(List<Edit> setting, int values, BiFunction<ObjectNode, List<Edit>, Moment> play) {
        for (int i = 0; i < values; i++) {
            int skipped = i;
            open.values().stream()
                    .flatMap(first -> admission.valuesOf(first.field()).stream()
                            .filter(edit -> edit.rank() >= first.rank())
                            .skip(skipped)
                            .limit(1))
                    .collect(Collectors.groupingBy(Edit::variant, TreeMap::new, Collectors.toList()))
                    .values()
                    .forEach(edits -> look(
                            edits.get(0).variant() == 0
                                    ? setting
                                    : setting.stream()
                                            .filter(edit -> !edit.isEmbedded())
                                            .toList(),
                            edits,
                            play));
        }
    }

    private void look(List<Edit> setting, List<Edit> edits, BiFunction<ObjectNode, List<Edit>, Moment> play) {
        List<Edit> found = new ArrayList<>();
        if (!edits.isEmpty()) {
            find(setting, edits, play, found);
        }
        if (!found.isEmpty()) {
            check.accept(Groups.join(setting, found));
        }
        found.forEach(edit -> {
            open.remove(edit.field());
            ledger.effectKnown(edit.field());
        });
    }

    private void find(
            List<Edit> setting, List<Edit> edits, BiFunction<ObjectNode, List<Edit>, Moment> play, List<Edit> found) {
        List<Edit> others = Groups.without(setting, edits);
        List<Edit> all = Groups.join(setting, edits);
        ObjectNode without = Edit.apply(specs.owner, others, edits);
        ObjectNode with = specs.with(all);
        if (judge.trials.refusalOf(with).isPresent()
                || judge.trials.refusalOf(without).isPresent()) {
            findInParts(setting, edits, play, found);
            return;
        }
        Moment before = play.apply(without, others);
        Moment after = play.apply(with, all);
        if (differ(before, after)) {
            List<Edit> landed = before.isReached() && after.isReached()
                    ? Landings.of(edits, before.at(0), after.at(0), specs.sample)
                    : List.of();
            found.addAll(landed);
            if (!landed.isEmpty() && landed.size() < edits.size()) {
                find(Groups.join(setting, landed), Groups.without(edits, landed), play, found);
            } else if (landed.isEmpty() && edits.size() > 1) {
                findInParts(setting, edits, play, found);
            } else if (landed.isEmpty() && !isNoise(before, after)) {
                found.addAll(edits);
            }
        }
        // Last, so that a smaller group is reported if one shows the same bug.
        judge.check(before);
        judge.check(after);
    }

    private void findInParts(
            List<Edit> setting, List<Edit> edits, BiFunction<ObjectNode, List<Edit>, Moment> play, List<Edit> found) {
        if (edits.size() > 1) {
            (edits.size() >= MANY
                            ? Groups.halves(edits)
                            : edits.stream().map(List::of).toList())
                    .forEach(part -> find(setting, part, play, found));
        }
    }

    /** The samples have been played twice already. */
    private boolean isNoise(Moment before, Moment after) {
        if (!before.equals(specs.sample.base)
                && before.isReached()
                && after.isReached()
                && repeated.add(before)
                && specs.effects(before.state(), after.state()).stream().allMatch(Difference::couldBeRandom)) {
            judge.learn(before, judge.again(before, Trial.Care.QUICK));
        }
        return !differ(before, after);
    }

    private boolean differ(Moment one, Moment other) {
        return one.isReached() != other.isReached()
                || one.step() != other.step()
                || (one.isReached()
                        && IntStream.rangeClosed(0, one.step())
                                .anyMatch(step -> differAt(one.at(step), other.at(step))));
    }

    private boolean differAt(Moment one, Moment other) {
        return one.state().isDone() != other.state().isDone()
                || !one.log().commands().equals(other.log().commands())
                || !deletionsOf(one).equals(deletionsOf(other))
                || !specs.effects(one.state(), other.state()).isEmpty();
    }

    /** In their order, as a field may decide which Pod restarts first. */
    private static List<String> deletionsOf(Moment moment) {
        return moment.log().writes().stream()
                .filter(write -> write.target().matches("DELETE pods |POST pods eviction"))
                .map(write -> write.request().replaceFirst("-[a-z0-9]{5}(/eviction)?$", ""))
                .distinct()
                .toList();
    }

    private Moment fresh(ObjectNode spec, List<Edit> edits) {
        return specs.made(spec, edits);
    }

    /** A process may act on a field only after a pause. */
    private Moment patiently(ObjectNode spec, List<Edit> edits) {
        return patientRuns.computeIfAbsent(spec, unused -> judge.again(fresh(spec, edits), Trial.Care.PATIENT));
    }

    /** The owner is made, time passes, a rollout follows, and the owner is deleted. */
    private Moment life(ObjectNode spec, List<Edit> edits, List<Edit> later) {
        return lives.computeIfAbsent(spec, unused -> {
            List<Step> steps = new ArrayList<>(List.of(specs.create(spec, edits)));
            WAITS.stream()
                    .filter(any -> !judge.setup.subject().isProcess())
                    .map(Step::advance)
                    .forEach(steps::add);
            ObjectNode next = Edit.apply(spec, later, List.of());
            if (!later.isEmpty() && judge.trials.refusalOf(next).isEmpty()) {
                steps.add(Step.apply(Specs.titleOf(later), next));
            }
            steps.add(specs.sample.delete);
            Moment end = judge.playQuietly(steps, Disturbance.NONE);
            return end.at(Math.max(0, end.result().states.size() - 1));
        });
    }

    private void report() {
        Setup setup = judge.setup;
        for (String field : List.copyOf(open.keySet())) {
            if (!specs.sample.isFinished()) {
                ledger.undecided(field, "No effect of {} was seen, but the operator may not have got that far.");
            } else if (setup.subject().isProcess()
                    && !requireNonNull(open.get(field)).isEmbedded()
                    && OF_TIME.matcher(field).matches()) {
                ledger.undecided(
                        field,
                        "No effect of {} was seen, but the time of a process cannot be moved. If that is why, say so with --without-effect.");
            } else {
                continue;
            }
            open.remove(field);
        }
        for (String name : ledger.outermost(open.keySet())) {
            List<Edit> inside = open.values().stream()
                    .filter(edit -> Goals.isWithin(name, edit.field()))
                    .toList();
            Edit first = inside.get(0);
            if (inside.size() == 1
                    && specs.with(inside).equals(Edit.apply(specs.owner, List.of(), inside))
                    && first.isEmbedded()) {
                // It is required, and has one valid value.
                ledger.effectKnown(first.field());
            } else if (inside.size() < MANY && inside.stream().noneMatch(Edit::isEmbedded)) {
                inside.forEach(edit -> report(edit.field(), List.of(edit)));
            } else {
                report(name, inside);
            }
        }
    }

    private void report(String name, List<Edit> inside) {
        Edit first = inside.get(0);
        Setup setup = judge.setup;
        inside.forEach(edit -> ledger.effectKnown(edit.field()));
        judge.verdict.report(
                "ignored " + name,
                new Failure(
                        "The field " + name + " changes nothing.",
                        Scenario.checking(
                                List.of(specs.create(specs.with(List.of(first)), List.of(first))),
                                Scenario.Check.ENDS_UNLIKE,
                                List.of(specs.create(Edit.apply(specs.owner, List.of(), List.of(first)), List.of()))),
                        "Tried: "
                                + (inside.size() > 1
                                        ? Ledger.list(
                                                inside.stream().map(Edit::field).toList())
                                        : admission.valuesOf(first.field()).stream()
                                                .map(Edit::title)
                                                .collect(Collectors.joining("; "))),
                        "the reconciler never reads it. If it acts only outside the cluster, "
                                + (setup.subject().isProcess()
                                        ? ""
                                        : "use observing(...); if it acts in time, take the time from context.now(); if it is meant to change nothing, ")
                                + "say so with " + setup.option("withoutEffect", "--without-effect") + "."));
    }
}
