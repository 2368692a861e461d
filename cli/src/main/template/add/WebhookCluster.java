package com.example.widget;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;

/** Webhooks apply to a whole cluster, so they get a control plane of their own. */
final class WebhookCluster implements AutoCloseable {
    private final ControlPlane plane = ControlPlane.start();
    private final TestCluster cluster = new TestCluster(plane);

    WebhookCluster() throws IOException {
        try (InputStream crds = Files.newInputStream(Path.of("deploy/crds.yaml"))) {
            client().load(crds).items().stream()
                    .filter(CustomResourceDefinition.class::isInstance)
                    .forEach(crd -> plane.installCrd((CustomResourceDefinition) crd));
        }
        System.setProperty("webhooks.host", "127.0.0.1");
        Manager manager = cluster.manager();
        OperatorWebhooks.install(manager);
        manager.start();
    }

    TestCluster cluster() {
        return cluster;
    }

    KubernetesClient client() {
        return cluster.client();
    }

    <T> T read(String file, java.lang.Class<T> type) throws IOException {
        return client().getKubernetesSerialization().unmarshal(Files.readString(Path.of(file)), type);
    }

    /** The API server takes a moment to learn of a webhook. */
    void eventually(Runnable assertion) throws InterruptedException {
        for (Instant end = Instant.now().plus(Duration.ofSeconds(30)); ; Thread.sleep(100)) {
            try {
                assertion.run();
                return;
            } catch (AssertionError | RuntimeException e) {
                if (Instant.now().isAfter(end)) {
                    throw e;
                }
            }
        }
    }

    @Override
    public void close() {
        cluster.close();
        plane.close();
    }
}
