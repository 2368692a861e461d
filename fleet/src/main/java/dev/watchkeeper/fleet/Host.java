package dev.watchkeeper.fleet;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.watchkeeper.controller.Conditions;
import io.fabric8.crd.generator.annotation.PrinterColumn;
import io.fabric8.generator.annotation.Default;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A machine. Its heartbeat is the Lease of the same name. */
@Group("fleet.watchkeeper.dev")
@Version("v1")
@Plural("hosts")
public final class Host extends CustomResource<Host.Spec, Host.Status> implements Namespaced {
    private static final long serialVersionUID = 1L;

    /** The administrator's intent. */
    public record Spec(
            @JsonPropertyDescription("Place no new workloads here. Changes nothing else.")
            @PrinterColumn(name = "BYPASS")
            @Default("false")
            boolean bypass) {}

    /** The monitor's observation. */
    public record Status(
            @JsonPropertyDescription("The heartbeat is current.") @PrinterColumn(name = "ALIVE")
            boolean alive,

            @JsonPropertyDescription("Alive and not bypassed.") @PrinterColumn(name = "SCHEDULABLE")
            boolean schedulable,

            @JsonPropertyDescription(
                    "How often the host has gone down. A workload's report counts only if it was made since the last time.")
            long downs,

            @JsonPropertyDescription("The heartbeat that ran out. The host stays down until there is another.")
            @Nullable
            String expiredHeartbeat,

            @Nullable List<Condition> conditions) {}

    static Host named(String namespace, String name) {
        var host = new Host();
        host.setMetadata(
                new ObjectMetaBuilder().withNamespace(namespace).withName(name).build());
        host.setSpec(new Spec(false));
        return host;
    }

    /** The administrator's intent. */
    public boolean bypassed() {
        return getSpec() != null && getSpec().bypass();
    }

    /** False until a monitor has seen a heartbeat. */
    public boolean alive() {
        return getStatus() != null && getStatus().alive();
    }

    /** Unlike the status, this needs no monitor to have seen a bypass. */
    public boolean schedulable() {
        return alive() && !bypassed() && !reason().equals(Rules.Pulse.HeldByBrake.name());
    }

    /** Why it is alive or not, such as {@code HeartbeatExpired}; empty until a monitor has judged it. */
    public String reason() {
        return Conditions.find(getStatus() == null ? null : getStatus().conditions(), "Alive")
                .map(Condition::getReason)
                .orElse("");
    }

    long downs() {
        return getStatus() == null ? 0 : getStatus().downs();
    }
}
