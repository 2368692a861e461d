// The benchmark's scenarios on controller-runtime. The Java class Probe describes them and their output.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type figures map[string]float64

var ctx = context.Background()

var warmUp = must(strconv.Atoi(cmp.Or(os.Getenv("WARM_UP"), "15")))

func main() {
	ctrl.SetLogger(logr.Discard())
	registerZService(scheme.Scheme)
	scenario, kubeconfig := os.Args[1], os.Args[2]
	var result any
	switch scenario {
	case "sync":
		result = syncCache(manager(kubeconfig, os.Args[4], os.Args[5] == "true"), os.Args[3])
	case "events":
		result = events(manager(kubeconfig, "none=none", false))
	case "latency", "newcomer":
		result = waits(manager(kubeconfig, "", false), scenario == "newcomer")
	case "fresh":
		result = fresh(manager(kubeconfig, "", false), must(strconv.Atoi(os.Args[3])))
	case "job":
		job(manager(kubeconfig, "", false))
		return
	case "idle":
		idle(manager(kubeconfig, "", false), must(strconv.Atoi(os.Args[3])))
		return
	default:
		result = throughput(manager(kubeconfig, "hot=true", false), scenario == "child")
	}
	check(json.NewEncoder(os.Stdout).Encode(result))
}

func manager(kubeconfig, selector string, managedFields bool) ctrl.Manager {
	config := must(clientcmd.BuildConfigFromFlags("", kubeconfig))
	config.QPS = -1
	options := cache.Options{DefaultLabelSelector: must(labels.Parse(selector))}
	if !managedFields {
		options.DefaultTransform = cache.TransformStripManagedFields()
	}
	mgr := must(ctrl.NewManager(config, ctrl.Options{Cache: options, Metrics: server.Options{BindAddress: "0"}}))
	go func() { check(mgr.Start(ctx)) }()
	mgr.GetCache().WaitForCacheSync(ctx)
	return mgr
}

func syncCache(mgr ctrl.Manager, resource string) figures {
	kind := map[string]client.Object{
		"pods":         &corev1.Pod{},
		"configmaps":   &corev1.ConfigMap{},
		"deployments":  &appsv1.Deployment{},
		"certificates": object("cert-manager.io/v1", "Certificate"),
		"zservices":    &ZService{},
	}[resource]
	informer := must(mgr.GetCache().GetInformer(ctx, kind))
	used := usage()
	result := figures{"syncedAtMillis": float64(time.Now().UnixMilli()), "cpuSeconds": cpuSeconds(used), "peakRssMegabytes": peakRssMegabytes()}
	cached := informer.(toolscache.SharedIndexInformer).GetStore().List()
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	result["objects"], result["heapBytes"] = float64(len(cached)), float64(memory.HeapAlloc)
	if wanted := os.Getenv("SELECT"); wanted != "" {
		selector := client.MatchingLabelsSelector{Selector: must(labels.Parse("app.kubernetes.io/name in (" + wanted + ")"))}
		result["copyMicros"] = micros(func(i int) { runtime.KeepAlive(cached[i%len(cached)].(*corev1.Pod).DeepCopy()) })
		result["selectMicros"] = micros(func(int) {
			var pods corev1.PodList
			check(mgr.GetClient().List(ctx, &pods, selector))
			result["selected"] = float64(len(pods.Items))
		})
	}
	return result
}

func events(mgr ctrl.Manager) figures {
	var count atomic.Int64
	informer := must(mgr.GetCache().GetInformer(ctx, &corev1.Pod{}, cache.BlockUntilSynced(false)))
	must(informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) { count.Add(1) }, UpdateFunc: func(any, any) { count.Add(1) }}))
	return rate(&count)
}

func waits(mgr ctrl.Manager, newcomer bool) figures {
	var lock sync.Mutex
	var millis []float64
	control(mgr, &corev1.ConfigMap{}, false, func(object client.Object) bool {
		if sent, stamped := object.GetLabels()["sent"]; stamped {
			lock.Lock()
			millis = append(millis, float64(time.Now().UnixMicro()-must(strconv.ParseInt(sent, 10, 64)))/1e3)
			lock.Unlock()
		} else if newcomer {
			time.Sleep(10 * time.Millisecond)
		}
		return false
	})
	wanted := map[bool]int{true: 200, false: 2500}[newcomer]
	for lock.Lock(); len(millis) < wanted; lock.Lock() {
		lock.Unlock()
		time.Sleep(100 * time.Millisecond)
	}
	warm := slices.Sorted(slices.Values(millis[:wanted]))
	return figures{"p50Millis": warm[len(warm)/2], "p99Millis": warm[len(warm)*99/100]}
}

func throughput(mgr ctrl.Manager, child bool) figures {
	var count atomic.Int64
	control(mgr, &ZService{}, child, func(client.Object) bool { return count.Add(1) > 0 })
	return rate(&count)
}

func rate(count *atomic.Int64) figures {
	for count.Load() < 4000 {
		time.Sleep(50 * time.Millisecond)
	}
	time.Sleep(time.Duration(warmUp) * time.Second)
	before, cpu := count.Load(), cpuSeconds(usage())
	time.Sleep(3 * time.Second)
	done := float64(count.Load() - before)
	return figures{"perSecond": done / 3, "perCpuSecond": done / (cpuSeconds(usage()) - cpu)}
}

func control(mgr ctrl.Manager, kind client.Object, child bool, again func(client.Object) bool) {
	api := mgr.GetClient()
	builder := ctrl.NewControllerManagedBy(mgr).For(kind).WithOptions(controller.Options{MaxConcurrentReconciles: 4})
	if child {
		builder = builder.Owns(&corev1.ConfigMap{})
	}
	check(builder.Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		object := kind.DeepCopyObject().(client.Object)
		err := api.Get(ctx, request.NamespacedName, object)
		if err == nil && child {
			err = converge(ctx, api, object.(*ZService))
		}
		if err == nil && again(object) {
			return ctrl.Result{RequeueAfter: time.Nanosecond}, nil
		}
		return ctrl.Result{}, err
	})))
}

func converge(ctx context.Context, api client.Client, service *ZService) error {
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, api, child, func() error {
		child.Data = map[string]string{"image": service.Spec.Image}
		child.Labels = map[string]string{"hot": "true"}
		return ctrl.SetControllerReference(service, child, api.Scheme())
	})
	if err != nil || service.Status.Pods == 1 {
		return err
	}
	service.Status.Pods = 1
	return api.Status().Update(ctx, service)
}

// micros gives the best of many rounds of 300 ms.
func micros(operation func(int)) float64 {
	best := 1e18
	for range 10 + warmUp {
		start, count := time.Now(), 0
		for ; time.Since(start) < 300*time.Millisecond; count++ {
			operation(count)
		}
		best = min(best, float64(time.Since(start).Microseconds())/float64(count))
	}
	return best
}

func usage() (used syscall.Rusage) {
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return used
}

func cpuSeconds(used syscall.Rusage) float64 {
	return float64(used.Utime.Nano()+used.Stime.Nano()) / 1e9
}

// Not from getrusage, whose figure is inherited from the parent process.
func peakRssMegabytes() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
		return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
	}
	return 0
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
