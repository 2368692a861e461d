package dev.watchkeeper.peers.josdk;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import java.util.List;
import java.util.Map;

/**
 * An operator of Shops, for the checks of {@code watchkeeper explore}. With the argument {@code once} it has a bug: it
 * reads the spec only at creation.
 */
public record ExploredOperator(boolean once) implements Reconciler<ExploredOperator.Shop> {
    @Group("example.com")
    @Version("v1")
    @SuppressWarnings("serial")
    public static final class Shop extends CustomResource<Map<String, String>, Map<String, String>>
            implements Namespaced {}

    public static void main(String[] args) throws InterruptedException {
        var operator = new Operator();
        operator.register(new ExploredOperator(args[0].equals("once")));
        operator.start();
        Thread.currentThread().join();
    }

    @Override
    public List<EventSource<?, Shop>> prepareEventSources(EventSourceContext<Shop> context) {
        return List.of(new InformerEventSource<>(
                InformerEventSourceConfiguration.from(ConfigMap.class, Shop.class)
                        .build(),
                context));
    }

    @Override
    public UpdateControl<Shop> reconcile(Shop shop, Context<Shop> context) {
        if (!once || context.getSecondaryResource(ConfigMap.class).isEmpty()) {
            ConfigMap settings = new ConfigMapBuilder()
                    .withNewMetadata()
                    .withNamespace(shop.getMetadata().getNamespace())
                    .withName(shop.getMetadata().getName())
                    .endMetadata()
                    .withData(shop.getSpec())
                    .build();
            settings.addOwnerReference(shop);
            context.getClient().resource(settings).forceConflicts().serverSideApply();
        }
        return UpdateControl.noUpdate();
    }
}
