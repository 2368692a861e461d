package dev.watchkeeper.it;

import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A custom resource whose CRD accepts anything, so that objects can be made not to fit. */
@Group("test.watchkeeper.dev")
@Version("v1")
public final class Widget extends CustomResource<Widget.Spec, Map<String, Object>> implements Namespaced {
    private static final long serialVersionUID = 1L;
    private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

    public record Spec(int size, String config) {}

    static Widget of(String name, int size) {
        var widget = new Widget();
        widget.getMetadata().setName(name);
        widget.getMetadata().setLabels(Map.of("side", "in"));
        widget.setSpec(new Spec(size, null));
        return widget;
    }

    static CustomResourceDefinition crd(String group, String kind) {
        String plural = kind.toLowerCase(Locale.ROOT) + (kind.endsWith("h") ? "es" : "s");
        return new CustomResourceDefinitionBuilder()
                .withNewMetadata()
                .withName(plural + "." + group)
                .endMetadata()
                .withNewSpec()
                .withGroup(group)
                .withScope("Namespaced")
                .withNewNames()
                .withKind(kind)
                .withPlural(plural)
                .endNames()
                .addNewVersion()
                .withName("v1")
                .withServed(true)
                .withStorage(true)
                .withNewSubresources()
                .withNewStatus()
                .endStatus()
                .endSubresources()
                .withNewSchema()
                .withNewOpenAPIV3Schema()
                .withType("object")
                .withXKubernetesPreserveUnknownFields(true)
                .endOpenAPIV3Schema()
                .endSchema()
                .endVersion()
                .endSpec()
                .build();
    }

    List<Condition> conditions() {
        return conditionsOf(getStatus());
    }

    static List<Condition> conditionsOf(Map<String, Object> status) {
        return status == null || !status.containsKey("conditions")
                ? List.of()
                : List.of(SERIALIZATION.convertValue(status.get("conditions"), Condition[].class));
    }
}
