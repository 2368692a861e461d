package dev.watchkeeper.peers.josdk;

import dev.watchkeeper.peers.josdk.JosdkProbe.Spec;
import dev.watchkeeper.peers.josdk.JosdkProbe.Status;
import dev.watchkeeper.peers.josdk.JosdkProbe.ZService;
import dev.watchkeeper.probe.internal.Children;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.Workflow;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;
import java.util.function.Consumer;

/** Keeps the children as managed dependent resources, which the SDK matches and writes by server-side apply. */
@Workflow(
        dependents = {
            @Dependent(type = OwnerReconciler.ConfigMapChild.class),
            @Dependent(type = OwnerReconciler.ServiceChild.class),
            @Dependent(type = OwnerReconciler.DeploymentChild.class)
        })
@ControllerConfiguration
public record OwnerReconciler(Consumer<String> reconciled) implements Reconciler<ZService> {
    @Override
    public UpdateControl<ZService> reconcile(ZService owner, Context<ZService> context) {
        reconciled.accept(owner.getMetadata().getName());
        var status = new Status(owner.getSpec().replicas());
        if (status.equals(owner.getStatus())) {
            return UpdateControl.noUpdate();
        }
        var patch = new ZService();
        patch.setMetadata(new ObjectMetaBuilder()
                .withNamespace(owner.getMetadata().getNamespace())
                .withName(owner.getMetadata().getName())
                .build());
        patch.setStatus(status);
        return UpdateControl.patchStatus(patch);
    }

    public static final class ConfigMapChild extends CRUDKubernetesDependentResource<ConfigMap, ZService> {
        @Override
        protected ConfigMap desired(ZService owner, Context<ZService> context) {
            return Children.configMap(owner, owner.getSpec().image());
        }
    }

    public static final class ServiceChild extends CRUDKubernetesDependentResource<Service, ZService> {
        @Override
        protected Service desired(ZService owner, Context<ZService> context) {
            return Children.service(owner, owner.getSpec().port());
        }
    }

    public static final class DeploymentChild extends CRUDKubernetesDependentResource<Deployment, ZService> {
        @Override
        protected Deployment desired(ZService owner, Context<ZService> context) {
            Spec spec = owner.getSpec();
            return Children.deployment(owner, spec.image(), spec.replicas(), spec.port());
        }
    }
}
