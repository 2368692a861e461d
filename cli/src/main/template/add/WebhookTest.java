package com.example.widget;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.fabric8.kubernetes.client.KubernetesClientException;
import org.junit.jupiter.api.Test;

class KINDWebhookTest {
    @Test
    void defaultsAndRefuses() throws Exception {
        try (var cluster = new WebhookCluster()) {
            CLASS sample = cluster.read("SAMPLE", CLASS.class);
            cluster.eventually(() -> {
                CLASS admitted = cluster.client().resource(sample).dryRun().create();
                assertEquals("PROJECT", admitted.getMetadata().getLabels().get("app.kubernetes.io/managed-by"));
            });

            sample.setSpec(null);
            cluster.eventually(() -> {
                var refusal = assertThrows(
                        KubernetesClientException.class,
                        () -> cluster.client().resource(sample).dryRun().create());
                assertTrue(refusal.getMessage().contains("spec is required") || refusal.getMessage().contains("spec: Required"), refusal.getMessage());
            });
        }
    }
}
