package dev.watchkeeper.leader.internal;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.ApiServer;
import dev.watchkeeper.transport.internal.Json;
import dev.watchkeeper.transport.internal.Request;
import dev.watchkeeper.transport.internal.Resource;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads and writes Leases past the rate limiter, and judges their expiry by the local monotonic clock alone. */
final class Leases {
    private static final DateTimeFormatter MICROS = DateTimeFormatter.ofPattern(
                    "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private record Sighting(JsonNode spec, long at) {}

    private final ApiServer server;
    private final ElectionSpec election;
    private final String path;
    private final Map<String, Sighting> sightings = new HashMap<>();

    Leases(ApiServer server, ElectionSpec election) {
        this.server = server;
        this.election = election;
        path = new Resource("coordination.k8s.io/v1", "leases", true, false)
                .path(election.namespace().isEmpty() ? server.cluster().namespace() : election.namespace());
    }

    static String identity(ElectionSpec election) {
        return election.identity().isEmpty()
                ? requireNonNullElse(System.getenv("HOSTNAME"), "watchkeeper") + "_" + UUID.randomUUID()
                : election.identity();
    }

    static String name(JsonNode lease) {
        return lease.at("/metadata/name").asString("");
    }

    static String holder(JsonNode lease) {
        return lease.at("/spec/holderIdentity").asString("");
    }

    static ObjectNode blank(String name) {
        ObjectNode lease =
                Json.object().put("apiVersion", "coordination.k8s.io/v1").put("kind", "Lease");
        lease.putObject("metadata").put("name", name);
        return lease;
    }

    /** A Lease that does not exist reads as a blank one. */
    ObjectNode get(String name) {
        try {
            return send(Request.get(path + "/" + name));
        } catch (ApiException e) {
            if (e.code() == 404 && e.reason().equals("NotFound")) {
                return blank(name);
            }
            throw e;
        }
    }

    /** One consistent view. */
    List<ObjectNode> list(String selector) {
        List<ObjectNode> leases = send(Request.get(path).with("labelSelector", selector))
                .required("items")
                .valueStream()
                .map(ObjectNode.class::cast)
                .toList();
        sightings.keySet().retainAll(leases.stream().map(Leases::name).collect(Collectors.toSet()));
        return leases;
    }

    /** Writes a holder, or none if it is empty. Fails with 409 if the Lease is no longer as it was read. */
    ObjectNode hold(ObjectNode read, String holder) {
        ObjectNode lease = read.deepCopy();
        String now = MICROS.format(Instant.now());
        boolean exists = lease.get("metadata").has("resourceVersion");
        ObjectNode spec = lease.withObject("/spec");
        if (!holder.isEmpty() && !holder.equals(holder(read))) {
            spec.put("acquireTime", now)
                    .put(
                            "leaseTransitions",
                            exists ? spec.path("leaseTransitions").asInt(0) + 1 : 0);
        }
        spec.put("holderIdentity", holder)
                .put("renewTime", now)
                .put(
                        "leaseDurationSeconds",
                        holder.isEmpty() ? 1 : election.leaseDuration().toSeconds());
        return send(
                exists
                        ? Request.write("PUT", path + "/" + name(lease), Request.JSON, lease)
                        : Request.write("POST", path, Request.JSON, lease));
    }

    /** Fails with 409 if the Lease is no longer as it was read. */
    void delete(ObjectNode read) {
        ObjectNode options = Json.object();
        options.putObject("preconditions").set("resourceVersion", read.at("/metadata/resourceVersion"));
        send(Request.write("DELETE", path + "/" + name(read), Request.JSON, options));
    }

    /** Whether the record has stood unchanged for its own duration. One that was deleted counts as standing. */
    boolean hasExpired(ObjectNode lease) {
        long now = System.nanoTime();
        Sighting last = sightings.get(name(lease));
        if (lease.has("spec") && (last == null || !last.spec().equals(lease.get("spec")))) {
            last = new Sighting(lease.get("spec"), now);
            sightings.put(name(lease), last);
        } else if (!lease.has("spec") && last != null && !last.spec().has("gone")) {
            // Its holder may have renewed since we last looked, and does not know yet.
            last = new Sighting(((ObjectNode) last.spec().deepCopy()).put("gone", true), now);
            sightings.put(name(lease), last);
        }
        return last == null
                || last.spec().path("holderIdentity").asString("").isEmpty()
                || now - last.at()
                        > SECONDS.toNanos(last.spec()
                                .path("leaseDurationSeconds")
                                .asLong(election.leaseDuration().toSeconds()));
    }

    private ObjectNode send(Request request) {
        return (ObjectNode)
                server.tree(request.unlimited(election.renewDeadline().dividedBy(2)));
    }
}
