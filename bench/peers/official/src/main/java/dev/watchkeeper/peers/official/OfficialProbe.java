package dev.watchkeeper.peers.official;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.probe.internal.Probe;
import io.kubernetes.client.common.KubernetesListObject;
import io.kubernetes.client.common.KubernetesObject;
import io.kubernetes.client.informer.ListerWatcher;
import io.kubernetes.client.informer.ResourceEventHandler;
import io.kubernetes.client.informer.SharedIndexInformer;
import io.kubernetes.client.informer.SharedInformerFactory;
import io.kubernetes.client.openapi.ApiClient;
import io.kubernetes.client.openapi.ApiException;
import io.kubernetes.client.openapi.JSON;
import io.kubernetes.client.openapi.models.V1ConfigMap;
import io.kubernetes.client.openapi.models.V1ConfigMapList;
import io.kubernetes.client.openapi.models.V1Pod;
import io.kubernetes.client.openapi.models.V1PodList;
import io.kubernetes.client.util.CallGeneratorParams;
import io.kubernetes.client.util.Config;
import io.kubernetes.client.util.Watchable;
import io.kubernetes.client.util.generic.GenericKubernetesApi;
import io.kubernetes.client.util.generic.options.ListOptions;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Its shared informer, for Pods and ConfigMaps. */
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
        return resource.equals("pods")
                ? fill(
                        factory,
                        factory.sharedIndexInformerFor(
                                source(
                                        new GenericKubernetesApi<>(
                                                V1Pod.class, V1PodList.class, "", "v1", resource, client),
                                        selector),
                                V1Pod.class,
                                0),
                        managedFields,
                        onEvent)
                : fill(
                        factory,
                        factory.sharedIndexInformerFor(
                                source(
                                        new GenericKubernetesApi<>(
                                                V1ConfigMap.class, V1ConfigMapList.class, "", "v1", resource, client),
                                        selector),
                                V1ConfigMap.class,
                                0),
                        managedFields,
                        onEvent);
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
            informer.setTransform(object -> {
                object.getMetadata().setManagedFields(null);
                return object;
            });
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
