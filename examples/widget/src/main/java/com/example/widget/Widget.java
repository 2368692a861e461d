package com.example.widget;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.crd.generator.annotation.PrinterColumn;
import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Kind;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The custom resource. The build generates its CRD from this class. */
@Group("example.com")
@Version("v1")
@Plural("widgets")
@Kind("Widget")
@AdditionalPrinterColumn(name = "READY", jsonPath = ".status.conditions[?(@.type=='Ready')].status")
public final class Widget extends CustomResource<Widget.Spec, Widget.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    /** What its user asks for. */
    public record Spec(
            @Required @PrinterColumn(name = "MESSAGE") @JsonPropertyDescription("The text to publish.")
            String message) {}

    /** What the operator has seen. The runtime keeps the generation and the conditions. */
    public record Status(
            @Nullable String configMap,
            @Nullable Long observedGeneration,
            @Nullable List<Condition> conditions) {}
}
