package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.controller.Rollout;
import dev.watchkeeper.controlplane.PodBehavior;
import dev.watchkeeper.testkit.WithWorkloads;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.apps.DaemonSetBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.StatefulSetBuilder;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.batch.v1.JobBuilder;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Simulated nodes, and what {@link Rollout} makes of the statuses that the real controllers write. */
class WorkloadsTest extends ClusterTest {
    private static final Deployment WEB = ChildrenTest.deployment("web", "web");

    private static Job job() {
        return new JobBuilder()
                .withNewMetadata()
                .withName("web")
                .endMetadata()
                .withNewSpec()
                .withBackoffLimit(0)
                .withTemplate(WEB.getSpec()
                        .getTemplate()
                        .edit()
                        .withMetadata(null)
                        .editSpec()
                        .withRestartPolicy("Never")
                        .endSpec()
                        .build())
                .endSpec()
                .build();
    }

    private static List<HasMetadata> workloads() {
        PodTemplateSpec template = WEB.getSpec().getTemplate();
        LabelSelector selector = WEB.getSpec().getSelector();
        return List.of(
                WEB,
                job(),
                new StatefulSetBuilder()
                        .withMetadata(WEB.getMetadata())
                        .withNewSpec()
                        .withServiceName("web")
                        .withReplicas(2)
                        .withSelector(selector)
                        .withTemplate(template)
                        .endSpec()
                        .build(),
                new DaemonSetBuilder()
                        .withMetadata(WEB.getMetadata())
                        .withNewSpec()
                        .withSelector(selector)
                        .withTemplate(template)
                        .endSpec()
                        .build(),
                new PodBuilder()
                        .withMetadata(WEB.getMetadata())
                        .withSpec(template.getSpec())
                        .build(),
                new PersistentVolumeClaimBuilder()
                        .withMetadata(WEB.getMetadata())
                        .withNewSpec()
                        .withAccessModes("ReadWriteOnce")
                        .withNewResources()
                        .addToRequests("storage", new Quantity("1Gi"))
                        .endResources()
                        .endSpec()
                        .build());
    }

    private Rollout awaitRollout(Class<? extends HasMetadata> type, Predicate<Rollout> condition) {
        return Rollout.of(cluster.await(type, "web", object -> condition.test(Rollout.of(object))));
    }

    @Test
    @WithWorkloads
    void everyWorkloadRollsOut() {
        Service balanced = new ServiceBuilder()
                .withMetadata(WEB.getMetadata())
                .withNewSpec()
                .withType("LoadBalancer")
                .addNewPort()
                .withPort(80)
                .endPort()
                .endSpec()
                .build();
        List<HasMetadata> made = Stream.concat(workloads().stream(), Stream.of(balanced))
                .map(admin::create)
                .toList();
        assertThat(made).noneMatch(object -> Rollout.of(object).isDone());
        made.forEach(object -> awaitRollout(object.getClass(), Rollout::isDone));
    }

    @Test
    @WithWorkloads
    void podsFailCrashLoopAndHangOnRequestAndRecover() {
        cluster.simulate(pod -> pod.getMetadata().getLabels().containsKey("app"), PodBehavior.HANG);
        cluster.simulate(pod -> pod.getMetadata().getName().equals("web"), PodBehavior.CRASH_LOOP);
        admin.create(WEB);
        admin.create(new PodBuilder()
                .withMetadata(WEB.getMetadata())
                .withSpec(WEB.getSpec().getTemplate().getSpec())
                .build());
        admin.create(job().edit()
                .editSpec()
                .editTemplate()
                .withNewMetadata()
                .addToAnnotations("watchkeeper.dev/simulate", "Fail")
                .endMetadata()
                .endTemplate()
                .endSpec()
                .build());
        assertThat(awaitRollout(Pod.class, Rollout::isFailed).why()).contains("CrashLoopBackOff");
        await().untilAsserted(
                        () -> assertThat(cluster.client().v1().events().list().getItems())
                                .anyMatch(event -> event.getType().equals("Warning")
                                        && event.getReason().equals("BackOff")));
        assertThat(awaitRollout(Job.class, Rollout::isFailed).why()).containsIgnoringCase("backoff");
        assertThat(awaitRollout(Deployment.class, rollout -> rollout.why().contains("0 of 2"))
                        .isDone())
                .isFalse();

        cluster.simulate(pod -> true, PodBehavior.RUN);
        awaitRollout(Deployment.class, Rollout::isDone);
        awaitRollout(Pod.class, Rollout::isDone);
    }

    @Test
    void withoutNodesOneCallMarksAWorkloadReady() {
        for (HasMetadata workload : workloads()) {
            assertThat(Rollout.of(admin.create(workload)).isDone()).isFalse();
            cluster.markReady(workload.getClass(), "web");
            awaitRollout(workload.getClass(), Rollout::isDone);
        }
        assertThatThrownBy(() -> cluster.simulate(pod -> true, PodBehavior.FAIL))
                .hasMessageContaining("@WithWorkloads");
    }
}
