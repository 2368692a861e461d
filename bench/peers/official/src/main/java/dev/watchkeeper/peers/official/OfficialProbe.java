package dev.watchkeeper.peers.official;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.probe.internal.Probe;
import io.kubernetes.client.common.KubernetesListObject;
import io.kubernetes.client.common.KubernetesObject;
import io.kubernetes.client.extended.controller.Controller;
import io.kubernetes.client.extended.controller.builder.ControllerBuilder;
import io.kubernetes.client.extended.controller.reconciler.Result;
import io.kubernetes.client.informer.ListerWatcher;
import io.kubernetes.client.informer.ResourceEventHandler;
import io.kubernetes.client.informer.SharedIndexInformer;
import io.kubernetes.client.informer.SharedInformerFactory;
import io.kubernetes.client.informer.cache.Lister;
import io.kubernetes.client.openapi.ApiClient;
import io.kubernetes.client.openapi.ApiException;
import io.kubernetes.client.openapi.JSON;
import io.kubernetes.client.openapi.models.V1ConfigMap;
import io.kubernetes.client.openapi.models.V1ConfigMapList;
import io.kubernetes.client.openapi.models.V1ObjectMeta;
import io.kubernetes.client.openapi.models.V1OwnerReference;
import io.kubernetes.client.openapi.models.V1Pod;
import io.kubernetes.client.openapi.models.V1PodList;
import io.kubernetes.client.util.CallGeneratorParams;
import io.kubernetes.client.util.Config;
import io.kubernetes.client.util.Watchable;
import io.kubernetes.client.util.generic.GenericKubernetesApi;
import io.kubernetes.client.util.generic.options.ListOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Its shared informer, and the controller of its extended library. */
public final class OfficialProbe extends Probe {
    public static void main(String[] args) throws Exception {
        new OfficialProbe().run(args);
    }

    @Override
    protected Cached sync(
            Path kubeconfig, String resource, String selector, boolean managedFields, @Nullable Runnable onEvent)
            throws Exception {
        ApiClient client = Config.fromConfig(kubeconfig.toString()).setReadTimeout(0);
        var factory = new SharedInformerFactory(client);
        return switch (resource) {
            case "pods" ->
                fill(
                        factory,
                        informer(
                                factory,
                                new GenericKubernetesApi<>(V1Pod.class, V1PodList.class, "", "v1", resource, client),
                                V1Pod.class,
                                selector),
                        managedFields,
                        onEvent);
            case "configmaps" ->
                fill(factory, informer(factory, maps(client), V1ConfigMap.class, selector), managedFields, onEvent);
            default ->
                fill(factory, informer(factory, services(client), ZService.class, selector), managedFields, onEvent);
        };
    }

    private static GenericKubernetesApi<V1ConfigMap, V1ConfigMapList> maps(ApiClient client) {
        return new GenericKubernetesApi<>(V1ConfigMap.class, V1ConfigMapList.class, "", "v1", "configmaps", client);
    }

    private static GenericKubernetesApi<ZService, ZService.Listing> services(ApiClient client) {
        return new GenericKubernetesApi<>(
                ZService.class, ZService.Listing.class, "zelda.io", "v1", "zservices", client);
    }

    private static <T extends KubernetesObject, L extends KubernetesListObject> SharedIndexInformer<T> informer(
            SharedInformerFactory factory, GenericKubernetesApi<T, L> api, Class<T> type, String selector) {
        return factory.sharedIndexInformerFor(source(api, selector), type, 0);
    }

    @Override
    protected void control(Path kubeconfig, boolean configMaps, boolean child, Work work) throws IOException {
        ApiClient client = Config.fromConfig(kubeconfig.toString()).setReadTimeout(0);
        var factory = new SharedInformerFactory(client);
        if (configMaps) {
            control(
                    factory,
                    informer(factory, maps(client), V1ConfigMap.class, ""),
                    V1ConfigMap.class,
                    map -> {},
                    work);
            return;
        }
        Consumer<ZService> converge = service -> {};
        if (child) {
            var children = new Lister<>(informer(factory, maps(client), V1ConfigMap.class, "hot=true")
                    .getIndexer());
            converge = service -> requireConverged(service, children);
        }
        control(
                factory,
                informer(factory, services(client), ZService.class, "hot=true"),
                ZService.class,
                converge,
                work);
    }

