package dev.watchkeeper.workloads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.controller.TerminalException;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.ServiceSpecBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OverridesTest {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    private static Pod pod(String spec) {
        return YAML.unmarshal("kind: Pod\napiVersion: v1\nmetadata: {name: db}\nspec: " + spec, Pod.class);
    }

    private static Object yaml(String text) {
        return YAML.unmarshal("value: " + text, Map.class).get("value");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            {containers: [{name: db, image: a}]} | {containers: [{name: side}, {name: db, tty: true}]} | {containers: [{name: db, image: a, tty: true}, {name: side}]}
            {containers: [{name: a}, {name: b}]} | {containers: [{name: a, $patch: delete}]} | {containers: [{name: b}]}
            {containers: [{name: a}]} | {containers: [{$patch: replace}, {name: b}]} | {containers: [{name: b}]}
            {tolerations: [{key: a}]} | {tolerations: [{key: b}]} | {tolerations: [{key: b}]}
            {volumes: [{name: a, emptyDir: {}}]} | {volumes: [{name: a, secret: {secretName: s}}]} | {volumes: [{name: a, secret: {secretName: s}}]}
            {containers: [{name: a, env: [{name: A, value: b}]}]} | {containers: [{name: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]}]} | {containers: [{name: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]}]}
            {containers: [{name: a, livenessProbe: {exec: {}, periodSeconds: 5}}]} | {containers: [{name: a, livenessProbe: {tcpSocket: {port: 1}}}]} | {containers: [{name: a, livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 5}}]}
            {containers: [{name: a, ports: [{containerPort: 53}]}]} | {containers: [{name: a, ports: [{containerPort: 53, protocol: UDP}]}]} | {containers: [{name: a, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}
            """)
    void anOverrideIsMergedByKubernetessKeys(String own, String override, String merged) {
        Pod given = pod(own);
        assertThat(Overrides.merge(given, yaml("{spec: " + override + "}"))).isEqualTo(pod(merged));
        assertThat(given).isEqualTo(pod(own));
    }

    @Test
    void aTypedOverrideChangesOnlyWhatItSetsAndANullRemoves() {
        Pod own = pod("{hostname: a, containers: [{name: db, args: [x]}]}");
        assertThat(Overrides.merge(
                        own.getSpec(),
                        pod("{containers: [{name: db, image: b}]}").getSpec()))
                .isEqualTo(pod("{hostname: a, containers: [{name: db, args: [x], image: b}]}")
                        .getSpec());
        assertThat(Overrides.merge(own.getSpec(), Collections.singletonMap("hostname", null))
                        .getHostname())
                .isNull();
        assertThat(Overrides.merge(own, null)).isEqualTo(own);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {metadata: {namespace: kube-system}} | metadata.namespace
            {spec: {containers: [{image: a}]}} | spec.containers has no name
            {spec: {priority: high}} | priority
            {$patch: delete} | must be an object
            """)
    void anOverrideThatDoesNotFitIsRefusedWithItsField(String override, String cause) {
        assertThatThrownBy(() -> Overrides.merge(pod("{}"), yaml(override)))
                .isInstanceOf(TerminalException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void aPieceOfAnObjectHasTheMergeKeysOfItsPlace() {
        var container = new ContainerBuilder()
                .addNewPort()
                .withContainerPort(1)
                .endPort()
                .build();
        var service =
                new ServiceSpecBuilder().addNewPort().withPort(1).endPort().build();

        assertThat(Overrides.merge(container, Map.of("ports", List.of(Map.of("containerPort", 2))))
                        .getPorts())
                .hasSize(2);
        assertThat(Overrides.merge(service, Map.of("ports", List.of(Map.of("port", 2))))
                        .getPorts())
                .hasSize(2);
    }

    @Test
    void anAccountIsSetInBothOfItsFieldsSoThatBothGoWithTheOverride() {
        var spec = new PodSpecBuilder()
                .addNewContainer()
                .withName("db")
                .endContainer()
                .build();

        assertThat(Overrides.merge(spec, Map.of("serviceAccountName", "own")).getServiceAccount())
                .isEqualTo("own");
    }
}
