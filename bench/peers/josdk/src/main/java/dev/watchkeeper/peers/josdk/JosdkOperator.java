package dev.watchkeeper.peers.josdk;

import dev.watchkeeper.probe.internal.OperatorProbe;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The operator's scenarios on Java Operator SDK. */
final class JosdkOperator extends OperatorProbe {
    private static void start(Path kubeconfig, Reconciler<?> reconciler) {
        var operator = new Operator(settings -> settings.withKubernetesClient(JosdkProbe.client(kubeconfig))
                .withConcurrentReconciliationThreads(WORKERS));
        operator.register(reconciler);
        operator.start();
    }

    @Override
    protected void operate(Path kubeconfig, Consumer<String> reconciled) {
        start(kubeconfig, new OwnerReconciler(reconciled));
    }

    @Override
    protected void watch(Path kubeconfig, List<String> kinds) {
        KubernetesClient client = JosdkProbe.client(kubeconfig);
        for (String kind : kinds) {
            client.genericKubernetesResources(IDLE_GROUP + "/v1", kind)
                    .inAnyNamespace()
                    .runnableInformer(0)
                    .run();
        }
    }

    @Override
    protected void controlPods(Path kubeconfig, Consumer<Map<String, String>> reconciled) {
        start(kubeconfig, new Pods(reconciled));
    }

    @ControllerConfiguration(generationAwareEventProcessing = false)
    record Pods(Consumer<Map<String, String>> reconciled) implements Reconciler<Pod> {
        @Override
        public UpdateControl<Pod> reconcile(Pod pod, Context<Pod> context) {
            reconciled.accept(pod.getMetadata().getLabels());
            return UpdateControl.noUpdate();
        }
    }
}
