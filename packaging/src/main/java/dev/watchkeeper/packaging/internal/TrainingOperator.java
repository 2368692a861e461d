package dev.watchkeeper.packaging.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An operator that takes the paths which most do: it is elected, makes and edits children, reports, and cleans up. */
public final class TrainingOperator {
    private static final int OWNERS = 40;
    private static final String POD =
            "{\"containers\": [{\"name\": \"app\", \"image\": \"IMAGE\", \"ports\": [{\"containerPort\": 80}], \"env\": [{\"name\": \"A\", \"value\": \"b\"}],"
                    + " \"resources\": {\"requests\": {\"cpu\": \"1\"}}, \"readinessProbe\": {\"httpGet\": {\"port\": 80}}}]}";

    @Group("training.watchkeeper.dev")
    @Version("v1")
    @Plural("exercises")
    public static final class Exercise extends CustomResource<Spec, Status> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    public record Spec(String image, int replicas) {}

    public record Status(
            String image,
            @Nullable Long observedGeneration,
            @Nullable List<Condition> conditions) {}

    private TrainingOperator() {}

    public static void run(Path kubeconfig) throws IOException, InterruptedException {
        try (Manager user = Manager.builder()
                .cluster(Cluster.fromKubeconfig(kubeconfig, null))
                .build()) {
            IntStream.range(0, OWNERS).forEach(i -> user.client().apply(owner(i, "app:1")));
            // The second finds the first one's work done, as after a restart.
            for (String image : List.of("app:2", "app:3")) {
                try (Manager operator = Manager.builder()
                        .cluster(Cluster.fromKubeconfig(kubeconfig, null))
                        .leaderElection("training")
                        .listen("127.0.0.1", 0)
                        .build()) {
                    install(operator);
                    Informer<Exercise> owners = operator.informer(Exercise.class);
                    operator.start();
                    owners.awaitSync(Duration.ofMinutes(1));
                    await(() -> owners.list().stream()
                            .allMatch(each -> each.decode().getStatus() != null));
                    IntStream.range(0, OWNERS).forEach(i -> user.client().apply(owner(i, image)));
                    await(() -> owners.list().stream()
                            .allMatch(each -> each.decode().getStatus().image().equals(image)));
                    user.client().delete(user.client().apply(owner(OWNERS, image)));
                    for (String path : List.of("/healthz", "/readyz", "/metrics")) {
                        try (var socket = new Socket(
                                InetAddress.getLoopbackAddress(),
                                operator.address().orElseThrow().getPort())) {
                            socket.getOutputStream().write(("GET " + path + " HTTP/1.0\r\n\r\n").getBytes(UTF_8));
                            socket.getInputStream().readAllBytes();
                        }
                    }
                }
            }
        }
    }

    private static void await(BooleanSupplier condition) {
        Deadline.after(Clock.SYSTEM, Duration.ofMinutes(2)).awaitUntil(condition);
        if (!condition.getAsBoolean()) {
            throw new IllegalStateException("the training's operator has not converged");
        }
    }

    private static Exercise owner(int number, String image) {
        var owner = new Exercise();
        owner.getMetadata().setName("owner-" + number);
        owner.setSpec(new Spec(image, 1));
        return owner;
    }

    private static void install(Manager manager) {
        var json = new KubernetesSerialization();
        manager.controller(Exercise.class)
                .owns(ConfigMap.class)
                .owns(Secret.class)
                .owns(Service.class)
                .owns(Deployment.class)
                .owns(Pod.class)
                .reportsReady()
                .finalizer(
                        "training.watchkeeper.dev/rest",
                        (owner, context) -> context.event("Rested", "The exercise is over"))
                .reconcile((owner, context) -> {
                    String name = owner.getMetadata().getName();
                    String head = "{\"metadata\": {\"name\": \"" + name + "\", \"labels\": {\"app\": \"a\"}}, ";
                    String pod = POD.replace("IMAGE", owner.getSpec().image());
                    context.ensure(
                            Secret.class,
                            name,
                            () -> json.unmarshal(head + "\"stringData\": {\"a\": \"b\"}}", Secret.class));
                    context.applyAll(List.of(
                            new ConfigMapBuilder()
                                    .withNewMetadata()
                                    .withName(name)
                                    .endMetadata()
                                    .addToData("image", owner.getSpec().image())
                                    .build(),
                            new ServiceBuilder()
                                    .withNewMetadata()
                                    .withName(name)
                                    .endMetadata()
                                    .withNewSpec()
                                    .addToSelector("app", "a")
                                    .addNewPort()
                                    .withPort(80)
                                    .endPort()
                                    .endSpec()
                                    .build()));
                    Pod made = context.apply(json.unmarshal(head + "\"spec\": " + pod + "}", Pod.class));
                    Rollout.of(context.apply(new DeploymentBuilder()
                            .withNewMetadata()
                            .withName(name)
                            .endMetadata()
                            .withNewSpec()
                            .withReplicas(owner.getSpec().replicas())
                            .withNewSelector()
                            .addToMatchLabels("app", "a")
                            .endSelector()
                            .withNewTemplate()
                            .withSpec(made.getSpec())
                            .endTemplate()
                            .endSpec()
                            .build()));
                    context.prune(ConfigMap.class);
                    context.setStatus(new Status(owner.getSpec().image(), null, null));
                    return Result.done();
                });
    }
}
