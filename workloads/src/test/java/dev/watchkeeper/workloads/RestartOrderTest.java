package dev.watchkeeper.workloads;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestartOrderTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static Pod unready(int ordinal, String revision) {
        return YAML.unmarshal("""
                metadata:
                  name: db-%d
                  labels: {controller-revision-hash: %s}
                  ownerReferences: [{uid: set}]
                status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}
                """.formatted(ordinal, revision), Pod.class);
    }

    @ParameterizedTest
    @CsvSource({"old,false", "unknown,false", "none,true", "older,true"})
    void whileOnePodRestartsAnUnreadyOneIsSparedUnlessItsRevisionWasNeverHealthy(String proven, boolean restarts) {
        StatefulSet set = YAML.unmarshal("""
                metadata: {name: db, uid: set}
                spec: {replicas: 2}
                status: {updateRevision: new}
                """, StatefulSet.class);
        Pod outdated = unready(0, "old");
        var order = new RestartOrder(set, List.of(outdated, unready(1, "new")), pod -> true);

        assertThat(order.next(proven, Comparator.comparingInt(StatefulSets::ordinal))
                        .pod())
                .isEqualTo(restarts ? outdated : null);
    }
}
