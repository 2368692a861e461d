package dev.watchkeeper.peers.josdk;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import dev.watchkeeper.probe.internal.OperatorProbe;
import dev.watchkeeper.probe.internal.Probe;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.MixedOperation;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.BasicItemStore;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Caches with fabric8's informer, as the SDK does, and controls with the SDK. */
public final class JosdkProbe extends Probe {
    @Group("zelda.io")
    @Version("v1")
    @Plural("zservices")
    public static final class ZService extends CustomResource<Spec, Status> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    public record Spec(String image, int replicas, int port) {}

    @JsonIgnoreProperties(ignoreUnknown = true)
    public record Status(int pods) {}

    public static void main(String[] args) throws Exception {
        if (OperatorProbe.hasScenario(args[0])) {
            new JosdkOperator().run(args);
        } else {
            new JosdkProbe().run(args);
        }
    }

    static KubernetesClient client(Path kubeconfig) {
        Config config = Config.fromKubeconfig(kubeconfig.toFile());
        config.setOnlyHttpWatches(true);
        return new KubernetesClientBuilder().withConfig(config).build();
    }

    @Override
    protected Cached sync(
            Path kubeconfig, String resource, String selector, boolean managedFields, @Nullable Runnable onEvent) {
        KubernetesClient client = client(kubeconfig);
        MixedOperation<? extends HasMetadata, ?, ?> objects = switch (resource) {
            case "pods" -> client.resources(Pod.class);
            case "configmaps" -> client.resources(ConfigMap.class);
            case "deployments" -> client.resources(Deployment.class);
            case "certificates" -> client.genericKubernetesResources("cert-manager.io/v1", "Certificate");
            default -> client.resources(ZService.class);
        };
        return sync(client, objects, selector, managedFields, onEvent);
    }

    private <T extends HasMetadata> Cached sync(
            KubernetesClient client,
            MixedOperation<T, ?, ?> objects,
            String selector,
            boolean managedFields,
            @Nullable Runnable onEvent) {
        SharedIndexInformer<T> informer = objects.inAnyNamespace()
                .withLabelSelector(selector)
                .withLimit(500L)
                .runnableInformer(0);
        informer.itemStore(new BasicItemStore<>(Cache::metaNamespaceKeyFunc) {
            @Override
            public T put(String key, T object) {
                if (!managedFields) {
                    object.getMetadata().setManagedFields(null);
                }
                return super.put(key, object);
            }
        });
        if (onEvent != null) {
            informer.addEventHandler(new ResourceEventHandler<T>() {
                @Override
                public void onAdd(T object) {
                    onEvent.run();
                }

                @Override
                public void onUpdate(T before, T after) {
                    onEvent.run();
                }

                @Override
                public void onDelete(T object, boolean unknown) {
                    onEvent.run();
                }
            });
        }
        informer.run();
        return new Cached(
                () -> informer.getStore().list().size(),
                () -> {
                    List<T> all = informer.getStore().list();
                    return i -> client.getKubernetesSerialization().clone(all.get(i % all.size()));
                },
                apps -> () -> informer.getStore().list().stream()
                        .filter(object ->
                                apps.contains(object.getMetadata().getLabels().get(APP)))
                        .toList()
                        .size());
    }

    @Override
    protected void control(Path kubeconfig, boolean configMaps, boolean child, Work work) {
        var operator = new Operator(settings ->
                settings.withKubernetesClient(client(kubeconfig)).withConcurrentReconciliationThreads(WORKERS));
        if (configMaps) {
            operator.register(new Maps(work));
        } else {
            operator.register(new Services(child, work), settings -> settings.withLabelSelector("hot=true"));
        }
        operator.start();
    }

    private static <T extends HasMetadata> UpdateControl<T> result(T object, Work work) throws InterruptedException {
        return work.again(object.getMetadata().getLabels())
                ? UpdateControl.<T>noUpdate().rescheduleAfter(0)
                : UpdateControl.noUpdate();
    }

    @ControllerConfiguration(generationAwareEventProcessing = false)
    record Maps(Work work) implements Reconciler<ConfigMap> {
        @Override
        public UpdateControl<ConfigMap> reconcile(ConfigMap map, Context<ConfigMap> context)
                throws InterruptedException {
            return result(map, work);
        }
    }

    @ControllerConfiguration
    record Services(boolean child, Work work) implements Reconciler<ZService> {
        @Override
        public List<EventSource<?, ZService>> prepareEventSources(EventSourceContext<ZService> context) {
            return !child
                    ? List.of()
                    : List.of(new InformerEventSource<>(
                            InformerEventSourceConfiguration.from(ConfigMap.class, ZService.class)
                                    .withLabelSelector("hot=true")
                                    .build(),
                            context));
        }

        @Override
        public UpdateControl<ZService> reconcile(ZService service, Context<ZService> context)
                throws InterruptedException {
            if (child) {
                ConfigMap desired = new ConfigMapBuilder()
                        .withNewMetadata()
                        .withNamespace(service.getMetadata().getNamespace())
                        .withName(service.getMetadata().getName())
                        .addToLabels("hot", "true")
                        .endMetadata()
                        .addToData("image", service.getSpec().image())
                        .build();
                desired.addOwnerReference(service);
                if (context.getSecondaryResource(ConfigMap.class)
                        .filter(actual -> actual.getData().equals(desired.getData()))
                        .isEmpty()) {
                    context.getClient().resource(desired).forceConflicts().serverSideApply();
                }
                if (!new Status(1).equals(service.getStatus())) {
                    service.setStatus(new Status(1));
                    return UpdateControl.patchStatus(service).rescheduleAfter(0);
                }
            }
            return result(service, work);
        }
    }
}
