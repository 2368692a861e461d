package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ZService is the example's custom resource.
type ZService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Image    string `json:"image"`
		Replicas int    `json:"replicas"`
		Port     int    `json:"port"`
	} `json:"spec"`
	Status struct {
		Pods int `json:"pods"`
	} `json:"status"`
}

// ZServiceList is a list of them.
type ZServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []ZService `json:"items"`
}

func (s *ZService) DeepCopyObject() runtime.Object {
	out := *s
	s.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	return &out
}

func (l *ZServiceList) DeepCopyObject() runtime.Object {
	out := ZServiceList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*ZService))
	}
	return &out
}

func registerZService(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "zelda.io", Version: "v1"}
	scheme.AddKnownTypes(version, &ZService{}, &ZServiceList{})
	metav1.AddToGroupVersion(scheme, version)
}
