package dev.watchkeeper.bench.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Conditions;
import dev.watchkeeper.controller.Context;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.store.SqlStore;
import dev.watchkeeper.store.Stores;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.json.JsonMapper;

/**
 * What the controller soak runs: two controllers of one kind, one of which has children, and several watches of those.
 */
final class SoakOperator implements AutoCloseable {
    static final Kind<GenericKubernetesResource> OWNER = Kind.of("soak.watchkeeper.dev/v1", "Owner");
    static final String OWNER_LABEL = "soak.watchkeeper.dev/owner";
    static final List<String> CONDITIONS = List.of("Children", "Seen");

    private static final String CRD = """
            apiVersion: apiextensions.k8s.io/v1
            kind: CustomResourceDefinition
            metadata: {name: owners.soak.watchkeeper.dev}
            spec:
              group: soak.watchkeeper.dev
              scope: Namespaced
              names: {kind: Owner, plural: owners}
              versions:
              - name: v1
                served: true
                storage: true
                subresources: {status: {}}
                schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
            """;

    final Manager manager;
    private final SqlStore store;
    private final List<Controller<GenericKubernetesResource>> controllers;

    SoakOperator(Manager.Builder builder, String storeUrl) {
        store = Stores.open(storeUrl);
        manager = builder.store(store).build();
        Watch<ConfigMap> labelled = Watch.of(ConfigMap.class).withLabels(OWNER_LABEL);
        manager.informer(labelled.metadataOnly());
        Duration longestBackoff = Duration.ofSeconds(1);
        controllers = List.of(
                manager.controller(Watch.of(OWNER))
                        .named("children")
                        .backoff(Duration.ofMillis(5), longestBackoff)
                        .reads(labelled)
                        .owns(ConfigMap.class)
                        .onDeleted(owner -> {})
                        .reconcile(SoakOperator::applyChildren),
                manager.controller(Watch.of(OWNER))
                        .named("seen")
                        .backoff(Duration.ofMillis(5), longestBackoff)
                        .finalizer("soak.watchkeeper.dev/seen", (owner, context) -> {})
                        .reconcile((owner, context) -> report(owner, context, "Seen")));
        manager.start();
    }

    static URL crd(Path directory) throws IOException {
        return Files.writeString(directory.resolve("owners.yaml"), CRD).toUri().toURL();
    }

    private static Result applyChildren(GenericKubernetesResource owner, Context<GenericKubernetesResource> context) {
        String name = owner.getMetadata().getName();
        for (int i = 0; i < owner.<Integer>get("spec", "children"); i++) {
            try {
                context.apply(new ConfigMapBuilder()
                        .withNewMetadata()
                        .withName(name + "-" + i)
                        .addToLabels(OWNER_LABEL, name)
                        .endMetadata()
                        .addToData("value", owner.get("spec", "value"))
                        .build());
            } catch (ApiException e) {
                if (!e.reason().equals("AlreadyOwned")) {
                    throw e;
                }
            }
        }
        context.prune(ConfigMap.class);
        return report(owner, context, "Children");
    }

    private static Result report(
            GenericKubernetesResource owner, Context<GenericKubernetesResource> context, String type) {
        context.applyStatus(Map.of("conditions", Conditions.set(owner, conditions(owner), type, true, "Done", "")));
        return Result.done();
    }

    static List<Condition> conditions(GenericKubernetesResource owner) {
        Object list = owner.get("status", "conditions");
        return list == null ? List.of() : List.of(JsonMapper.shared().convertValue(list, Condition[].class));
    }

    void trigger(Key key) {
        controllers.forEach(controller -> controller.trigger(key));
    }

    @Override
    public void close() {
        manager.close();
        store.close();
    }
}
