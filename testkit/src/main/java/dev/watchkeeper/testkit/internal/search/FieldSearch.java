package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.schema.Edit;
import dev.watchkeeper.testkit.internal.schema.SpecEdits;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * Judges the fields of one owner's spec. Each gets one value, and many share a run. The other values of each field, the
 * hostile ones and its removal are extras, with a run each.
 */
final class FieldSearch {
    /** Up to this many fields, each has runs of its own. */
    private static final int FEW = 12;

    /** What stateful operators are most often wrong about, the riskiest first. */
    private static final List<Pattern> STATEFUL = Stream.of(
                    "storage|capacity|(disk|volume|storage)Size",
                    "replicas|instances|members|nodes|size",
                    "image|version")
            .map(names -> Pattern.compile("(?i)[^\\[]*\\.(" + names + ")"))
            .toList();

    private static final int MOST_STATEFUL = 6;

    /** These stop the operator, so an edit of one rightly ends otherwise than a fresh spec, and hides all others. */
    private static final Pattern PAUSES =
            Pattern.compile("(?i).*\\.[^.]*(pause|suspend|unmanaged|hibernat|freeze|frozen)[^.]*");

    final Ledger ledger;
    private final Specs specs;
    private final Goals goals;
    private final Agenda agenda;
    private final JsonNode schema;
    private final SpecEdits edits;
    private final Admission admission;
    private final EditChecks checks;
    private final List<List<Edit>> taken = new ArrayList<>();

    FieldSearch(Specs specs, Goals goals, Agenda agenda, FaultPlan faults) {
        this.specs = specs;
        this.goals = goals;
        this.agenda = agenda;
        schema = specs.judge.trials.schemaOf(specs.owner);
        edits = new SpecEdits(schema, Step.withheld(specs.owner), goals.values, specs.judge.setup.samples);
        ledger = new Ledger(
                fields(),
                edits.leaves().stream().filter(inScope()).collect(Collectors.toCollection(LinkedHashSet::new)));
        admission = new Admission(specs, edits, ledger);
        checks = new EditChecks(
                specs,
                admission,
                ledger,
                agenda,
                faults,
                edit -> edit.sort() == Edit.Sort.IMMUTABLE || pauses(edit) || Goals.isAmong(goals.fixed, edit.field()));
    }

    Set<String> fields() {
        return edits.byField().keySet();
    }

    /** What the schema has and no edit reaches: fields beside the spec, and a spec that names no fields. */
    List<String> beyondReach() {
        JsonNode spec = schema.at("/properties/spec");
        boolean shapeless = fields().isEmpty()
                && (spec.has("additionalProperties")
                        || spec.has("items")
                        || spec.has("x-kubernetes-preserve-unknown-fields"));
        return schema.path("properties").propertyNames().stream()
                .filter(name -> name.equals("spec")
                        ? shapeless
                        : !name.matches("apiVersion|kind|metadata|status")
                                && fields().stream().noneMatch(field -> Goals.isWithin(name, field)))
                .toList();
    }

    Set<String> maintained() {
        return checks.maintained();
    }

    /** A part has whole fields of the spec, as what is inside one field belongs together. */
    private Predicate<String> inScope() {
        List<String> tops = fields().stream().map(FieldSearch::topOf).distinct().toList();
        return field -> !Goals.isAmong(goals.skipped, field)
                && (goals.only.isEmpty() || Goals.isAmong(goals.only, field))
                && goals.isInPart(tops.indexOf(topOf(field)));
    }

    static String topOf(String field) {
        return field.replaceFirst("^([^.]+\\.[^.\\[]+).*", "$1");
    }

    private static boolean pauses(Edit edit) {
        return edit.value().isBoolean()
                && !edit.isEmbedded()
                && PAUSES.matcher(edit.field()).matches();
    }

    private List<Edit> firstEdits(Predicate<String> fields) {
        return edits.leaves().stream()
                .filter(fields)
                .flatMap(leaf -> admission.valuesOf(leaf).stream().limit(1))
                .toList();
    }

