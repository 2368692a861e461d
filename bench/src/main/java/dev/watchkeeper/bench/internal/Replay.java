package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.Config;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import tools.jackson.databind.node.ObjectNode;

/**
 * Serves an empty list and then one long watch on loopback, for rates that a real server on the same cores cannot
 * reach. The stream adds each object once, and then modifies them in turn.
 */
final class Replay implements AutoCloseable {
    private static final String VERSION = "@version@";
    private static final String COUNT = "\"@count@\"";

    private final HttpServer http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<String> templates;
    private final int events;

    Replay(Kind<?> kind, IntFunction<? extends HasMetadata> objects, int distinct, int events) throws IOException {
        this.events = events;
        templates = IntStream.range(0, distinct)
                .mapToObj(number -> {
                    var object = (ObjectNode) Json.treeOf(objects.apply(number));
                    object.withObject("/metadata")
                            .put("uid", UUID.randomUUID().toString())
                            .put("resourceVersion", VERSION);
                    return (object.has("count") ? object.put("count", "@count@") : object).toString();
                })
                .toList();
        String plural = HasMetadata.getPlural(kind.type());
        http.setExecutor(threads);
        http.createContext("/", exchange -> {
            try (exchange) {
                String uri = exchange.getRequestURI().toString();
                exchange.sendResponseHeaders(uri.endsWith("kube-system") ? 403 : 200, 0);
                try (var out = new BufferedOutputStream(exchange.getResponseBody(), 64 << 10)) {
                    if (uri.contains("watch=true")) {
                        stream(Integer.parseInt(uri.replaceFirst(".*resourceVersion=(\\d+).*", "$1")) - 1, out);
                    } else {
                        out.write((uri.contains(plural)
                                        ? "{\"metadata\":{\"resourceVersion\":\"1\"},\"items\":[]}"
                                        : discovery(uri, kind.name(), plural))
                                .getBytes(UTF_8));
                    }
                }
            }
        });
        http.start();
    }

    private static String discovery(String uri, String kind, String plural) {
        return uri.equals("/api")
                ? "{\"items\":[{\"versions\":[{\"version\":\"v1\",\"resources\":[{\"resource\":\"%s\",\"responseKind\":{\"kind\":\"%s\"}}]}]}]}"
                        .formatted(plural, kind)
                : "{\"resources\":[{\"name\":\"%s\",\"kind\":\"%s\",\"namespaced\":true}]}".formatted(plural, kind);
    }

    private void stream(int from, OutputStream out) throws IOException {
        for (int i = from; i < events; i++) {
            String object = templates
                    .get(i % templates.size())
                    .replace(VERSION, Integer.toString(i + 2))
                    .replace(COUNT, Integer.toString(1 + i / templates.size()));
            out.write(
                    ("{\"type\":\"" + (i < templates.size() ? "ADDED" : "MODIFIED") + "\",\"object\":" + object + "}\n")
                            .getBytes(UTF_8));
        }
        out.flush();
        LockSupport.parkNanos(Duration.ofSeconds(30).toNanos());
    }

    String url() {
        return "http://127.0.0.1:" + http.getAddress().getPort();
    }

    static Cluster cluster(String url) {
        Config config = Config.empty();
        config.setMasterUrl(url);
        return Cluster.of(config);
    }

    @Override
    public void close() {
        http.stop(0);
        threads.shutdownNow();
    }
}
