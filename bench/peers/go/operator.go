package main

// The scenarios that the Java class OperatorProbe describes.

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func job(mgr ctrl.Manager) {
	var lock sync.Mutex
	owners, reconciles := map[string]bool{}, 0
	operate(mgr, func(name string) {
		lock.Lock()
		defer lock.Unlock()
		owners[name] = true
		reconciles++
	})
	answer(func() figures {
		lock.Lock()
		defer lock.Unlock()
		return figures{"owners": float64(len(owners)), "reconciles": float64(reconciles)}
	})
}

func idle(mgr ctrl.Manager, kinds int) {
	for i := range kinds {
		must(mgr.GetCache().GetInformer(ctx, object("idle.example.com/v1", fmt.Sprintf("Idle%dThing", i))))
	}
	answer(func() figures { return figures{} })
}

func answer(progress func() figures) {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		check(json.NewEncoder(os.Stdout).Encode(progress()))
	}
}

func fresh(mgr ctrl.Manager, events int) map[string]any {
	var seen sync.Map
	latencies := make(chan int64, events)
	control(mgr, &corev1.Pod{}, false, func(pod client.Object) bool {
		if sent, stamped := pod.GetLabels()["sent"]; stamped {
			if _, again := seen.LoadOrStore(sent, true); !again {
				latencies <- time.Now().UnixMicro() - must(strconv.ParseInt(sent, 10, 64))
			}
		}
		return false
	})
	for len(latencies) < events {
		time.Sleep(100 * time.Millisecond)
	}
	cpu := cpuSeconds(usage())
	micros := make([]int64, events)
	for i := range micros {
		micros[i] = <-latencies
	}
	return map[string]any{"cpuSeconds": cpu, "peakRssMegabytes": peakRssMegabytes(), "latencyMicros": micros}
}

func object(apiVersion, kind string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
}
