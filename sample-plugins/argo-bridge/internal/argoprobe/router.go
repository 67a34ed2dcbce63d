package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
)

// routerConfig is the block under trafficRouting.plugins["argo/router"].
type routerConfig struct {
	Journal    string // a file that gets a line for each call
	Fail       string // the method that errs
	HoldUntil  string // SetWeight returns once this file exists
	Unverified bool
}

type router struct{ common }

func note(rollout *v1alpha1.Rollout, words ...any) (cfg routerConfig, failure types.RpcError) {
	err := json.Unmarshal(rollout.Spec.Strategy.Canary.TrafficRouting.Plugins["argo/router"], &cfg)
	if err != nil {
		return cfg, types.RpcError{ErrorString: err.Error()}
	}
	journal, err := os.OpenFile(cfg.Journal, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return cfg, types.RpcError{ErrorString: err.Error()}
	}
	defer journal.Close()
	fmt.Fprintln(journal, strings.Join(strings.Fields(fmt.Sprintln(words...)), " "))
	if cfg.Fail == words[0] {
		failure.ErrorString = "told to fail"
	}
	return cfg, failure
}

func (router) UpdateHash(rollout *v1alpha1.Rollout, canary, stable string, _ []v1alpha1.WeightDestination) types.RpcError {
	_, failure := note(rollout, "UpdateHash", canary, stable)
	return failure
}

// SetWeight reads experiments as argoproj-labs' Gateway API plugin does.
func (router) SetWeight(rollout *v1alpha1.Rollout, weight int32, others []v1alpha1.WeightDestination) types.RpcError {
	words := []any{"SetWeight", fmt.Sprint(rollout.Spec.Strategy.Canary.CanaryService, "=", weight)}
	if status := rollout.Status.Canary; status.CurrentExperiment != "" {
		for _, to := range others {
			words = append(words, fmt.Sprint(to.ServiceName, "=", to.Weight))
		}
	} else if status.Weights != nil {
		for _, to := range status.Weights.Additional {
			words = append(words, "-"+to.ServiceName)
		}
	}
	cfg, failure := note(rollout, words...)
	for cfg.HoldUntil != "" {
		if _, err := os.Stat(cfg.HoldUntil); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return failure
}

func (router) SetHeaderRoute(rollout *v1alpha1.Rollout, route *v1alpha1.SetHeaderRoute) types.RpcError {
	_, failure := note(rollout, "SetHeaderRoute", route.Name, route.Match[0].HeaderName)
	return failure
}

func (router) SetMirrorRoute(rollout *v1alpha1.Rollout, route *v1alpha1.SetMirrorRoute) types.RpcError {
	_, failure := note(rollout, "SetMirrorRoute", route.Name)
	return failure
}

func (router) RemoveManagedRoutes(rollout *v1alpha1.Rollout) types.RpcError {
	words := []any{"RemoveManagedRoutes"}
	for _, route := range rollout.Spec.Strategy.Canary.TrafficRouting.ManagedRoutes {
		words = append(words, route.Name)
	}
	_, failure := note(rollout, words...)
	return failure
}

func (router) VerifyWeight(rollout *v1alpha1.Rollout, _ int32, _ []v1alpha1.WeightDestination) (types.RpcVerified, types.RpcError) {
	cfg, failure := note(rollout, "VerifyWeight")
	if cfg.Unverified {
		return types.NotVerified, failure
	}
	return types.NotImplemented, failure
}
