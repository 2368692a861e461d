package dev.watchkeeper.webhook;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.parts.internal.findings.TroubleFindings;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.runtime.internal.Troubles;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** The CRDs of the kinds that are converted, as they were last read. Thread-safe. */
final class Definitions implements Scheduler.Step {
    static final Kind<GenericKubernetesResource> CRD = Kind.of("apiextensions.k8s.io/v1", "CustomResourceDefinition");

    private static final Logger log = LoggerFactory.getLogger(Definitions.class);
    private static final Duration PERIOD = Duration.ofSeconds(3);

    private static final Duration SHORTEST_PERIOD = Duration.ofMillis(100);

    private final Client client;
    private final Set<String> names;
    private final Troubles troubles;
    private final Clock clock;
    private volatile long readAt;
    private final Map<String, JsonNode> known = new ConcurrentHashMap<>();

    Definitions(Client client, Set<String> names, Clock clock) {
        this.client = client;
        this.names = names;
        this.clock = clock;
        troubles = new Troubles("The conversion lacks its schemas", log, clock);
    }

    static String nameOf(Kind<?> kind) {
        return kind.plural() + "." + kind.group();
    }

    /** The missing node if it could not be read. The server may use a new version before the next period. */
    JsonNode of(Kind<?> kind) {
        JsonNode crd = known.get(nameOf(kind));
        if (crd != null && Converter.versionIn(crd, kind.apiVersion()).isMissingNode()) {
            hasChanged(kind);
        }
        return known.getOrDefault(nameOf(kind), MissingNode.getInstance());
    }

    /** Reads the CRD again, unless that was just done. */
    boolean hasChanged(Kind<?> kind) {
        JsonNode before = known.get(nameOf(kind));
        if (before == null || clock.since(readAt).compareTo(SHORTEST_PERIOD) < 0) {
            return false;
        }
        read(nameOf(kind));
        return !before.equals(known.get(nameOf(kind)));
    }

    @Override
    public Duration run() {
        names.forEach(this::read);
        return PERIOD;
    }

    private void read(String name) {
        try {
            client.fetch(CRD, new Key("", name)).ifPresent(crd -> known.put(name, Json.treeOf(crd)));
            troubles.clear(name);
        } catch (ApiException e) {
            if (!known.containsKey(name)) {
                String cause = "without the CRD, no list has keys and no kept value is checked: " + Text.of(e);
                troubles.log(name, troubles.report(name, Trouble.Sort.CONVERSION, name, cause), null, false);
            }
        }
        readAt = clock.nanos();
    }

    List<Finding> findings() {
        return troubles.all().stream().map(TroubleFindings::quoting).toList();
    }
}
