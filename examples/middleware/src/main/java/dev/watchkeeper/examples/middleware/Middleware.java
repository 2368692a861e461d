package dev.watchkeeper.examples.middleware;

import static java.util.Objects.requireNonNull;

import io.fabric8.crd.generator.annotation.PrinterColumn;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.net.URL;

/** One database cluster, whichever operator runs it. */
@Group("middleware.example.com")
@Version("v1")
@Plural("middlewares")
public final class Middleware extends CustomResource<Middleware.Spec, Middleware.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    public record Spec(
            @PrinterColumn(name = "ENGINE") String engine,
            @PrinterColumn(name = "CLUSTER") String cluster,
            @PrinterColumn(name = "NODES") int nodes) {}

    public record Status(@PrinterColumn(name = "READY") int readyNodes) {}

    public static URL crd() {
        return requireNonNull(
                Middleware.class.getResource("/META-INF/fabric8/middlewares.middleware.example.com-v1.yml"));
    }
}
