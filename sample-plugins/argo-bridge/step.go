package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	steprpc "github.com/argoproj/argo-rollouts/rollout/steps/plugin/rpc"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"

	"sluice.dev/plugin"
)

var stepPhases = map[types.StepPhase]plugin.Phase{
	"":                    plugin.PhaseMeasured, // an error from Run, success from the others
	types.PhaseRunning:    plugin.PhaseRunning,
	types.PhaseSuccessful: plugin.PhaseSuccessful,
	types.PhaseFailed:     plugin.PhaseFailed,
	types.PhaseError:      plugin.PhaseError,
}

type stepMethod func(*v1alpha1.Rollout, *types.RpcStepContext) (types.RpcStepResult, types.RpcError)

func bridgeSteps(bridge *plugin.Plugin, argo steprpc.StepPlugin) {
	bridge.StepRun = stepMethod(argo.Run).handle
	bridge.StepTerminate = stepMethod(argo.Terminate).handle
	bridge.StepAbort = stepMethod(argo.Abort).handle
}

func (method stepMethod) handle(ctx context.Context, step *plugin.Step) (plugin.Reply, error) {
	// A made-up Rollout could have the plugin pass a gate that it never looked at.
	if step.Resource.Kind != "Rollout" {
		return plugin.Reply{}, fmt.Errorf("an Argo Rollouts plugin cannot gate a resource of kind %s",
			step.Resource.Kind)
	}
	var rollout v1alpha1.Rollout
	if err := json.Unmarshal(step.Resource.Object, &rollout); err != nil {
		return plugin.Reply{}, fmt.Errorf("reading the Rollout: %w", err)
	}

	argoContext := &types.RpcStepContext{
		PluginName: step.PluginName,
		Config:     step.Config,
		Status:     step.Status,
	}
	answer, err := await(ctx, func() (answer steprpc.Response) {
		answer.Result, answer.Error = method(&rollout, argoContext)
		return answer
	})
	if err != nil {
		return plugin.Reply{}, err
	}
	if answer.Error.HasError() {
		return plugin.Reply{}, answer.Error
	}
	return stepReply(step, answer.Result)
}

func stepReply(step *plugin.Step, result types.RpcStepResult) (plugin.Reply, error) {
	phase, known := stepPhases[result.Phase]
	if !known {
		return plugin.Reply{}, fmt.Errorf("the Argo plugin answered the unknown phase %q", result.Phase)
	}
	if len(result.Status) > 0 && string(result.Status) != "null" {
		step.Status = result.Status
	}
	return plugin.Reply{Phase: phase, Message: result.Message, Again: result.RequeueAfter}, nil
}
