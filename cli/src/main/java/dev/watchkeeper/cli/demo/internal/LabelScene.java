package dev.watchkeeper.cli.demo.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.examples.zservice.DnsRegistry;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.examples.zservice.ZServiceOperator;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Delivery;
import dev.watchkeeper.informer.Subscription;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;

/** Children found by a label; a finalizer; and a resync that says what it is. */
record LabelScene(Stage stage, Manager manager, Path records) {
    void play() throws Exception {
        Client client = stage.client;
        ZServiceOperator.install(manager, new DnsRegistry(records));
        manager.start();
        stage.heading("Children found by a label");
        stage.say("Create the ZServices shop and blog.");
        ZService shop =
                client.create(ZService.of(stage.namespace, "shop", new ZService.Spec("example.com/shop:1", 0, 8080)));
        ZService blog =
                client.create(ZService.of(stage.namespace, "blog", new ZService.Spec("example.com/blog:1", 0, 8080)));
        Path record = records.resolve("shop." + stage.namespace);
        stage.expect(
                "the controller made a Deployment, a Service and a DNS record",
                () -> client.fetch(Deployment.class, Key.of(shop)).isPresent()
                        && client.fetch(Service.class, Key.of(shop)).isPresent()
                        && Files.exists(record));
        stage.say("Create two Pods labelled " + ZServiceOperator.LABEL + "=shop, and mark one ready.");
        Pod first = client.create(stage.pod("one", Map.of(ZServiceOperator.LABEL, "shop")));
        Pod second = client.create(stage.pod("two", Map.of(ZServiceOperator.LABEL, "shop")));
        client.applyStatus(
                first,
                new PodStatusBuilder()
                        .addNewCondition()
                        .withType("Ready")
                        .withStatus("True")
                        .endCondition()
                        .build());
        stage.expect("shop counts 2 Pods, 1 ready", () -> counts(shop, 2, 1));
        stage.say("Move the label of one Pod to blog.");
        client.patch(second, Map.of("metadata", Map.of("labels", Map.of(ZServiceOperator.LABEL, "blog"))));
        stage.expect(
                "both were reconciled: shop counts 1, and blog counts 1",
                () -> counts(shop, 1, 1) && counts(blog, 1, 0));
        stage.say("Delete that Pod.");
        client.delete(second);
        stage.expect("blog counts 0", () -> counts(blog, 0, 0));
        stage.say("Delete both ZServices.");
        client.delete(shop);
        client.delete(blog);
        stage.expect(
                "the finalizer removed the DNS record before shop went",
                () -> Stream.of(shop, blog)
                                .allMatch(service -> client.fetch(ZService.class, Key.of(service))
                                        .isEmpty())
                        && !Files.exists(record));
        resync(first);
    }

    private void resync(Pod pod) throws Exception {
        stage.heading("A resync is not an update");
        stage.say("Subscribe to Pods with a resync every 200 ms, and change one once.");
        Queue<Change<Pod>> heard = new ConcurrentLinkedQueue<>();
        try (Subscription subscription = manager.informer(Pod.class)
                .subscribe(Delivery.coalesced().withResync(Duration.ofMillis(200)), heard::add)) {
            stage.expect("the handler is synced", () -> subscription.awaitSync(Duration.ofSeconds(1)));
            stage.client.patch(pod, Map.of("metadata", Map.of("labels", Map.of("colour", "green"))));
            stage.expect(
                    "it heard one Updated, and the replays came as Resynced",
                    () -> heard.stream()
                                            .filter(Change.Resynced.class::isInstance)
                                            .count()
                                    >= 2
                            && heard.stream()
                                            .filter(Change.Updated.class::isInstance)
                                            .count()
                                    == 1);
        }
    }

    private boolean counts(ZService service, int pods, int ready) {
        return stage.client
                .fetch(ZService.class, Key.of(service))
                .map(ZService::getStatus)
                .filter(status -> status.pods() == pods && status.readyPods() == ready)
                .isPresent();
    }
}
