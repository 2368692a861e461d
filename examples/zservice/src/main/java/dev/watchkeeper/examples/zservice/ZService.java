package dev.watchkeeper.examples.zservice;

import static java.util.Objects.requireNonNull;

import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.crd.generator.annotation.PrinterColumn;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import java.net.URL;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The custom resource. Its CRD is generated from this class. */
@Group("zelda.io")
@Version("v1")
@Plural("zservices")
@ShortNames("zs")
@AdditionalPrinterColumn(name = "READY", jsonPath = ".status.conditions[?(@.type=='Ready')].status")
public final class ZService extends CustomResource<ZService.Spec, ZService.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    public record Spec(
            @Required String image,
            @Min(0) @Nullable Integer replicas,
            @Min(1) @Max(65535) @Nullable Integer port) {}

    public record Status(
            @PrinterColumn(name = "PODS") int pods,
            @PrinterColumn(name = "AVAILABLE") int readyPods,
            @Nullable Long observedGeneration,
            @Nullable List<Condition> conditions) {}

    public static ZService of(String namespace, String name, Spec spec) {
        var service = new ZService();
        service.setMetadata(
                new ObjectMetaBuilder().withNamespace(namespace).withName(name).build());
        service.setSpec(spec);
        return service;
    }

    public static URL crd() {
        return requireNonNull(ZService.class.getResource("/META-INF/fabric8/zservices.zelda.io-v1.yml"));
    }
}
