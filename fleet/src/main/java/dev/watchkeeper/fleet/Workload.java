package dev.watchkeeper.fleet;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.PrinterColumn;
import io.fabric8.crd.generator.annotation.SelectableField;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Pattern;
import io.fabric8.generator.annotation.Required;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import org.jspecify.annotations.Nullable;

/** Something that runs on a host. The fleet tracks it, and does not start it. */
@Group("fleet.watchkeeper.dev")
@Version("v1")
@Plural("workloads")
public final class Workload extends CustomResource<Workload.Spec, Workload.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    /** Where it runs, and how to tell that it does. */
    public record Spec(
            @JsonPropertyDescription("Left out, the least loaded schedulable Host is filled in.")
            @PrinterColumn(name = "HOST")
            @SelectableField
            @Nullable
            String host,

            @Nullable Probe probe) {}

    /** One or the other, on the host's own loopback. */
    public record Probe(@Nullable Tcp tcp, @Nullable Http http) {}

    /** Running and healthy if the port accepts a connection. */
    public record Tcp(@Required @Min(1) @Max(65535) int port) {}

    /** Running if the port accepts a connection, and healthy if a GET is answered with 2xx or 3xx. */
    public record Http(
            @Required @Min(1) @Max(65535) int port,

            @Pattern("^/[!-~]*$") @Nullable String path) {}

    /** The last report of its host's agent, or the monitor's word that the host is down. */
    public record Status(
            @PrinterColumn(name = "RUNNING") boolean running,
            @PrinterColumn(name = "HEALTHY") boolean healthy,
            @PrinterColumn(name = "REASON") @Nullable String reason,

            @JsonPropertyDescription("The host whose agent made this report.") @Nullable
            String reportedBy,

            @JsonPropertyDescription("That host's status.downs at the time.") @Nullable
            Long hostDowns) {}

    /** Empty until it is placed. */
    public String host() {
        return getSpec() == null ? "" : requireNonNullElse(getSpec().host(), "");
    }
}
