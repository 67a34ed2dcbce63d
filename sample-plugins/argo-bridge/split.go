package main

// This file turns one wanted split into the calls that an Argo router plugin expects.

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	routerrpc "github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"

	"sluice.dev/plugin"
)

const verifyAgainAfter = 5 * time.Second

// sentSplit is what the plugin has been told about a Rollout. It is empty after a restart.
type sentSplit struct {
	canary      plugin.Destination
	experiments []v1alpha1.WeightDestination
	// routes has the rule of each managed route that exists, by name. It is nil while that is not
	// known, as after a call that failed.
	routes map[string]string
}

func (s *sentSplit) isPlain() bool { return len(s.routes) == 0 && len(s.experiments) == 0 }

type managedRoute struct {
	name, rule string
	header     *v1alpha1.SetHeaderRoute
	mirror     *v1alpha1.SetMirrorRoute
}

type change struct {
	argo    routerrpc.TrafficRouterPlugin
	split   *plugin.Split
	rollout v1alpha1.Rollout
	routes  []managedRoute // those that must exist
	// An experiment with no weight is among the former ones, since plugins never change its weight.
	experiments, former []v1alpha1.WeightDestination

	sent   *sentSplit
	wanted func() error
	err    error // the first; no call follows it
}

func newChange(argo routerrpc.TrafficRouterPlugin, split *plugin.Split) (*change, error) {
	c := &change{argo: argo, split: split}
	if err := c.readRollout(); err != nil {
		return nil, fmt.Errorf("reading the Rollout: %w", err)
	}
	for _, route := range split.Routes {
		if err := c.readRoute(route); err != nil {
			return nil, fmt.Errorf("reading the route %s: %w", route.Name, err)
		}
	}
	for i, to := range slices.Concat(split.Experiments, split.FormerExperiments) {
		destination := v1alpha1.WeightDestination{
			ServiceName: to.Service, PodTemplateHash: to.Hash, Weight: int32(to.Weight),
		}
		if i < len(split.Experiments) && to.Weight > 0 {
			c.experiments = append(c.experiments, destination)
		} else {
			c.former = append(c.former, destination)
		}
	}
	return c, nil
}

// readRollout writes the split's Services and config into the Rollout, where plugins look for them.
func (c *change) readRollout() error {
	if err := json.Unmarshal(c.split.Resource.Object, &c.rollout); err != nil {
		return err
	}
	canary := c.rollout.Spec.Strategy.Canary
	if canary == nil {
		canary = &v1alpha1.CanaryStrategy{} // the way back, after a change of strategy
		c.rollout.Spec.Strategy = v1alpha1.RolloutStrategy{Canary: canary}
	}
	canary.StableService, canary.CanaryService = c.split.Stable.Service, c.split.Canary.Service
	canary.PingPong = nil
	if canary.TrafficRouting == nil {
		canary.TrafficRouting = &v1alpha1.RolloutTrafficRouting{}
	}
	if canary.TrafficRouting.Plugins == nil {
		canary.TrafficRouting.Plugins = map[string]json.RawMessage{}
	}
	canary.TrafficRouting.Plugins[c.split.PluginName] = c.split.Config
	return nil
}

// nameRoute lists a route in the Rollout's managedRoutes, since plugins remove only those.
func (c *change) nameRoute(name string) {
	routing := c.rollout.Spec.Strategy.Canary.TrafficRouting
	if named := (v1alpha1.MangedRoutes{Name: name}); !slices.Contains(routing.ManagedRoutes, named) {
		routing.ManagedRoutes = append(routing.ManagedRoutes, named)
	}
}

func (c *change) readRoute(given plugin.ManagedRoute) (err error) {
	c.nameRoute(given.Name)
	route := managedRoute{name: given.Name}
	switch {
	case given.Header != nil:
		route.rule, route.header = "header "+string(given.Header), &v1alpha1.SetHeaderRoute{Name: given.Name}
		err = json.Unmarshal(given.Header, route.header)
	case given.Mirror != nil:
		route.rule, route.mirror = "mirror "+string(given.Mirror), &v1alpha1.SetMirrorRoute{Name: given.Name}
		err = json.Unmarshal(given.Mirror, route.mirror)
	default:
		return nil
	}
	c.routes = append(c.routes, route)
	return err
}

// send makes the calls. Traffic is taken away first, and given last. `wanted` is asked before each
// call, so that a split that has been replaced goes no further.
func (c *change) send(sent *sentSplit, wanted func() error) (plugin.Reply, error) {
	c.sent, c.wanted = sent, wanted
	c.removeRoutes()
	var routesErr error
	if c.split.Canary.Weight == 0 {
		routesErr, c.err = c.err, nil // the weights of an abort do not wait for the routes
	}
	c.removeExperiments()
	if sent.canary.Weight > 0 && c.split.Canary.Weight == 0 && sent.canary.Hash != c.split.Canary.Hash {
		c.setWeight(nil, sent.experiments)
	}
	c.call("UpdateHash", func() types.RpcError {
		return c.argo.UpdateHash(c.view(c.experiments, nil), c.split.Canary.Hash, c.split.Stable.Hash, c.experiments)
	})
	c.setWeight(c.experiments, nil)
	c.err = errors.Join(c.err, routesErr)
	c.addRoutes()
	return c.verify()
}

