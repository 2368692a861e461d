package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/** Makes scenarios from an operator's samples: its owners deleted, its children disturbed, and its fields edited. */
public final class Explorer {
    private final Judge judge;
    private final Goals goals;
    private final Agenda agenda;
    private final Setup setup;
    private final List<FieldSearch> fields = new ArrayList<>();
    private final List<String> left = new ArrayList<>();
    private final FaultPlan faults;

    private Explorer(Judge judge, Goals goals) {
        this.judge = judge;
        this.goals = goals;
        setup = judge.setup;
        agenda = new Agenda(goals, judge);
        faults = new FaultPlan(judge, goals, agenda);
    }

    /** An interrupt ends it early. */
    public static Report run(Setup setup, Goals goals) {
        try (var judge = new Judge(setup, goals.progress)) {
            var explorer = new Explorer(judge, goals);
            explorer.checkSamples();
            try {
                explorer.explore();
            } catch (Agenda.Over over) {
                // What is left is told below.
            } catch (AssertionError | ApiException e) {
                if (e.getCause() != null
                        && judge.trials.played() == 1
                        && !Thread.currentThread().isInterrupted()) {
                    throw e;
                }
                if (!Thread.currentThread().isInterrupted()) {
                    explorer.left.add(String.valueOf(e.getMessage()));
                }
            }
            return explorer.conclude(Thread.interrupted());
        }
    }

    /** A cluster-scoped sample can meet an object that another test has left. It then gets another name. */
    private void checkSamples() {
        for (ObjectNode sample : setup.samples) {
            String name = sample.at("/metadata/name").asString();
            Optional<ApiException> refusal = judge.trials.refusalOf(sample);
            boolean named = setup.samples.stream()
                    .anyMatch(other -> !other.equals(sample) && Json.text(other).contains("\"" + name + "\""));
            for (int number = 2; !named && refusal.filter(e -> e.code() == 409).isPresent(); number++) {
                sample.withObject("/metadata").put("name", name + "-" + number);
                refusal = judge.trials.refusalOf(sample);
            }
            refusal.ifPresent(e -> {
                throw new IllegalArgumentException(
                        "the sample " + Step.titleOf(sample)
                                + (e.code() == 409
                                        ? " exists already, as another test has left it; delete it, or rename the sample"
                                        : " is refused: " + setup.masked(Failures.serverMessage(e))),
                        e);
            });
        }
    }

    private void explore() {
        Moment base = judge.first(List.of(Step.all(setup.samples.stream()
                .map(each -> Step.apply("create " + Step.titleOf(each), each))
                .toList())));
        if (!base.isReached()
                || !base.result().restless.isEmpty()
                || base.result().broken != null
                || base.state().troubles().stream().anyMatch(RunChecks::isBug)) {
            left.add("Nothing else was tried, as the sample itself fails.");
            return;
        }
        var sample = new SampleRun(judge, base);
        if (!sample.isFinished()) {
            left.add((setup.subject().isProcess() ? "The operator's later steps were not tested" : "Nothing was tested")
                    + ", as the samples are never reconciled to the end. Give what they need to "
                    + setup.option("from", "--sample") + " as well."
                    + Judge.troublesOf(base.state()) + sample.notReady());
            if (!setup.subject().isProcess()) {
                return;
            }
        }
        base.result()
                .owners
                .forEach(owner -> fields.add(new FieldSearch(new Specs(sample, owner), goals, agenda, faults)));
        requireKnownFields();
        var owners = new OwnerSearch(sample, goals, agenda, faults);
        owners.plan(() ->
                fields.stream().flatMap(search -> search.maintained().stream()).collect(Collectors.toSet()));
        faults.addOfSample(base, 0, true);
        fields.forEach(FieldSearch::plan);
        agenda.run(() -> "After " + judge.verdict.elapsed().toSeconds() + " s: "
                + fields.stream()
                        .mapToInt(search -> search.ledger.judgedLeaves())
                        .sum() + " of "
                + fields.stream().mapToInt(search -> search.ledger.leaves()).sum() + " fields judged, faults tried: "
                + faults.tried() + ", failures: " + judge.verdict.failureCount());
    }

    private void requireKnownFields() {
        Set<String> known = fields.stream()
                .flatMap(search -> Stream.concat(search.fields().stream(), search.beyondReach().stream()))
                .collect(Collectors.toCollection(LinkedHashSet::new));
        Stream.of(goals.fixed, goals.withoutEffect, goals.only, goals.skipped, goals.values.keySet())
                .flatMap(Set::stream)
                .filter(field -> known.stream().noneMatch(each -> Goals.isWithin(field, each)))
                .findFirst()
                .ifPresent(field -> {
                    String near = field.replaceFirst("\\.[^.]*$", "");
                    List<String> beside = known.stream()
                            .filter(each -> each.replaceFirst("\\.[^.]*$", "").equals(near))
                            .toList();
                    throw new IllegalArgumentException("there is no field " + field + "; the fields are "
                            + Text.shorten((beside.isEmpty() ? known : beside).toString(), 1000));
                });
    }

    private Report conclude(boolean interrupted) {
        String due = agenda.left(true);
        List<String> unreached = fields.stream()
                .flatMap(search -> search.ledger.unreached().stream())
                .toList();
        if (!due.isEmpty() || !unreached.isEmpty() || interrupted) {
            left.add((interrupted
                            ? "The search was stopped"
                            : left.stream().anyMatch(each -> each.startsWith("the scenario failed"))
                                    ? "The search ended there"
                                    : "The budget of " + Durations.text(goals.budget) + " ran out")
                    + (due.isEmpty() ? "" : ", before these: " + due) + "."
                    + (unreached.isEmpty() ? "" : " Not judged: " + Ledger.list(unreached) + ".")
                    + " Raise the budget with " + setup.option("within", "--within") + ", split the search with "
                    + setup.option("part", "--part")
                    + ", or narrow it with " + setup.option("only", "--only") + " or "
                    + setup.option("skipping", "--skip") + ".");
        }
        fields.forEach(search -> left.addAll(search.ledger.undecided()));
        List<String> gaps = new ArrayList<>();
        for (FieldSearch search : fields) {
            gaps.addAll(search.ledger.gaps());
            List<String> beyond = search.beyondReach().stream()
                    .filter(name -> !goals.skipped.contains(name))
                    .toList();
            if (!beyond.isEmpty() && goals.only.isEmpty()) {
                left.add("Only the named fields of a spec are explored, so these were not: " + Ledger.list(beyond)
                        + ". Set some in the sample if the spec is open, or leave them out with "
                        + setup.option("skipping", "--skip") + ".");
            }
        }

        if (!goals.only.isEmpty()) {
            gaps.add("the fields outside " + String.join(", ", goals.only));
        }
        if (!goals.skipped.isEmpty()) {
            gaps.add("the skipped " + String.join(", ", goals.skipped));
        }
        if (goals.parts > 1) {
            gaps.add("the other parts of " + goals.parts);
        }
        if (!agenda.left(false).isEmpty()) {
            gaps.add("the extras that a larger budget adds, beginning with " + agenda.left(false));
        }
        var coverage = new Exploration.Coverage(
                fields.stream()
                        .flatMap(search -> search.ledger.covered().stream())
                        .toList(),
                faults.tried(),
                judge.trials.played(),
                gaps);
        return judge.verdict.conclude(left, coverage, coverage + " The seed was " + goals.seed + ".");
    }
}
