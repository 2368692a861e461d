package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.client.Config;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import tools.jackson.databind.node.ObjectNode;

/** What a test's user has said, beyond its steps. Only the test's builder changes it. */
public final class Setup {
    public final ControlPlane plane;
    public final List<String> ignored = new ArrayList<>();
    public final List<CrashTest.Observer> observers = new ArrayList<>();
    public final List<Action<CrashTest.Run>> cleanups = new ArrayList<>();
    public final Map<String, Action<CrashTest.Run>> invariants = new LinkedHashMap<>();
    public final List<ObjectNode> samples = new ArrayList<>();

    /** Whether an object in another namespace must have the run's namespace in its name. */
    public boolean namesItsRun;

    public UnaryOperator<Cluster> options = UnaryOperator.identity();
    private final Subject subject;
    private SampleSecrets secrets = new SampleSecrets(List.of());

    public Setup(ControlPlane plane, BiConsumer<Manager, CrashTest.Run> operator) {
        this.plane = plane;
        subject = new ManagerSubject(this, operator);
    }

    public Setup(ControlPlane plane, Subject subject) {
        this.plane = plane;
        this.subject = subject;
    }

    /** Keeps what a user would write, of an object that may come from a cluster. An empty namespace is the run's. */
    public void addSample(ObjectNode object, String namespace) {
        if (!object.at("/metadata/name").isString()) {
            throw new IllegalArgumentException(
                    "the sample " + object.path("kind").asString("") + " has no name");
        }
        ObjectNode sample = object.deepCopy().without("status");
        ObjectNode metadata = sample.withObject("/metadata").retain("name", "labels", "annotations");
        if (!namespace.isEmpty()) {
            metadata.put("namespace", namespace);
        }
        // It repeats a Secret's values.
        if (metadata.get("annotations") instanceof ObjectNode annotations) {
            annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        }
        samples.add(sample);
        secrets = new SampleSecrets(samples);
    }

    /** A text without the values of the Secrets among the samples. */
    public String masked(String text) {
        return secrets.masked(text);
    }

    /** Whether all objects of a kind, or the one with this title, are left out of comparisons. */
    boolean ignores(String kind, String title) {
        return ignored.contains(kind) || ignored.contains(title);
    }

    public Subject subject() {
        return subject;
    }

    /** How this user says something: by a test's method, or by the command's option. */
    public String option(String method, String flag) {
        return subject.isProcess() ? flag : method + "(...)";
    }

    Cluster cluster(String namespace) {
        Config config = plane.config();
        config.setNamespace(namespace);
        return options.apply(Cluster.of(config));
    }

    public boolean isSampleKind(String kind) {
        return samples.stream()
                .anyMatch(sample -> sample.path("kind").asString().equals(kind));
    }
}