    void plan() {
        for (String leaf : edits.leaves()) {
            if (Goals.isAmong(goals.withoutEffect, leaf)) {
                ledger.effectKnown(leaf);
            }
            if (admission.valuesOf(leaf).isEmpty()) {
                giveUpOn(leaf);
            }
        }
        List<Edit> first = firstEdits(ledger::has);
        List<Edit> own = first.stream().filter(edit -> !edit.isEmbedded()).toList();
        List<Edit> stateful = stateful(own);
        for (Edit edit : stateful) {
            agenda.require(Agenda.Rank.SINGLE_FIELDS, edit.field(), "edits of fields", () -> judge(List.of(edit)));
        }
        Map<String, List<Edit>> groups = Groups.without(first, stateful).stream()
                .collect(Collectors.groupingBy(
                        edit -> edit.isEmbedded()
                                ? edit.sort() + " " + edit.variant()
                                : own.size() <= FEW || pauses(edit) ? edit.field() : "",
                        LinkedHashMap::new,
                        Collectors.toList()));
        groups.forEach((id, group) -> agenda.require(Agenda.Rank.GROUPS, id, "edits of fields", () -> {
            if (group.get(0).sort() == Edit.Sort.UNUSABLE) {
                judgeUnusable(group);
            } else {
                judge(group);
            }
        }));
        agenda.require(Agenda.Rank.EFFECTS, "", "searches for ignored fields", () -> finish(stateful));
        Predicate<String> inScope = inScope();
        edits.byField().values().stream()
                .flatMap(List::stream)
                .filter(edit -> !edit.isEmbedded() && inScope.test(edit.field()))
                .filter(edit -> edit.sort() != Edit.Sort.SHAPE
                        || goals.skipped.stream().noneMatch(skipped -> Goals.isWithin(edit.field(), skipped)))
                .forEach(this::addExtra);
    }

    private static List<Edit> stateful(List<Edit> own) {
        return STATEFUL.stream()
                .flatMap(names -> own.stream()
                        .filter(edit -> names.matcher(edit.field()).matches())
                        .sorted(Comparator.comparingInt(edit -> edit.field().length()))
                        .limit(MOST_STATEFUL / 3 + 1))
                .limit(MOST_STATEFUL)
                .toList();
    }

    private void addExtra(Edit edit) {
        int depth = edit.field().split("\\.", -1).length - 2;
        int later = 2 * Math.max(0, depth - 1)
                + (edit.value().isMissingNode()
                        ? 0
                        : edit.sort() == Edit.Sort.HOSTILE ? 3 : Math.min(edit.rank() * 2, 4));
        agenda.addExtra(Agenda.Rank.EXTRAS, later, edit.title(), "edits", () -> {
            List<Edit> alone = List.of(edit);
            if (!checks.hasChecked(alone)
                    && specs.judge.trials.refusalOf(specs.with(alone)).isEmpty()) {
                if (admission.takes(alone)) {
                    checks.check(alone);
                } else {
                    checks.checkUndo(alone);
                }
            }
        });
    }

    private void judge(List<Edit> group) {
        for (List<Edit> part : admission.admit(group)) {
            taken.add(part);
            checks.check(part);
        }
    }

    /** Nothing is lost if the operator ignores these. It must only survive them. */
    private void judgeUnusable(List<Edit> group) {
        Optional<ApiException> invalid = specs.judge.trials.refusalOf(specs.with(group));
        if (invalid.isEmpty()) {
            checks.checkUndo(group);
            group.forEach(ledger::settled);
        } else if (Groups.units(group) > 1) {
            Groups.split(group, Landings.refusedBy(List.of(invalid.get()), group))
                    .forEach(this::judgeUnusable);
        } else {
            group.forEach(edit -> ledger.excused(edit.field()));
        }
    }

