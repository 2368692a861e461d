package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.zip.GZIPInputStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What a chart's Jobs run, in the operator's image: {@code before|after|uninstalled CONFIG-MAP}. */
public final class ChartJob {
    /** In the ConfigMap: the CRDs, as a gzipped JSON list. */
    public static final String KEY = "crds.json.gz";

    private ChartJob() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Cluster cluster = Cluster.fromEnvironment();
        try (var server = new CrdServer(cluster)) {
            List<ObjectNode> crds = read(server, cluster.namespace(), args[1]);
            if (args[0].equals("uninstalled")) {
                ConversionStop.run(
                        server,
                        crds.stream()
                                .flatMap(crd -> server.crd(CrdComparison.nameOf(crd)).stream())
                                .toList(),
                        System.out::println);
            } else {
                CrdRollout.apply(server, crds, args[0].equals("after"), System.out::println);
            }
        }
    }

    private static List<ObjectNode> read(CrdServer server, String namespace, String name) throws IOException {
        JsonNode map = server.find("/api/v1/namespaces/" + namespace + "/configmaps/" + name)
                .orElseThrow();
        byte[] packed =
                Base64.getDecoder().decode(map.path("binaryData").path(KEY).asString());
        try (var in = new GZIPInputStream(new ByteArrayInputStream(packed))) {
            List<ObjectNode> crds =
                    Json.tree(in).valueStream().map(ObjectNode.class::cast).toList();
            // Helm cannot put the release's namespace into what is gzipped.
            for (ObjectNode crd : crds) {
                if (crd.at("/spec/conversion/webhook/clientConfig/service") instanceof ObjectNode service) {
                    service.put("namespace", namespace);
                }
            }
            return crds;
        }
    }
}
