package dev.watchkeeper.workloads;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestartOrderTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static final Comparator<Pod> BY_ORDINAL = Comparator.comparingInt(StatefulSets::ordinal);

    private final StatefulSet set = YAML.unmarshal("""
        metadata: {name: db, uid: set, generation: 1, creationTimestamp: '2030-01-01T00:00:00Z'}
        spec: {replicas: 2}
        status: {updateRevision: new}
        """, StatefulSet.class);

    private static Pod ready(int ordinal, String revision) {
        Pod pod = unready(ordinal, revision);
        pod.getStatus().getConditions().get(0).setStatus("True");
        return pod;
    }

    private static Pod unready(int ordinal, String revision) {
        return YAML.unmarshal("""
                metadata:
                  name: db-%d
                  creationTimestamp: '2030-01-01T00:00:00Z'
                  labels: {controller-revision-hash: %s}
                  ownerReferences: [{uid: set}]
                status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}
                """.formatted(ordinal, revision), Pod.class);
    }

    @ParameterizedTest
    @CsvSource({"old,false", "unknown,false", "none,true", "older,true"})
    void whileOnePodRestartsAnUnreadyOneIsSparedUnlessItsRevisionWasNeverHealthy(String proven, boolean restarts) {
        Pod outdated = unready(0, "old");
        var order = new RestartOrder(set, List.of(outdated, unready(1, "new")), pod -> true);

        assertThat(order.next(proven, BY_ORDINAL).pod()).isEqualTo(restarts ? outdated : null);
    }

    @Test
    void aFurtherChangeReplacesTheBrokenPodBeforeOneThatItHasUpset() {
        Pod broken = unready(1, "bad");
        assertThat(new RestartOrder(set, List.of(unready(0, "good"), broken), pod -> true)
                        .next("good", BY_ORDINAL)
                        .pod())
                .isEqualTo(broken);
    }

    @ParameterizedTest
    @CsvSource({"old,false", "unknown,false", "none,true", "older,true"})
    void aReadyPodThatFailsTheCheckIsSparedUnlessItsRevisionWasNeverHealthy(String proven, boolean restarts) {
        Pod failing = ready(0, "old");
        var order = new RestartOrder(set, List.of(failing, ready(1, "old")), pod -> !pod.equals(failing));
        assertThat(order.next(proven, BY_ORDINAL).pod()).isEqualTo(restarts ? failing : null);
    }

    @Test
    void podsWithoutARecordWereNeverHealthyOnlyIfTheOperatorHasMadeThemAll() {
        set.getMetadata().setGeneration(2L);
        var order = new RestartOrder(set, List.of(ready(0, "old")), pod -> false);
        assertThat(order.likelyProven()).isEqualTo("unknown");
        set.getMetadata().setAnnotations(Map.of("watchkeeper.dev/rolling-restart", "created"));
        assertThat(order.likelyProven()).isEqualTo("none");
        set.getMetadata().setCreationTimestamp("2030-01-01T00:00:01Z");
        assertThat(order.likelyProven()).isEqualTo("unknown");
    }
}
