package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const fieldOwner = client.FieldOwner("zservice")

// operate keeps each ZService's children by server-side apply, and writes its status where that differs.
func operate(mgr ctrl.Manager, reconciled func(name string)) {
	api := mgr.GetClient()
	check(ctrl.NewControllerManagedBy(mgr).
		For(&ZService{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}).
		Owns(&corev1.Service{}).
		Owns(&appsv1.Deployment{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			var owner ZService
			if err := api.Get(ctx, request.NamespacedName, &owner); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			for _, child := range children(&owner) {
				if err := api.Apply(ctx, child, fieldOwner, client.ForceOwnership); err != nil {
					return ctrl.Result{}, err
				}
			}
			if owner.Status.Pods != owner.Spec.Replicas {
				patch := object("zelda.io/v1", "ZService")
				patch.SetNamespace(owner.Namespace)
				patch.SetName(owner.Name)
				patch.Object["status"] = map[string]any{"pods": int64(owner.Spec.Replicas)}
				if err := api.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(patch), fieldOwner, client.ForceOwnership); err != nil {
					return ctrl.Result{}, err
				}
			}
			reconciled(owner.Name)
			return ctrl.Result{}, nil
		})))
}

// children builds what the Java class Children does.
func children(owner *ZService) []runtime.ApplyConfiguration {
	labels := map[string]string{"app.kubernetes.io/name": owner.Name}
	port := int32(owner.Spec.Port)
	reference := metaapply.OwnerReference().WithAPIVersion("zelda.io/v1").WithKind("ZService").
		WithName(owner.Name).WithUID(owner.UID).WithController(true).WithBlockOwnerDeletion(true)
	container := coreapply.Container().WithName("app").WithImage(owner.Spec.Image).
		WithPorts(coreapply.ContainerPort().WithContainerPort(port).WithProtocol(corev1.ProtocolTCP))
	return []runtime.ApplyConfiguration{
		coreapply.ConfigMap(owner.Name, owner.Namespace).WithLabels(labels).WithOwnerReferences(reference).
			WithData(map[string]string{"image": owner.Spec.Image}),
		coreapply.Service(owner.Name, owner.Namespace).WithLabels(labels).WithOwnerReferences(reference).
			WithSpec(coreapply.ServiceSpec().WithClusterIP(corev1.ClusterIPNone).WithSelector(labels).
				WithPorts(coreapply.ServicePort().WithPort(port).WithProtocol(corev1.ProtocolTCP))),
		appsapply.Deployment(owner.Name, owner.Namespace).WithLabels(labels).WithOwnerReferences(reference).
			WithSpec(appsapply.DeploymentSpec().WithReplicas(int32(owner.Spec.Replicas)).
				WithSelector(metaapply.LabelSelector().WithMatchLabels(labels)).
				WithTemplate(coreapply.PodTemplateSpec().WithLabels(labels).
					WithSpec(coreapply.PodSpec().WithContainers(container)))),
	}
}
