// An operator of Shops with one bug at a time, for the checks of `watchkeeper explore`. Like most Go operators it
// elects a leader, and speaks protobuf for the built-in kinds.
//
// usage: explored none|guard|panic|heartbeat|copy|pending|node|slow
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

type reconciler struct {
	client.Client
	bug string
}

func main() {
	ctrl.SetLogger(funcr.NewJSON(func(line string) { log.Print(line) }, funcr.Options{}))
	metrics := "127.0.0.1:8080"
	if os.Args[1] == "slow" {
		metrics = "0"
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		LeaderElection:          true,
		LeaderElectionID:        "shops",
		LeaderElectionNamespace: os.Getenv("POD_NAMESPACE"),
		Metrics:                 server.Options{BindAddress: metrics},
	})
	check(err)
	check(ctrl.NewControllerManagedBy(manager).
		For(newShop()).
		Owns(&corev1.ConfigMap{}).
		Owns(&corev1.Service{}).
		Owns(&corev1.Secret{}, builder.OnlyMetadata).
		Complete(reconciler{manager.GetClient(), os.Args[1]}))
	check(manager.Start(ctrl.SetupSignalHandler()))
}

func newShop() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Shop"}}
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	shop := newShop()
	if err := r.Get(ctx, request.NamespacedName, shop); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	motd, present, _ := unstructured.NestedString(shop.Object, "spec", "motd")
	if r.bug == "panic" && !present {
		_ = shop.Object["spec"].(map[string]any)["motd"].(string)
	}
	if r.bug == "slow" && shop.GetGeneration() > 1 {
		time.Sleep(5 * time.Second)
	}
	named := metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}
	settings := &corev1.ConfigMap{ObjectMeta: named}
	made, err := controllerutil.CreateOrUpdate(ctx, r.Client, settings, func() error {
		settings.Data = map[string]string{"motd": motd}
		if r.bug == "copy" {
			settings.Data = nil
			settings.Annotations = map[string]string{"last-applied": fmt.Sprintf(`{"motd":%q}`, motd)}
		}
		return ctrl.SetControllerReference(shop, settings, r.Scheme())
	})
	if err != nil || (r.bug == "guard" && made != controllerutil.OperationResultCreated) {
		return ctrl.Result{}, err
	}
	service := &corev1.Service{ObjectMeta: named}
	_, err = controllerutil.CreateOrUpdate(ctx, r.Client, service, func() error {
		if len(service.Spec.Ports) == 0 {
			service.Spec.Ports = []corev1.ServicePort{{Port: 80}}
		}
		return ctrl.SetControllerReference(shop, service, r.Scheme())
	})
	if err == nil && r.bug == "heartbeat" {
		shop.Object["status"] = map[string]any{"seen": time.Now().Format(time.RFC3339Nano)}
		err = r.Status().Update(ctx, shop)
	}
	if err == nil && r.bug == "pending" {
		shop.Object["status"] = map[string]any{"phase": "Pending"}
		err = r.Status().Update(ctx, shop)
	}
	if err == nil && r.bug == "node" {
		label := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"shop":"here"}}}`))
		err = r.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-1"}}, label)
	}
	return ctrl.Result{}, err
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
