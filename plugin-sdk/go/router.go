package plugin

import (
	"context"
	"encoding/json"
)

// DescribeHandler names the objects that a router needs for a config.
type DescribeHandler func(context.Context, *Router) (Description, error)

// RouteHandler changes a split's objects so that they have the split. [Successful] says that it
// is in effect once they are written, and [Running] that it is not yet.
type RouteHandler func(context.Context, *Split) (Reply, error)

// Router is a Rollout's use of this router.
type Router struct {
	Resource   Resource
	PluginName string
	// Config is this router's block under trafficRouting.plugins.
	Config json.RawMessage
}

// DecodeConfig reads the config over the defaults in v. An unknown field is an error.
func (r *Router) DecodeConfig(v any) error { return decodeConfig(r.Config, v) }

// Description says what a router needs, and what it can do besides weights.
type Description struct {
	// Reply is left empty, or is [Fatal] for a config that is wrong.
	Reply   Reply
	Objects []ObjectRef
	// External says that the router acts on something that is not among its objects. It then gets
	// only splits that are meant.
	External     bool
	HeaderRoutes bool
	MirrorRoutes bool
	Experiments  bool
	// ByHash says that the router tells pods apart by their hash, so the Rollout needs no Services.
	ByHash bool
	// PingPong asks for the Services of pingPong, where a Rollout has both pairs.
	PingPong bool
	// NeedsEndpoints says that the proxy drops the whole route for one Service without endpoints.
	NeedsEndpoints bool
}

// ObjectRef names an Ingress or a custom resource that the router reads or changes.
type ObjectRef struct {
	// Of APIVersions, the first that the cluster serves is used.
	APIVersions []string
	Kind        string
	// Namespace is empty for the Rollout's.
	Namespace string
	Name      string
	// Selector stands in place of a name: a LabelSelector, which at least one object must match.
	Selector json.RawMessage
	// Created says that the router makes this object, so it may be missing.
	Created bool
}

// Destination is some pods, and their share of the traffic.
type Destination struct {
	// Service is in the Rollout's namespace. It is empty if the Rollout has no Services.
	Service string
	// Hash is the pods' label rollouts-pod-template-hash. It is empty while none can be singled out.
	Hash   string
	Weight int
}

// ManagedRoute leads to the canary during a release. With neither rule, it must not exist.
type ManagedRoute struct {
	Name string
	// The body of a setHeaderRoute step, or of a setMirrorRoute step.
	Header json.RawMessage
	Mirror json.RawMessage
}

// Split is the whole wanted state of a Rollout's traffic, and the objects that should have it.
type Split struct {
	Router
	TotalWeight int
	Stable      Destination
	Canary      Destination
	Experiments []Destination
	// FormerExperiments were in an earlier call, and are to be taken out of the objects.
	FormerExperiments []Destination
	// Routes are in the order of their precedence. They go ahead of all other routes.
	Routes []ManagedRoute
	// Objects are those that exist of the described ones, in that order. Change them in place, and
	// append one to create it. Nothing is written after an error.
	Objects []Object
	// Sequence grows with each new split. An external router ignores a lower one than it has seen.
	Sequence int64
}

// Weights has the weight of the stable, the canary and each experiment's Service, by its name.
func (s *Split) Weights() map[string]int {
	weights := map[string]int{s.Stable.Service: s.Stable.Weight, s.Canary.Service: s.Canary.Weight}
	for _, to := range s.Experiments {
		weights[to.Service] = to.Weight
	}
	return weights
}

// Object is a Kubernetes object or a part of one, as encoding/json reads it with UseNumber. Unlike
// a struct, it keeps the fields that the router does not know.
type Object map[string]any

func asObject(value any) Object {
	if object, ok := value.(Object); ok {
		return object
	}
	object, _ := value.(map[string]any)
	return object
}

// At is the object under a path of keys, or nil. A change to it changes o.
func (o Object) At(keys ...string) Object {
	for _, key := range keys {
		o = asObject(o[key])
	}
	return o
}

// Text is the string under a key, or "".
func (o Object) Text(key string) string {
	value, _ := o[key].(string)
	return value
}

// Items are the objects in the list under a key. A change to one of them changes o. To add or
// remove one, assign the new list to o[key].
func (o Object) Items(key string) []Object {
	if items, ok := o[key].([]Object); ok {
		return items
	}
	var items []Object
	list, _ := o[key].([]any)
	for _, value := range list {
		if item := asObject(value); item != nil {
			items = append(items, item)
		}
	}
	return items
}
