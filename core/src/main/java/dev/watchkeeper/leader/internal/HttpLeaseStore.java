package dev.watchkeeper.leader.internal;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.Resource;
import dev.watchkeeper.transport.internal.RestClient;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.http.Request;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Leases on the API server, in the form that client-go uses. Requests pass the rate limit. */
public final class HttpLeaseStore implements LeaseStore {
    private static final String API_VERSION = "coordination.k8s.io/v1";
    private static final String GROUP_LABEL = "watchkeeper.dev/sharding";
    private static final String ROLE_LABEL = "watchkeeper.dev/role";
    private static final DateTimeFormatter MICROS = DateTimeFormatter.ofPattern(
                    "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final RestClient server;
    private final ElectionSpec election;
    private final Clock clock;
    private final String path;

    public HttpLeaseStore(RestClient server, ElectionSpec election, String defaultNamespace, Clock clock) {
        this.server = server;
        this.election = election;
        this.clock = clock;
        path = new Resource(API_VERSION, "leases", true, false, true, List.of())
                .path(election.namespace().isEmpty() ? defaultNamespace : election.namespace());
    }

    @Override
    public LeaseRecord get(String name, LeaseRecord.Role role) {
        try {
            return read(send(Request.get(path + "/" + name)), role);
        } catch (ApiException e) {
            if (Failures.isNotFound(e)) {
                return LeaseRecord.absent(name, role);
            }
            throw e;
        }
    }

    @Override
    public List<LeaseRecord> list() {
        return send(Request.get(path).with("labelSelector", GROUP_LABEL + "=" + election.name()))
                .required("items")
                .valueStream()
                .map(lease -> read(
                        lease,
                        lease.at("/metadata/labels")
                                        .path(ROLE_LABEL)
                                        .asString("")
                                        .equals(LeaseRecord.Role.REPLICA.label)
                                ? LeaseRecord.Role.REPLICA
                                : LeaseRecord.Role.SHARD))
                .toList();
    }

    private static LeaseRecord read(JsonNode lease, LeaseRecord.Role role) {
        JsonNode spec = lease.path("spec");
        return new LeaseRecord(
                lease.at("/metadata/name").asString(""),
                role,
                lease.at("/metadata/resourceVersion").asString(""),
                spec.path("holderIdentity").asString(""),
                spec.path("leaseDurationSeconds").asLong(0),
                spec,
                lease);
    }

    @Override
    public void put(LeaseRecord read, String holder) {
        ObjectNode lease = read.source() instanceof ObjectNode source ? source.deepCopy() : blank(read);
        String now = MICROS.format(clock.now());
        ObjectNode spec = lease.withObject("/spec");
        if (!holder.isEmpty() && !holder.equals(read.holder())) {
            spec.put("acquireTime", now)
                    .put(
                            "leaseTransitions",
                            read.exists() ? spec.path("leaseTransitions").asInt(0) + 1 : 0);
        }
        spec.put("holderIdentity", holder)
                .put("renewTime", now)
                .put(
                        "leaseDurationSeconds",
                        holder.isEmpty() ? 1 : election.leaseDuration().toSeconds());
        send(
                read.exists()
                        ? Request.write("PUT", path + "/" + read.name(), Request.JSON, lease)
                        : Request.write("POST", path, Request.JSON, lease));
    }

    private ObjectNode blank(LeaseRecord absent) {
        ObjectNode lease = Json.object().put("apiVersion", API_VERSION).put("kind", "Lease");
        lease.putObject("metadata").put("name", absent.name());
        if (absent.role() != LeaseRecord.Role.LEADER) {
            lease.withObject("/metadata/labels")
                    .put(GROUP_LABEL, election.name())
                    .put(ROLE_LABEL, absent.role().label);
        }
        return lease;
    }

    @Override
    public void delete(LeaseRecord read) {
        ObjectNode options = Json.object();
        options.putObject("preconditions").put("resourceVersion", read.version());
        send(Request.write("DELETE", path + "/" + read.name(), Request.JSON, options));
    }

    private JsonNode send(Request request) {
        return server.tree(request.unlimited(election.renewDeadline().dividedBy(2)));
    }
}
