package dev.watchkeeper.examples.switching;

import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.javaoperatorsdk.operator.api.reconciler.Cleaner;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.DeleteControl;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.Workflow;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;
import java.util.Set;

/** The operator on Java Operator SDK. */
@ControllerConfiguration(name = "sites")
@Workflow(dependents = @Dependent(type = Before.Pods.class))
public final class Before implements Reconciler<Site>, Cleaner<Site> {
    private final Set<String> registry;

    public Before(Set<String> registry) {
        this.registry = registry;
    }

    /** The Deployment. */
    public static final class Pods extends CRUDKubernetesDependentResource<Deployment, Site> {
        @Override
        protected Deployment desired(Site site, Context<Site> context) {
            return site.deployment();
        }
    }

    @Override
    public UpdateControl<Site> reconcile(Site site, Context<Site> context) {
        registry.add(site.getMetadata().getName());
        var patch = new Site();
        patch.getMetadata().setName(site.getMetadata().getName());
        patch.getMetadata().setNamespace(site.getMetadata().getNamespace());
        patch.setStatus(new Site.Status(site.getSpec().image()));
        return UpdateControl.patchStatus(patch);
    }

    @Override
    public DeleteControl cleanup(Site site, Context<Site> context) {
        registry.remove(site.getMetadata().getName());
        return DeleteControl.defaultDelete();
    }
}
