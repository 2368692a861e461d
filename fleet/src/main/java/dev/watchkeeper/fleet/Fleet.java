package dev.watchkeeper.fleet;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.KindNotServedException;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.coordination.v1.LeaseBuilder;
import java.net.URL;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * What administrators and agents do to one namespace's fleet. Thread-safe. Failures of the server are
 * {@link ApiException}s.
 */
public final class Fleet {
    private static final Logger log = LoggerFactory.getLogger(Fleet.class);
    private static final DateTimeFormatter MICROS = DateTimeFormatter.ofPattern(
                    "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);
    private static final int MAX_VALUE_LENGTH = 16 << 10;
    private static final int ATTEMPTS = 5;

    /** What binding a status came to. More may be added. */
    public enum Binding {
        CREATED,
        RENEWED,
        NEW_VALUE,
        NEW_TTL,
        WITHDRAWN
    }

    private record Known(Host host, Lease lease) {}

    private final Client client;
    private final String namespace;
    /** Each host's last heartbeat from here, which lets a renewal be one request. */
    private final Map<String, Known> last = new ConcurrentHashMap<>();

    /** Makes no request yet. */
    public Fleet(Client client, String namespace) {
        this.client = client;
        this.namespace = namespace;
    }

    /** The CRDs of {@link Host} and {@link Workload}, as YAML. */
    public static List<URL> crds() {
        return Stream.of("hosts", "workloads")
                .map(plural -> requireNonNull(
                        Fleet.class.getResource("/META-INF/fabric8/" + plural + ".fleet.watchkeeper.dev-v1.yml")))
                .toList();
    }

    /** Creates a Host, which is down until its first heartbeat. */
    public Host add(String host) {
        return client.create(Host.named(namespace, host));
    }

    /**
     * Removes a Host and its heartbeat.
     *
     * @throws IllegalStateException while it has workloads
     */
    public void remove(String host) {
        Host found = host(host);
        List<String> workloads = client.fetchAll(Workload.class, namespace, Selector.everything()).stream()
                .filter(workload -> workload.host().equals(host))
                .map(workload -> workload.getMetadata().getName())
                .toList();
        if (!workloads.isEmpty()) {
            throw new IllegalStateException("the Host " + host + " still has workloads: "
                    + workloads.stream().limit(5).collect(Collectors.joining(", "))
                    + (workloads.size() > 5 ? " and more" : ""));
        }
        client.delete(found);
        last.remove(host);
        client.fetch(Lease.class, Key.of(found))
                .filter(lease -> Heartbeat.of(lease, found).isPresent())
                .ifPresent(client::delete);
    }

    /** Stops or resumes new placements. It touches neither the heartbeat nor any workload. */
    public void bypass(String host, boolean bypass) {
        client.patch(host(host), Map.of("spec", Map.of("bypass", bypass)));
    }

    /**
     * Writes a host's heartbeat.
     *
     * @param ttl whole seconds; zero for no expiry, and negative to withdraw the heartbeat
     * @param value up to 16 KiB; null to keep the present one
     * @throws IllegalArgumentException if there is no such Host, whatever the TTL
     */
    public Binding bind(String host, Duration ttl, @Nullable String value) {
        int seconds = seconds(ttl);
        if (value != null && value.length() > MAX_VALUE_LENGTH) {
            throw new IllegalArgumentException("a status value is at most 16 KiB");
        }
        for (int attempt = 1; ; attempt++) {
            last.remove(host);
            try {
                Host owner = host(host);
                Lease lease = client.fetch(Lease.class, Key.of(owner)).orElse(null);
                Binding binding = write(owner, lease, seconds, value);
                log.debug("Bound the status of {} with a TTL of {} s: {}", host, ttl.toSeconds(), binding);
                return binding;
            } catch (ApiException e) {
                if (attempt == ATTEMPTS
                        || e instanceof KindNotServedException
                        || (e.code() != 409 && e.code() != 404)) {
                    throw e;
                }
            }
        }
    }

    private static int seconds(Duration ttl) {
        if (!ttl.isNegative() && (ttl.toNanosPart() != 0 || ttl.toDays() > 3650)) {
            throw new IllegalArgumentException(
                    "a TTL is whole seconds, up to ten years, not " + ttl.toMillis() / 1e3 + " s");
        }
        return ttl.isNegative() ? -1 : (int) ttl.toSeconds();
    }

    private Binding write(Host host, @Nullable Lease lease, int ttl, @Nullable String value) {
        Heartbeat old = lease == null ? null : Heartbeat.of(lease, host).orElse(null);
        if (lease != null
                && old == null
                && lease.getMetadata().getOwnerReferences().stream()
                        .noneMatch(owner -> owner.getKind().equals("Host"))) {
            throw new IllegalStateException(
                    "the Lease " + Key.of(lease) + " belongs to something else; give the Host another name");
        }
        if (lease != null && (ttl < 0 || old == null)) {
            client.delete(lease);
        }
        if (ttl < 0) {
            return Binding.WITHDRAWN;
        }
        String name = host.getMetadata().getName();
        String text = value != null ? value : old != null ? old.value() : "";
        var owner = new OwnerReference(
                host.getApiVersion(),
                null,
                true,
                host.getKind(),
                name,
                host.getMetadata().getUid());
        ZonedDateTime now = ZonedDateTime.now(ZoneOffset.UTC).truncatedTo(ChronoUnit.MICROS);
        if (lease == null || old == null) {
            last.put(
                    name,
                    new Known(
                            host,
                            // RBAC can confine an apply to one name, and not a POST. No stored object has this version,
                            // so it only creates.
                            client.apply(new LeaseBuilder()
                                    .withNewMetadata()
                                    .withResourceVersion("1")
                                    .withNamespace(namespace)
                                    .withName(name)
                                    .withOwnerReferences(owner)
                                    .addToAnnotations(Heartbeat.VALUE, text)
                                    .endMetadata()
                                    .withNewSpec()
                                    .withHolderIdentity(name)
                                    .withLeaseDurationSeconds(ttl == 0 ? null : ttl)
                                    .withRenewTime(now)
                                    .endSpec()
                                    .build())));
            return Binding.CREATED;
        }
        // A write that changes nothing would not be seen, so even a clock that stands still must give a new time.
        ZonedDateTime before = lease.getSpec() == null ? null : lease.getSpec().getRenewTime();
        ObjectNode spec = JsonNodeFactory.instance
                .objectNode()
                .put("renewTime", MICROS.format(before != null && before.isEqual(now) ? now.plusNanos(1000) : now))
                .put("leaseDurationSeconds", ttl == 0 ? null : Integer.valueOf(ttl));
        last.put(
                name,
                new Known(
                        host,
                        client.patch(
                                lease,
                                Map.of(
                                        "metadata",
                                        Map.of(
                                                "resourceVersion",
                                                lease.getMetadata().getResourceVersion(),
                                                "ownerReferences",
                                                List.of(owner),
                                                "annotations",
                                                Map.of(Heartbeat.VALUE, text)),
                                        "spec",
                                        spec))));
        return !old.value().equals(text)
                ? Binding.NEW_VALUE
                : old.ttlSeconds() != ttl ? Binding.NEW_TTL : Binding.RENEWED;
    }

    /** Like {@link #bind} with the present value, but trusts that the Host exists while its Lease is as we left it. */
    public void renew(String host, Duration ttl) {
        int seconds = seconds(ttl);
        Known known = last.remove(host);
        try {
            if (known != null) {
                log.debug("Renewed the status of {}: {}", host, write(known.host(), known.lease(), seconds, null));
                return;
            }
        } catch (ApiException e) {
            if (e.code() != 409 && e.code() != 404) {
                throw e;
            }
        }
        bind(host, ttl, null);
    }

    private Host host(String name) {
        return client.fetch(Host.class, new Key(namespace, name))
                .orElseThrow(() ->
                        new IllegalArgumentException("there is no Host " + name + " in the namespace " + namespace));
    }
}
