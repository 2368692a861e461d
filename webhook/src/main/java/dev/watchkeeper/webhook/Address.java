package dev.watchkeeper.webhook;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Conversions;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Where the API server finds self-issued hooks.
 *
 * @param service null for a process outside the cluster, which is reached at {@code host}
 */
record Address(Key secret, @Nullable Key service, String host) {
    static Address behind(String name, Key service) {
        return new Address(
                new Key(service.namespace(), name), service, service.name() + "." + service.namespace() + ".svc");
    }

    /** In the manifests, conversions have a Service of their own. It goes with an uninstall, and so shows one. */
    String conversionService() {
        return requireNonNull(service).name().replaceFirst("^(.{0,52}).*", "$1") + "-conversion";
    }

    List<String> hosts() {
        return service == null
                ? List.of(host)
                : List.of(host, conversionService() + "." + service.namespace() + ".svc");
    }

    ObjectNode clientConfig(int port, String path, boolean deployed) {
        ObjectNode config = Json.object();
        if (service == null) {
            return config.put("url", "https://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port + path);
        }
        config.putObject("service")
                .put("namespace", service.namespace())
                .put("name", deployed && path.startsWith(Conversions.PATH) ? conversionService() : service.name())
                .put("path", path);
        return config;
    }

    /** Whether a client configuration leads to one of our Services. */
    boolean isReachedBy(JsonNode clientConfig) {
        return service != null
                && clientConfig.at("/service/namespace").asString("").equals(service.namespace())
                && List.of(service.name(), conversionService())
                        .contains(clientConfig.at("/service/name").asString(""));
    }
}