func (c *change) call(name string, method func() types.RpcError) bool {
	if c.err == nil {
		c.err = c.wanted()
	}
	if c.err != nil {
		return false
	}
	if answer := method(); answer.HasError() {
		c.err = errors.New(name + ": " + answer.ErrorString)
	}
	return c.err == nil
}

// view is the Rollout with the status that Argo would have given it. A plugin adds experiments
// only while the status names one, and removes those that the status still lists once it names none.
func (c *change) view(experiments, former []v1alpha1.WeightDestination) *v1alpha1.Rollout {
	rollout := c.rollout.DeepCopy()
	status := &rollout.Status.Canary
	if status.Weights == nil {
		status.Weights = &v1alpha1.TrafficWeights{}
	}
	status.Weights.Additional = slices.Concat(experiments, former)
	if len(experiments) == 0 {
		status.CurrentExperiment = ""
	} else if status.CurrentExperiment == "" {
		status.CurrentExperiment = rollout.Name
	}
	return rollout
}

func (c *change) setWeight(experiments, former []v1alpha1.WeightDestination) {
	done := c.call("SetWeight", func() types.RpcError {
		return c.argo.SetWeight(c.view(experiments, former), int32(c.split.Canary.Weight), experiments)
	})
	if done {
		c.sent.canary, c.sent.experiments = c.split.Canary, experiments
	}
}

// removeExperiments takes all of them out if one has ended or changed, since that is the only
// removal that Argo ever asks of a plugin. The others are added again afterwards.
func (c *change) removeExperiments() {
	ended := len(c.sent.experiments) == 0 && len(c.former) > 0
	for _, old := range c.sent.experiments {
		ended = ended || !slices.Contains(c.experiments, old)
	}
	if !ended {
		return
	}
	var all []v1alpha1.WeightDestination
	for _, to := range slices.Concat(c.sent.experiments, c.experiments, c.former) {
		if !slices.ContainsFunc(all, func(seen v1alpha1.WeightDestination) bool { return seen.ServiceName == to.ServiceName }) {
			all = append(all, to)
		}
	}
	c.setWeight(nil, all)
}

// removeRoutes removes all managed routes if one has gone or changed, or if it is not known which
// exist. Plugins differ in how they remove a single route, and some add a route twice if asked
// twice. Argo also makes this call when a release ends, and so does the bridge.
func (c *change) removeRoutes() {
	kept := 0
	for _, route := range c.routes {
		if c.sent.routes[route.name] == route.rule {
			kept++
		}
	}
	unknown := c.sent.routes == nil && (len(c.split.Routes) > 0 || c.split.Canary.Weight == 0)
	ends := c.sent.canary.Weight > 0 && c.split.Canary.Weight == 0 && len(c.routes) == 0
	if !unknown && !ends && kept == len(c.sent.routes) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.sent.routes)) {
		c.nameRoute(name)
	}
	done := c.call("RemoveManagedRoutes", func() types.RpcError {
		c.sent.routes = nil
		return c.argo.RemoveManagedRoutes(c.view(c.experiments, nil))
	})
	if done {
		c.sent.routes = map[string]string{}
	}
}

func (c *change) addRoutes() {
	for _, route := range c.routes {
		known := c.sent.routes
		if known[route.name] == route.rule {
			continue
		}
		name, set := "SetHeaderRoute", func(r *v1alpha1.Rollout) types.RpcError { return c.argo.SetHeaderRoute(r, route.header) }
		if route.mirror != nil {
			name, set = "SetMirrorRoute", func(r *v1alpha1.Rollout) types.RpcError { return c.argo.SetMirrorRoute(r, route.mirror) }
		}
		done := c.call(name, func() types.RpcError {
			c.sent.routes = nil
			return set(c.view(c.experiments, nil))
		})
		if !done {
			return
		}
		known[route.name] = route.rule
		c.sent.routes = known
	}
}

func (c *change) verify() (plugin.Reply, error) {
	var verified types.RpcVerified
	c.call("VerifyWeight", func() (err types.RpcError) {
		verified, err = c.argo.VerifyWeight(c.view(c.experiments, nil), int32(c.split.Canary.Weight), c.experiments)
		return err
	})
	if c.err != nil {
		return plugin.Reply{}, c.err
	}
	if verified == types.NotVerified {
		return plugin.Running(verifyAgainAfter, "the Argo plugin has not verified the weights yet"), nil
	}
	return plugin.Reply{Phase: plugin.PhaseSuccessful}, nil
}
