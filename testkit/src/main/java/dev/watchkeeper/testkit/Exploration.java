package dev.watchkeeper.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.search.Explorer;
import dev.watchkeeper.testkit.internal.search.Goals;
import dev.watchkeeper.testkit.internal.search.Report;
import dev.watchkeeper.testkit.internal.search.Scenario;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import tools.jackson.databind.node.ObjectNode;

/**
 * Finds an operator's bugs from one sample object.
 *
 * <pre>{@code
 * Exploration.of(cluster, (manager, run) -> DbOperator.install(manager)).from(sample).run();
 * }</pre>
 *
 * It reads the CRD's schema, and makes its own scenarios: each field set, changed and removed, each child deleted and
 * edited, and the owner deleted and made again. It runs them on the real API server, undisturbed and then under the
 * faults of a {@link CrashTest}. Fields are named like {@code spec.replicas} or {@code spec.ports[*].name}.
 */
public final class Exploration {
    /**
     * What an exploration has tried.
     *
     * @param fields those whose checks have run
     * @param gaps what a pass does not need and was left out, such as skipped fields and the faults that a larger
     *     budget adds
     */
    public record Coverage(List<String> fields, int faults, int runs, List<String> gaps) {
        @Override
        public String toString() {
            return "Covered " + fields.size() + " fields and " + faults + " faults in " + runs + " runs."
                    + (gaps.isEmpty() ? "" : " Not covered: " + String.join("; ", gaps) + ".");
        }
    }

    private final Setup setup;
    private final Goals goals = new Goals();
    private final List<HasMetadata> samples = new ArrayList<>();
    private KubernetesSerialization serialization = new KubernetesSerialization();

    private Exploration(Setup setup) {
        this.setup = setup;
    }

    /**
     * {@code operator} adds the controllers to a new manager. It is called for each run and after each crash, and must
     * share no memory between calls.
     */
    public static Exploration of(TestCluster cluster, BiConsumer<Manager, CrashTest.Run> operator) {
        return new Exploration(new Setup(cluster.controlPlane(), operator));
    }

    /**
     * Adds objects, typed or not, which each run makes in its own namespace. Those that no controller reconciles are
     * only provided, such as a Secret that the spec names.
     */
    public Exploration from(HasMetadata... samples) {
        this.samples.addAll(List.of(samples));
        return this;
    }

    /** For classes that need a serialisation of their own, as Kotlin's do. */
    public Exploration withSerialization(KubernetesSerialization serialization) {
        this.serialization = serialization;
        setup.options = cluster -> cluster.withSerialization(serialization);
        return this;
    }

    /** Says that a field is meant to be set only at creation, so it is not edited. */
    public Exploration fixed(String field) {
        goals.fixed.add(field);
        return this;
    }

    /** Says that a field is meant to change nothing that a test can see. */
    public Exploration withoutEffect(String field) {
        goals.withoutEffect.add(field);
        return this;
    }

    /** The values to try for a field, in place of generated ones. */
    public Exploration values(String field, Object... values) {
        goals.values.put(field, Arrays.stream(values).map(Json::treeOf).toList());
        return this;
    }

    /**
     * Leaves something out of every comparison: a field, as {@code /status/attempts}; a kind, as
     * {@code PersistentVolumeClaim}; or one object, as {@code Secret login}. Whatever differs between two undisturbed
     * runs is left out by itself.
     */
    public Exploration ignoring(String what) {
        setup.ignored.add(what);
        return this;
    }

    /** Brings an outside system into every comparison. It is read often, so it should be quick. */
    public Exploration observing(CrashTest.Observer state) {
        setup.observers.add(state);
        return this;
    }

    /** Runs after each run, once the operator has stopped, to remove what the run has left outside. */
    public Exploration cleaningUp(Action<CrashTest.Run> cleanup) {
        setup.cleanups.add(cleanup);
        return this;
    }

    /** Adds an assertion that must hold whenever the operator is at rest. */
    public Exploration invariant(String name, Action<CrashTest.Run> assertion) {
        setup.invariants.put(name, assertion);
        return this;
    }

    /** Explores only this field and those inside it. Several calls add up. */
    public Exploration only(String field) {
        goals.only.add(field);
        return this;
    }

    /** Leaves this field and those inside it as the sample has them. */
    public Exploration skipping(String field) {
        goals.skipped.add(field);
        return this;
    }

    /** Does one of {@code count} parts of the search, counted from 1. The search has passed when all parts have. */
    public Exploration part(int number, int count) {
        goals.setPart(number, count);
        return this;
    }

    /**
     * The budget: two minutes by default. If a field is not judged or a write of the samples is not faulted by then,
     * the exploration is inconclusive. A larger budget also adds more values and faults, the same on every machine.
     */
    public Exploration within(Duration budget) {
        goals.setBudget(budget);
        return this;
    }

    /** Orders the scenarios that are equally likely to find a bug: 0 by default. */
    public Exploration seed(long seed) {
        goals.seed = seed;
        return this;
    }

    /**
     * Explores, and logs its progress and what it has covered.
     *
     * @throws AssertionError with each distinct failure, or with what is left if it is inconclusive
     */
    public Coverage run() {
        if (samples.isEmpty()) {
            throw new IllegalStateException("an exploration needs a sample: call from(...)");
        }
        setup.samples.clear();
        samples.forEach(sample -> setup.addSample(
                (ObjectNode) Json.tree(serialization.asJson(sample).getBytes(UTF_8)), ""));
        Report report = Explorer.run(setup, goals).requirePass();
        goals.progress.accept(report.text(Scenario::code));
        return report.coverage();
    }
}
