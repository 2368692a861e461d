// An operator of ConfigMaps with one fault at a time. Its scrapes are the test data of `watchkeeper doctor`.
//
// usage: faulty KUBECONFIG NAMESPACE METRICS-ADDRESS FAULT
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/flowcontrol"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func main() {
	kubeconfig, namespace, address, fault := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	ctrl.SetLogger(logr.Discard())
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(err)
	config.QPS = -1
	if qps := map[string]float32{"qps2": 2, "qps20": 20}[fault]; qps > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(qps, int(qps*1.5))
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: server.Options{BindAddress: address},
	})
	check(err)
	check(ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Complete(reconciler(manager, fault)))
	check(manager.Start(ctrl.SetupSignalHandler()))
}

func reconciler(manager ctrl.Manager, fault string) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		var object corev1.ConfigMap
		if err := manager.GetClient().Get(ctx, request.NamespacedName, &object); err != nil {
			return ctrl.Result{}, err
		}
		switch fault {
		case "none":
		case "polling": // Also no fault: a steady, modest number of reads.
			return ctrl.Result{RequeueAfter: 10 * time.Second}, manager.GetAPIReader().Get(ctx, request.NamespacedName, &object)
		case "errors":
			return ctrl.Result{}, errors.New("it fails")
		case "terminal":
			return ctrl.Result{}, reconcile.TerminalError(errors.New("it fails for good"))
		case "panics":
			panic("it panics")
		case "writeloop":
			object.Data = map[string]string{"at": time.Now().String()}
			return ctrl.Result{}, manager.GetClient().Update(ctx, &object)
		case "requeueloop":
			return ctrl.Result{RequeueAfter: time.Millisecond}, nil
		case "slow":
			time.Sleep(2 * time.Second)
			return ctrl.Result{RequeueAfter: time.Second}, nil
		case "stuck":
			<-ctx.Done()
		case "qps2", "qps20":
			for range 3 {
				if err := manager.GetAPIReader().Get(ctx, request.NamespacedName, &object); err != nil {
					return ctrl.Result{}, err
				}
			}
			return ctrl.Result{RequeueAfter: time.Second}, nil
		default:
			log.Fatalf("there is no fault %q", fault)
		}
		return ctrl.Result{}, nil
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
