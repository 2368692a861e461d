package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.examples.zservice.DnsRegistry;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.examples.zservice.ZServiceOperator;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ZServiceTest extends ClusterTest {
    @TempDir
    Path records;

    /**
     * The operator as a process, which announces one step and waits there to be killed: {@code KUBECONFIG NS DIR STEP}.
     */
    static final class Operator {
        private Operator() {}

        public static void main(String[] args) {
            Consumer<String> reach = step -> {
                if (step.equals(args[3])) {
                    System.out.println("reached");
                    new CompletableFuture<>().join();
                }
            };
            try (Manager manager = Manager.builder()
                    .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                    .namespaces(Namespaces.of(args[1]))
                    .build()) {
                ZServiceOperator.install(manager, new DnsRegistry(Path.of(args[2])) {
                    @Override
                    public void put(ZService service, String address) throws IOException {
                        reach.accept("before put");
                        super.put(service, address);
                        reach.accept("after put");
                    }

                    @Override
                    public void remove(Key owner) throws IOException {
                        reach.accept("before remove");
                        super.remove(owner);
                        reach.accept("after remove");
                    }
                });
                manager.run();
            }
        }
    }

    private void killAt(String step) {
        try (Spawned operator = spawn(Operator.class, kubeconfig(), cluster.namespace(), records, step)) {
            operator.awaitOutput("reached");
        }
    }

    private ZService shop() {
        return admin.create(ZService.of(cluster.namespace(), "shop", new ZService.Spec("example.com/shop:1", 2, 8080)));
    }

    /** In this JVM, under exactly the rules that the manager derives. */
    private Manager operate() {
        Manager declared = manager();
        ZServiceOperator.install(declared, new DnsRegistry(records));
        Config least = proxy.route(cluster.configWith(declared.rbacRules()));
        Manager manager = manager(options -> options.cluster(Cluster.of(least)));
        ZServiceOperator.install(manager, new DnsRegistry(records));
        return manager.start();
    }

    @Test
    void ownsItsChildrenCountsItsPodsAndKeepsItsRecord() {
        ZService shop = shop();
        Manager manager = operate();
        assertThat(cluster.await(Deployment.class, "shop", deployment -> true)
                        .getSpec()
                        .getReplicas())
                .isEqualTo(2);
        Pod pod = admin.create(new PodBuilder()
                .withNewMetadata()
                .withName("p")
                .addToLabels(ZServiceOperator.LABEL, "shop")
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("c")
                .withImage("i")
                .endContainer()
                .endSpec()
                .build());
        admin.applyStatus(pod, Map.of("conditions", List.of(Map.of("type", "Ready", "status", "True"))));
        cluster.await(
                ZService.class,
                "shop",
                service -> service.getStatus() != null
                        && service.getStatus().pods() == 1
                        && service.getStatus().readyPods() == 1
                        && Conditions.isTrue(service, service.getStatus().conditions(), "Ready"));
        cluster.awaitQuiescence(manager);
        assertThat(proxy.count(WRITE.and(request -> request.isFor("deployments"))))
                .isOne();
        assertThat(records).isNotEmptyDirectory();
        admin.delete(shop);
        cluster.awaitGone(ZService.class, "shop");
        assertThat(records).isEmptyDirectory();
    }

    @Test
    void sigkillAtEveryStepLeaksNoRecordAndStrandsNoObject() {
        ZService shop = shop();
        killAt("before put");
        killAt("after put");
        admin.delete(shop);
        killAt("before remove");
        assertThat(records).isNotEmptyDirectory();
        killAt("after remove");
        assertThat(admin.fetch(ZService.class, key("shop"))).isPresent();
        operate();
        cluster.awaitGone(ZService.class, "shop");
        assertThat(records).isEmptyDirectory();
    }

    @Test
    void theSweepFindsARecordWhoseFinalizerWasRemovedByHand() {
        ZService shop = shop();
        killAt("after put");
        admin.delete(admin.patch(shop, Map.of("metadata", Map.of("finalizers", List.of()))));
        killAt("before remove");
        operate();
        await().untilAsserted(() -> assertThat(records).isEmptyDirectory());
    }
}
