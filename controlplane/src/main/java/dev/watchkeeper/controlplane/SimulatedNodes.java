package dev.watchkeeper.controlplane;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.controlplane.internal.PodStatuses;
import io.fabric8.kubernetes.api.model.DeleteOptionsBuilder;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.HostPathVolumeSource;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeBuilder;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimBuilder;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimSpec;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.storage.StorageClassBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.NonDeletingOperation;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import java.io.Closeable;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stands in for three kubelets, a volume provisioner and a load balancer. It writes statuses, and runs nothing. */
final class SimulatedNodes implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(SimulatedNodes.class);
    private static final String NAME = "simulated";
    private static final String ANNOTATION = "watchkeeper.dev/simulate";
    private static final long RETRY_MILLIS = 1000;

    private record Rule(Predicate<Pod> pods, PodBehavior behavior) {}

    private final KubernetesClient client;
    private final Deque<Rule> rules = new ConcurrentLinkedDeque<>();
    private final List<SharedIndexInformer<?>> informers = new ArrayList<>();
    private final ScheduledExecutorService worker = Executors.newSingleThreadScheduledExecutor(task -> {
        var thread = new Thread(task, "watchkeeper-simulated-nodes");
        thread.setDaemon(true);
        return thread;
    });
    private final Runnable revisitPods;
    private int addresses;

    SimulatedNodes(KubernetesClient client) {
        this.client = client;
        IntStream.rangeClosed(1, 3).forEach(this::register);
        client.resource(new StorageClassBuilder()
                        .withNewMetadata()
                        .withName(NAME)
                        .addToAnnotations("storageclass.kubernetes.io/is-default-class", "true")
                        .endMetadata()
                        .withProvisioner("watchkeeper.dev/" + NAME)
                        .withAllowVolumeExpansion(true)
                        .build())
                .serverSideApply();
        follow(PersistentVolumeClaim.class, this::provision);
        follow(PersistentVolume.class, this::reclaim);
        follow(Service.class, this::balance);
        revisitPods = follow(Pod.class, this::run);
    }

    /** The newest rule that matches a Pod counts. */
    Closeable add(Predicate<Pod> pods, PodBehavior behavior) {
        var rule = new Rule(pods, behavior);
        rules.push(rule);
        revisitPods.run();
        return () -> {
            rules.remove(rule);
            revisitPods.run();
        };
    }

    private void register(int number) {
        String name = "node-" + number;
        Map<String, Quantity> room = Map.of(
                "cpu",
                new Quantity("1000"),
                "memory",
                new Quantity("10Ti"),
                "ephemeral-storage",
                new Quantity("100Ti"),
                "pods",
                new Quantity("10000"));
        client.resource(new NodeBuilder()
                        .withNewMetadata()
                        .withName(name)
                        .withLabels(Map.of(
                                "kubernetes.io/hostname",
                                name,
                                "kubernetes.io/os",
                                "linux",
                                "kubernetes.io/arch",
                                "amd64",
                                "topology.kubernetes.io/zone",
                                "zone-" + number))
                        .endMetadata()
                        .withNewStatus()
                        .withCapacity(room)
                        .withAllocatable(room)
                        .addNewCondition()
                        .withType("Ready")
                        .withStatus("True")
                        .endCondition()
                        .endStatus()
                        .build())
                .createOr(NonDeletingOperation::update);
        // Admission taints a new node as not ready, for a controller that does not run here.
        client.nodes().withName(name).patch(PatchContext.of(PatchType.JSON_MERGE), "{\"spec\":{\"taints\":null}}");
    }

    /** Acts on each change of a kind. The result acts on all objects again. */
    private <T extends HasMetadata> Runnable follow(Class<T> type, Consumer<T> action) {
        SharedIndexInformer<T> informer =
                client.resources(type).inAnyNamespace().runnableInformer(0);
        Consumer<T> changed = object -> schedule(
                () -> Optional.ofNullable(informer.getStore().get(object)).ifPresent(action), 0);
        informer.addEventHandler(new ResourceEventHandler<>() {
            @Override
            public void onAdd(T object) {
                changed.accept(object);
            }

            @Override
            public void onUpdate(T old, T object) {
                changed.accept(object);
            }

            @Override
            public void onDelete(T object, boolean missed) {}
        });
        informers.add(informer.run());
        return () -> informer.getStore().list().forEach(changed);
    }

    private void schedule(Runnable step, long millis) {
        try {
            var unused = worker.schedule(() -> attempt(step), millis, TimeUnit.MILLISECONDS);
        } catch (RejectedExecutionException closed) {
            log.debug("The simulated nodes have stopped");
        }
    }

    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            // After a conflict or a deletion, the change that caused it is on its way.
            if (!(e instanceof KubernetesClientException refusal
                            && (refusal.getCode() == 409 || refusal.getCode() == 404))
                    && !worker.isShutdown()) {
                log.warn("A simulated node will try again: {}", e.toString());
                schedule(step, RETRY_MILLIS);
            }
        }
    }

    private void run(Pod pod) {
        if (pod.getSpec().getNodeName() == null) {
            return;
        }
        boolean deleted = pod.getMetadata().getDeletionTimestamp() != null;
        if (!List.of("Succeeded", "Failed").contains(pod.getStatus().getPhase())) {
            addresses += pod.getStatus().getPodIP() == null ? 1 : 0;
            PodStatus status = PodStatuses.of(
                    pod,
                    deleted ? PodBehavior.FAIL : behaviorOf(pod),
                    "10.244." + (addresses / 250 % 250) + "." + (addresses % 250 + 1));
            if (!status.equals(pod.getStatus())) {
                client.resource(new PodBuilder(pod).withStatus(status).build())
                        .lockResourceVersion()
                        .updateStatus();
                if (!deleted && behaviorOf(pod) == PodBehavior.CRASH_LOOP) {
                    warnOfBackOff(pod);
                }
            }
        } else if (deleted && pod.getMetadata().getDeletionGracePeriodSeconds() > 0) {
            // By UID, as a StatefulSet may have reused the name already.
            client.raw(
                    "/api/v1/namespaces/" + pod.getMetadata().getNamespace() + "/pods/"
                            + pod.getMetadata().getName(),
                    "DELETE",
                    new DeleteOptionsBuilder()
                            .withGracePeriodSeconds(0L)
                            .withNewPreconditions(null, pod.getMetadata().getUid())
                            .build());
        }
    }

    private void warnOfBackOff(Pod pod) {
        ObjectMeta metadata = pod.getMetadata();
        String container = pod.getSpec().getContainers().get(0).getName();
        String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
        client.resource(new EventBuilder()
                        .withNewMetadata()
                        .withNamespace(metadata.getNamespace())
                        .withGenerateName(metadata.getName() + "-")
                        .endMetadata()
                        .withInvolvedObject(new ObjectReference(
                                "v1",
                                "spec.containers{" + container + "}",
                                "Pod",
                                metadata.getName(),
                                metadata.getNamespace(),
                                metadata.getResourceVersion(),
                                metadata.getUid()))
                        .withType("Warning")
                        .withReason("BackOff")
                        .withMessage("Back-off restarting failed container " + container + " in pod "
                                + metadata.getName() + "_" + metadata.getNamespace() + "(" + metadata.getUid() + ")")
                        .withNewSource("kubelet", pod.getSpec().getNodeName())
                        .withCount(1)
                        .withFirstTimestamp(now)
                        .withLastTimestamp(now)
                        .build())
                .create();
    }

    private PodBehavior behaviorOf(Pod pod) {
        String asked = pod.getMetadata().getAnnotations().getOrDefault(ANNOTATION, "run");
        return rules.stream()
                .filter(rule -> rule.pods.test(pod))
                .map(Rule::behavior)
                .findFirst()
                .or(() -> Arrays.stream(PodBehavior.values())
                        .filter(each -> each.name().replace('_', '-').equalsIgnoreCase(asked.strip()))
                        .findFirst())
                .orElseGet(() -> {
                    log.warn(
                            "The Pod {} hangs, as its annotation {} is none of run, fail, crash-loop and hang",
                            pod.getMetadata().getName(),
                            ANNOTATION);
                    return PodBehavior.HANG;
                });
    }

    /** Serves claims of any storage class, so that manifests written for a cloud work unchanged. */
    private void provision(PersistentVolumeClaim claim) {
        PersistentVolumeClaimSpec spec = claim.getSpec();
        ObjectMeta metadata = claim.getMetadata();
        if (metadata.getDeletionTimestamp() != null
                || requireNonNullElse(spec.getStorageClassName(), "").isEmpty()) {
            return;
        }
        String volume = "pvc-" + metadata.getUid();
        Map<String, Quantity> size = spec.getResources().getRequests();
        if (spec.getVolumeName() == null) {
            client.resource(new PersistentVolumeBuilder()
                            .withNewMetadata()
                            .withName(volume)
                            .endMetadata()
                            .withNewSpec()
                            .withCapacity(size)
                            .withAccessModes(spec.getAccessModes())
                            .withVolumeMode(spec.getVolumeMode())
                            .withStorageClassName(spec.getStorageClassName())
                            .withNewHostPath("/" + NAME, "")
                            .withNewClaimRef()
                            .withNamespace(metadata.getNamespace())
                            .withName(metadata.getName())
                            .withUid(metadata.getUid())
                            .endClaimRef()
                            .endSpec()
                            .build())
                    .create();
        } else if (volume.equals(spec.getVolumeName())
                && "Bound".equals(claim.getStatus().getPhase())) {
            schedule(() -> wakeScheduler(volume), RETRY_MILLIS);
            grow(claim, volume, size);
        }
    }

    /**
     * The scheduler can retry a Pod before its own cache shows that the claim is bound, and then leaves it for five
     * minutes. A change to the volume makes it try again.
     */
    private void wakeScheduler(String volume) {
        client.persistentVolumes()
                .withName(volume)
                .patch(
                        PatchContext.of(PatchType.JSON_MERGE),
                        "{\"metadata\":{\"labels\":{\"watchkeeper.dev/simulated\":\"bound\"}}}");
    }

    private void grow(PersistentVolumeClaim claim, String volume, Map<String, Quantity> size) {
        if (!size.equals(claim.getStatus().getCapacity())) {
            client.persistentVolumes()
                    .withName(volume)
                    .patch(
                            PatchContext.of(PatchType.JSON_MERGE),
                            client.getKubernetesSerialization().asJson(Map.of("spec", Map.of("capacity", size))));
            client.resource(new PersistentVolumeClaimBuilder(claim)
                            .editStatus()
                            .withCapacity(size)
                            .endStatus()
                            .build())
                    .lockResourceVersion()
                    .updateStatus();
        }
    }

    private void reclaim(PersistentVolume volume) {
        HostPathVolumeSource source = volume.getSpec().getHostPath();
        if (source != null
                && source.getPath().equals("/" + NAME)
                && "Released".equals(volume.getStatus().getPhase())) {
            client.resource(volume).delete();
        }
    }

    private void balance(Service service) {
        if ("LoadBalancer".equals(service.getSpec().getType())
                && service.getStatus().getLoadBalancer().getIngress().isEmpty()) {
            client.resource(new ServiceBuilder(service)
                            .editStatus()
                            .withNewLoadBalancer()
                            .addNewIngress()
                            .withIp("192.0.2." + (++addresses % 250 + 1))
                            .endIngress()
                            .endLoadBalancer()
                            .endStatus()
                            .build())
                    .lockResourceVersion()
                    .updateStatus();
        }
    }

    @Override
    public void close() {
        informers.forEach(SharedIndexInformer::close);
        worker.shutdownNow();
    }
}
