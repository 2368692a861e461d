package dev.watchkeeper.bench.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;

/** Random creates, updates, relabels and deletes of ConfigMaps under a few dozen names, straight to the server. */
final class Churn {
    private final Client client;
    private final String namespace;
    private final Random random;
    private final Map<String, ConfigMap> live = new HashMap<>();
    private int writes;

    Churn(TestCluster cluster, Random random) {
        this.client = cluster.manager().client();
        this.namespace = cluster.namespace();
        this.random = random;
    }

    void write(int count) {
        for (int i = 0; i < count; i++, writes++) {
            String name = "object-" + random.nextInt(40);
            ConfigMap known = live.remove(name);
            Map<String, String> labels = Map.of("side", random.nextInt(4) == 0 ? "out" : "in");
            Map<String, String> data = Map.of("write", Integer.toString(writes));
            if (known == null) {
                live.put(
                        name,
                        client.create(new ConfigMapBuilder()
                                .withNewMetadata()
                                .withName(name)
                                .withLabels(labels)
                                .endMetadata()
                                .withData(data)
                                .build()));
            } else if (random.nextInt(3) == 0) {
                client.delete(known);
            } else {
                live.put(name, client.patch(known, Map.of("metadata", Map.of("labels", labels), "data", data)));
            }
        }
    }

    int writes() {
        return writes;
    }

    /** The resourceVersion of each matching UID on the server. */
    Map<String, String> truth(Selector selector) {
        return client.fetchAll(Kind.of(ConfigMap.class), namespace, selector).stream()
                .map(ConfigMap::getMetadata)
                .collect(Collectors.toMap(ObjectMeta::getUid, ObjectMeta::getResourceVersion));
    }
}
