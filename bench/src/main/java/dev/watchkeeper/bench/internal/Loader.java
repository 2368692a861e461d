package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.transport.Cluster;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;

/** Makes many writes to a control plane as its administrator, several at a time. */
final class Loader {
    private Loader() {}

    /** Calls {@code write} with each number below {@code count}. */
    static void load(ControlPlane plane, int count, ObjIntConsumer<Client> write)
            throws InterruptedException, ExecutionException {
        ExecutorService pool = Executors.newFixedThreadPool(8);
        try (Manager manager =
                Manager.builder().cluster(Cluster.of(plane.config())).build()) {
            for (Future<Object> done : pool.invokeAll(IntStream.range(0, count)
                    .mapToObj(number -> Executors.callable(() -> write.accept(manager.client(), number)))
                    .toList())) {
                done.get();
            }
        } finally {
            pool.shutdown();
        }
    }

    /** Makes the namespaces that {@link Pods} are in. */
    static void namespaces(ControlPlane plane) throws InterruptedException, ExecutionException {
        load(
                plane,
                Pods.NAMESPACES,
                (client, number) -> client.create(new NamespaceBuilder()
                        .withNewMetadata()
                        .withName(Pods.namespace(number))
                        .endMetadata()
                        .build()));
    }

    static void pods(ControlPlane plane, int count) throws InterruptedException, ExecutionException {
        namespaces(plane);
        load(plane, count, (client, number) -> {
            Pod pod = Pods.number(number);
            client.applyStatus(client.create(pod), pod.getStatus());
        });
    }

    /** Installs a namespaced kind at {@code v1} that has a status and keeps any field. */
    static void schemalessKind(ControlPlane plane, String group, String kind) {
        String plural = kind.toLowerCase(Locale.ROOT) + "s";
        plane.installCrd(plane.client()
                .getKubernetesSerialization()
                .unmarshal("""
                apiVersion: apiextensions.k8s.io/v1
                kind: CustomResourceDefinition
                metadata: {name: %1$s.%2$s}
                spec:
                  group: %2$s
                  scope: Namespaced
                  names: {plural: %1$s, kind: %3$s}
                  versions:
                  - name: v1
                    served: true
                    storage: true
                    subresources: {status: {}}
                    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                """.formatted(plural, group, kind), CustomResourceDefinition.class));
    }
}