    private void finish(List<Edit> stateful) {
        for (List<Edit> group : List.copyOf(admission.handedOn())) {
            checks.checkUndo(group);
            group.forEach(ledger::refused);
        }
        List.copyOf(admission.refused()).stream()
                .filter(field -> !ledger.isJudged(field))
                .forEach(this::tryBesideOthers);
        List<Edit> switches = edits.leaves().stream()
                .filter(leaf -> edits.hasAllValuesOf(leaf) && !Goals.isAmong(goals.skipped, leaf))
                .flatMap(leaf -> admission.valuesOf(leaf).stream())
                .filter(edit ->
                        !edit.isEmbedded() && !pauses(edit) && !edit.value().isMissingNode())
                .toList();
        List<Edit> later = stateful.stream()
                .filter(edit -> !ledger.needsEffect(edit.field()))
                .toList();
        new EffectSearch(specs, admission, ledger, group -> {
                    if (!checks.hasChecked(group) && admission.takes(group)) {
                        checks.check(group);
                    }
                })
                .run(List.copyOf(taken), this::everything, switches, later);
    }

    /** A value that is refused by itself may need the fields beside it. */
    private void tryBesideOthers(String field) {
        List<Edit> beside = taken.stream()
                .flatMap(List::stream)
                .filter(edit -> !edit.isEmbedded()
                        && !pauses(edit)
                        && (topOf(edit.field()).equals(topOf(field))
                                || topOf(field).equals(field)))
                .toList();
        Optional<List<Edit>> group = admission.valuesOf(field).stream()
                .filter(edit -> !beside.isEmpty())
                .limit(3)
                .map(edit -> Groups.join(beside, List.of(edit)))
                .filter(admission::takes)
                .findFirst();
        if (group.isPresent()) {
            taken.add(group.get());
            checks.check(group.get());
            return;
        }
        List<Edit> first = admission.valuesOf(field).subList(0, 1);
        if (edits.hasAllValuesOf(field)
                && specs.judge.trials.refusalOf(specs.with(first)).isEmpty()) {
            checks.checkUndo(first);
            Moment fresh = specs.fresh(first);
            if (specs.judge.isFaulty(fresh)
                    || (fresh.isReached() && specs.isRefused(fresh, first, specs.sample.base))) {
                ledger.refused(first.get(0));
                return;
            }
        }
        giveUpOn(field);
    }

    private void giveUpOn(String field) {
        Setup setup = specs.judge.setup;
        List<Edit> values = admission.valuesOf(field);
        if (values.isEmpty() && (edits.hasAllValuesOf(field) || goals.values.containsKey(field))) {
            ledger.excused(field);
        } else if (!values.isEmpty() && edits.isInsideType(field) && edits.hasAllValuesOf(field)) {
            ledger.refused(values.get(0));
        } else {
            String why = goals.values.containsKey(field)
                    ? specs.judge
                            .trials
                            .refusalOf(specs.with(values.subList(0, 1)))
                            .map(refusal -> " (" + Failures.serverMessage(refusal) + ")")
                            .orElse("")
                    : "";
            ledger.undecided(
                    field,
                    "No value that was tried is accepted for {}" + why + ". Give one with "
                            + setup.option("values", "--value")
                            + ", give what it names to " + setup.option("from", "--sample")
                            + ", or leave the field out with " + setup.option("skipping", "--skip") + ".");
        }
    }

    /** With the fields that another part of the search judges, as one of those may turn on one of these. */
    private List<Edit> everything() {
        List<List<Edit>> parts = new ArrayList<>(taken);
        List<Edit> foreign = firstEdits(leaf -> !ledger.has(leaf) && !Goals.isAmong(goals.skipped, leaf)).stream()
                .filter(edit -> !edit.isEmbedded() && !pauses(edit))
                .toList();
        if (!foreign.isEmpty()) {
            parts.addAll(admission.admit(foreign));
        }
        parts.removeIf(part -> part.stream()
                .anyMatch(edit -> edit.variant() > 0 || pauses(edit) || edit.sort() == Edit.Sort.IMMUTABLE));
        List<Edit> all = parts.stream().reduce(List.of(), Groups::join);
        if (all.isEmpty() || admission.takes(all)) {
            return all;
        }
        all = List.of();
        for (List<Edit> part : parts) {
            all = admission.takes(Groups.join(all, part)) ? Groups.join(all, part) : all;
        }
        return all;
    }
}
