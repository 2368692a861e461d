package dev.watchkeeper.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Setup;
import dev.watchkeeper.testkit.internal.run.State;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.search.Replay;
import dev.watchkeeper.testkit.internal.search.Scenario;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * Finds out whether an operator reaches the same end when it is disturbed. The steps run undisturbed, and then once for
 * each fault, in a new namespace each time: a crash before and after each write, a write that fails or whose answer is
 * lost, a watch that lags, and states that are never seen. Workloads get Pods and claims, which become Ready by
 * themselves.
 *
 * <p>An {@link Exploration} makes up the steps too.
 */
public final class CrashTest {
    /**
     * One run. In the JSON that its methods take, {@code <namespace>} stands for the run's.
     *
     * @param client goes straight to the server, in this run's namespace
     * @param directory for whatever stands for the outside world; its files are part of the end state
     */
    public record Run(String namespace, Client client, Path directory) {
        /** Creates an object, or gives the one that is there this spec or data. */
        public void apply(String json) {
            GenericKubernetesResource wanted = parse(json);
            GenericKubernetesResource live = find(wanted).orElse(null);
            if (live == null) {
                client.create(wanted);
            } else {
                client.jsonPatch(
                        live,
                        wanted.getAdditionalProperties().entrySet().stream()
                                .map(field ->
                                        Map.of("op", "add", "path", "/" + field.getKey(), "value", field.getValue()))
                                .toList());
            }
        }

        /** Changes one field of the object that some JSON names. */
        public void replace(String json, String pointer, Object value) {
            client.jsonPatch(
                    find(parse(json)).orElseThrow(), List.of(Map.of("op", "replace", "path", pointer, "value", value)));
        }

        /** Deletes the object that some JSON names, if it is there. */
        public void delete(String json) {
            find(parse(json)).ifPresent(client::delete);
        }

        private GenericKubernetesResource parse(String json) {
            return Codec.decodeWhatFits(
                    JsonCodec.standard(),
                    Kind.of("v1", "Object"),
                    json.replace(State.NAMESPACE, namespace).getBytes(UTF_8));
        }

        private Optional<GenericKubernetesResource> find(GenericKubernetesResource named) {
            return client.fetch(Kind.of(named.getApiVersion(), named.getKind()), Key.of(named));
        }
    }

    /** Reads an outside system. */
    @FunctionalInterface
    public interface Observer {
        /** What this run has made there: a map, a collection or a text, whose entries are compared by name. */
        Object observe(Run run) throws Exception;
    }

    private final Setup setup;
    private final List<Step> steps = new ArrayList<>();
    private final Map<Scenario.Check, Step> endings = new EnumMap<>(Scenario.Check.class);

    private CrashTest(Setup setup) {
        this.setup = setup;
        setup.namesItsRun = true;
    }

    /**
     * {@code operator} adds the controllers to a new manager. It is called again after each crash, and must share no
     * memory between calls.
     */
    public static CrashTest of(TestCluster cluster, BiConsumer<Manager, Run> operator) {
        return new CrashTest(new Setup(cluster.controlPlane(), operator));
    }

    /** Adds a step. The operator comes to rest after each, unless a fault keeps it from seeing. */
    public CrashTest step(Action<Run> step) {
        steps.add(Step.written("your step " + (steps.size() + 1), step));
        return this;
    }

    /** Adds a step in which {@code context.now()} moves forward, and every retry and delayed reconcile comes due. */
    public CrashTest advance(Duration time) {
        steps.add(Step.advance(time));
        return this;
    }

    /**
     * Adds a step after which the workloads that it changes never become Ready, as with an image that does not exist.
     */
    public CrashTest unhealthyStep(Action<Run> step) {
        steps.add(Step.written("your step " + (steps.size() + 1), step).withBrokenWorkloads());
        return this;
    }

    /** The steps must end as this one alone does. */
    public CrashTest endingLike(Action<Run> step) {
        endings.put(Scenario.Check.ENDS_LIKE, Step.written("", step));
        return this;
    }

    /** The steps must end otherwise than this one alone does, in more than the spec. */
    public CrashTest endingUnlike(Action<Run> step) {
        endings.put(Scenario.Check.ENDS_UNLIKE, Step.written("", step));
        return this;
    }

    /** As {@link Exploration#withSerialization}. */
    public CrashTest withSerialization(KubernetesSerialization serialization) {
        setup.options = cluster -> cluster.withSerialization(serialization);
        return this;
    }

    /** As {@link Exploration#ignoring}. */
    public CrashTest ignoring(String what) {
        setup.ignored.add(what);
        return this;
    }

    /** As {@link Exploration#observing}. */
    public CrashTest observing(Observer state) {
        setup.observers.add(state);
        return this;
    }

    /** As {@link Exploration#cleaningUp}. */
    public CrashTest cleaningUp(Action<Run> cleanup) {
        setup.cleanups.add(cleanup);
        return this;
    }

    /** As {@link Exploration#invariant}. */
    public CrashTest invariant(String name, Action<Run> assertion) {
        setup.invariants.put(name, assertion);
        return this;
    }

    /**
     * Runs everything, and returns how many faults were tried.
     *
     * @throws AssertionError with each distinct failure, if no reconcile succeeds without a fault, or if a difference
     *     shows once and not again
     */
    public int run() {
        if (steps.isEmpty()) {
            throw new IllegalStateException("a crash test needs at least one step");
        }
        List<Scenario> scenarios = new ArrayList<>(List.of(Scenario.of(steps, Disturbance.NONE)));
        endings.forEach((check, other) -> scenarios.add(new Scenario(steps, Disturbance.NONE, check, List.of(other))));
        return Replay.run(setup, scenarios, true).requirePass().coverage().faults();
    }
}
