package com.example.widget;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class ADDEDConversionTest {
    @Test
    void aRoundTripLosesNothing() throws Exception {
        try (var cluster = new WebhookCluster()) {
            var json = cluster.client().getKubernetesSerialization();
            CLASS created = cluster.client().resource(cluster.read("SAMPLE", CLASS.class)).create();

            cluster.eventually(() -> {
                ADDED converted = cluster.client()
                        .resources(ADDED.class)
                        .withName(created.getMetadata().getName())
                        .require();
                converted.getMetadata().getLabels().put("converted", "yes");
                cluster.client().resource(converted).update();
            });

            assertEquals(
                    json.asJson(created.getSpec()),
                    json.asJson(cluster.client().resource(created).require().getSpec()));
        }
    }
}
