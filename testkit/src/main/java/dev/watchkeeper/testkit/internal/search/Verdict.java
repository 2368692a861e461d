package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The failures and doubts of a search so far, and its report. No text leaves it with a Secret's value. */
final class Verdict {
    private final Setup setup;
    private final Consumer<String> progress;
    private final Map<String, Failure> failures = new LinkedHashMap<>();
    private final Map<String, String> doubts = new LinkedHashMap<>();
    private final Set<String> unsteady = new TreeSet<>();
    private final List<String> neverStruck = new ArrayList<>();
    private final long began = System.nanoTime();
    private int timesFailed;
    private Duration firstFound = Duration.ZERO;

    Verdict(Setup setup, Consumer<String> progress) {
        this.setup = setup;
        this.progress = progress;
    }

    boolean hasReported(String signature) {
        return failures.containsKey(signature);
    }

    /** How often a check has failed, also where that had been reported before. */
    int timesFailed() {
        return timesFailed;
    }

    void countFailure() {
        timesFailed++;
    }

    /** Two failures are one if they are about the same things. */
    static String signature(String subject, List<Difference> differences) {
        return subject + differences.stream().map(Difference::thing).collect(Collectors.toCollection(TreeSet::new));
    }

    void report(String signature, Failure failure) {
        timesFailed++;
        firstFound = failures.isEmpty() ? elapsed() : firstFound;
        if (!failures.containsKey(signature)) {
            progress.accept("Found after " + elapsed().toSeconds() + " s: " + setup.masked(failure.headline()));
        }
        failures.merge(
                signature,
                failure,
                (old, fresh) ->
                        fresh.scenario().steps().size() < old.scenario().steps().size() ? fresh : old);
    }

    /** Notes something that keeps the search from a pass. */
    void doubt(String signature, String text) {
        doubts.putIfAbsent(signature, text);
    }

    /** For a crash at a write that the operator makes only sometimes. */
    void neverStruck(Disturbance fault) {
        neverStruck.add(fault.describe(""));
    }

    /** For a value that differs between undisturbed runs, and is therefore not compared. */
    void unsteady(String key) {
        unsteady.add(key);
    }

    /** These vary from one search to the next, so they are no part of its coverage. */
    private String remarks() {
        return (neverStruck.isEmpty()
                        ? ""
                        : " Never struck, as the write did not come again: " + Ledger.list(neverStruck) + ".")
                + (unsteady.isEmpty()
                        ? ""
                        : " Not compared, as it differs between undisturbed runs: "
                                + setup.masked(Ledger.list(List.copyOf(unsteady))) + ".");
    }

    Duration elapsed() {
        return Clock.SYSTEM.since(began);
    }

    boolean hasFailures() {
        return !failures.isEmpty();
    }

    int failureCount() {
        return failures.size();
    }

    Report conclude(List<String> left, Exploration.Coverage coverage, String summary) {
        return new Report(
                failures.values().stream()
                        .map(each -> new Failure(
                                setup.masked(each.headline()),
                                each.scenario(),
                                setup.masked(each.evidence()),
                                each.likelyCause()))
                        .toList(),
                Stream.concat(
                                left.stream(),
                                doubts.entrySet().stream()
                                        .filter(each -> !failures.containsKey(each.getKey()))
                                        .map(Map.Entry::getValue))
                        .map(setup::masked)
                        .toList(),
                coverage,
                (failures.isEmpty() ? "" : "The first was found after " + Math.max(1, firstFound.toSeconds()) + " s. ")
                        + summary
                        + remarks());
    }
}