    /** Watchkeeper's probe runs first, so what another would write is there already. */
    private static void requireConverged(ZService service, Lister<V1ConfigMap> children) {
        V1ObjectMeta owner = service.getMetadata();
        V1ConfigMap desired = new V1ConfigMap()
                .metadata(new V1ObjectMeta()
                        .namespace(owner.getNamespace())
                        .name(owner.getName())
                        .putLabelsItem("hot", "true")
                        .addOwnerReferencesItem(new V1OwnerReference()
                                .apiVersion(service.getApiVersion())
                                .kind(service.getKind())
                                .name(owner.getName())
                                .uid(owner.getUid())))
                .putDataItem("image", service.image());
        V1ConfigMap actual = children.namespace(owner.getNamespace()).get(owner.getName());
        if (actual == null || !Objects.equals(actual.getData(), desired.getData()) || service.pods() != 1) {
            throw new IllegalStateException(owner.getName() + " has not converged");
        }
    }

    /** The reconciler gets the cache's own object, as this library makes no copy. */
    private static <T extends KubernetesObject> void control(
            SharedInformerFactory factory,
            SharedIndexInformer<T> informer,
            Class<T> type,
            Consumer<T> converge,
            Work work) {
        informer.setTransform(OfficialProbe::withoutManagedFields);
        var lister = new Lister<>(informer.getIndexer());
        Controller controller = ControllerBuilder.defaultBuilder(factory)
                .watch(queue ->
                        ControllerBuilder.controllerWatchBuilder(type, queue).build())
                .withWorkerCount(WORKERS)
                .withReadyFunc(informer::hasSynced)
                .withReconciler(request -> {
                    T object = lister.namespace(request.getNamespace()).get(request.getName());
                    converge.accept(object);
                    try {
                        return work.again(
                                        requireNonNullElse(object.getMetadata().getLabels(), Map.of()))
                                ? new Result(true, Duration.ZERO)
                                : new Result(false);
                    } catch (InterruptedException e) {
                        throw new IllegalStateException(e);
                    }
                })
                .build();
        factory.startAllRegisteredInformers();
        new Thread(controller).start();
    }

    private static KubernetesObject withoutManagedFields(KubernetesObject object) {
        object.getMetadata().setManagedFields(null);
        return object;
    }

    private static <T extends KubernetesObject, L extends KubernetesListObject> ListerWatcher<T, L> source(
            GenericKubernetesApi<T, L> api, String selector) {
        return new ListerWatcher<>() {
            @Override
            public L list(CallGeneratorParams params) throws ApiException {
                return api.list(options(params)).throwsApiException().getObject();
            }

            @Override
            public Watchable<T> watch(CallGeneratorParams params) throws ApiException {
                return api.watch(options(params));
            }

            private ListOptions options(CallGeneratorParams params) {
                return new ListOptions()
                        .labelSelector(selector)
                        .resourceVersion(params.resourceVersion)
                        .timeoutSeconds(params.timeoutSeconds);
            }
        };
    }

    private static <T extends KubernetesObject> Cached fill(
            SharedInformerFactory factory,
            SharedIndexInformer<T> informer,
            boolean managedFields,
            @Nullable Runnable onEvent)
            throws InterruptedException {
        if (!managedFields) {
            informer.setTransform(OfficialProbe::withoutManagedFields);
        }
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
        factory.startAllRegisteredInformers();
        while (!informer.hasSynced()) {
            Thread.sleep(10);
        }
        return new Cached(
                () -> informer.getIndexer().list().size(),
                () -> {
                    List<T> all = informer.getIndexer().list();
                    return i -> JSON.deserialize(JSON.serialize(all.get(i % all.size())), V1Pod.class);
                },
                apps -> () -> informer.getIndexer().list().stream()
                        .filter(object -> apps.contains(
                                requireNonNull(object.getMetadata().getLabels()).get(APP)))
                        .toList()
                        .size());
    }
}
