package dev.watchkeeper.controlplane.internal;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.controlplane.PodBehavior;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ContainerStatusBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodIP;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The status that a kubelet would report for a Pod that behaves in some way. */
public final class PodStatuses {
    private PodStatuses() {}

    public static PodStatus of(Pod pod, PodBehavior behavior, String address) {
        return of(pod, behavior, address, !"Always".equals(pod.getSpec().getRestartPolicy()));
    }

    /** For a Pod that no node runs, and that may lack the server's defaults. */
    public static PodStatus running(Pod pod, boolean ready) {
        Pod whole = pod.edit()
                .editOrNewSpec()
                .endSpec()
                .editOrNewStatus()
                .endStatus()
                .build();
        return of(whole, ready ? PodBehavior.RUN : PodBehavior.HANG, "192.0.2.2", false);
    }

    private static PodStatus of(Pod pod, PodBehavior behavior, String address, boolean ends) {
        String phase =
                behavior == PodBehavior.FAIL ? "Failed" : behavior == PodBehavior.RUN && ends ? "Succeeded" : "Running";
        boolean ready = behavior == PodBehavior.RUN && !ends;
        String now = Instant.now().truncatedTo(ChronoUnit.SECONDS).toString();
        String started = requireNonNullElse(pod.getStatus().getStartTime(), now);
        ContainerState succeeded = terminated(0, started);
        ContainerState running =
                new ContainerStateBuilder().withNewRunning(started).build();
        ContainerState state = switch (behavior) {
            case RUN -> ends ? succeeded : running;
            case HANG -> running;
            case FAIL -> terminated(1, started);
            case CRASH_LOOP ->
                new ContainerStateBuilder()
                        .withNewWaiting("back-off restarting a failed container", "CrashLoopBackOff")
                        .build();
        };
        Map<String, Boolean> wanted = Map.of("Initialized", true, "ContainersReady", ready, "Ready", ready);
        Map<String, PodCondition> conditions = new TreeMap<>();
        pod.getStatus().getConditions().forEach(condition -> conditions.put(condition.getType(), condition));
        wanted.forEach((type, value) -> conditions.merge(
                type,
                new PodConditionBuilder()
                        .withType(type)
                        .withStatus(value ? "True" : "False")
                        .withLastTransitionTime(now)
                        .build(),
                (old, fresh) -> old.getStatus().equals(fresh.getStatus()) ? old : fresh));
        String ip = requireNonNullElse(pod.getStatus().getPodIP(), address);
        return new PodStatusBuilder(pod.getStatus())
                .withPhase(phase)
                .withStartTime(started)
                .withPodIP(ip)
                .withPodIPs(new PodIP(ip))
                .withConditions(List.copyOf(conditions.values()))
                .withInitContainerStatuses(pod.getSpec().getInitContainers().stream()
                        .map(each -> "Always".equals(each.getRestartPolicy())
                                ? status(each, phase.equals("Running") ? running : succeeded, ready)
                                : status(each, succeeded, true))
                        .toList())
                .withContainerStatuses(pod.getSpec().getContainers().stream()
                        .map(each -> status(each, state, ready))
                        .toList())
                .build();
    }

    private static ContainerState terminated(int exitCode, String at) {
        return new ContainerStateBuilder()
                .withNewTerminated()
                .withExitCode(exitCode)
                .withReason(exitCode == 0 ? "Completed" : "Error")
                .withStartedAt(at)
                .withFinishedAt(at)
                .endTerminated()
                .build();
    }

    private static ContainerStatus status(Container container, ContainerState state, boolean ready) {
        return new ContainerStatusBuilder()
                .withName(container.getName())
                .withImage(container.getImage())
                .withImageID("simulated")
                .withState(state)
                .withReady(ready)
                .withStarted(state.getRunning() != null)
                .withRestartCount(state.getWaiting() == null ? 0 : 5)
                .build();
    }
}
