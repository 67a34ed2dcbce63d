// Command argoprobe is a plugin for Argo Rollouts, and knows nothing of Sluice. The bridge's tests
// and the benchmark run it. It serves what its argument says, "step", "metricprovider" or
// "trafficrouter", and answers as its config says.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	metricrpc "github.com/argoproj/argo-rollouts/metricproviders/plugin/rpc"
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	steprpc "github.com/argoproj/argo-rollouts/rollout/steps/plugin/rpc"
	routerrpc "github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	goplugin "github.com/hashicorp/go-plugin"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type config struct {
	Phase string // the answer, after one Running
	Now   bool   // without that Running
	Error string
	Hang  bool
	Print int
}

func read(text json.RawMessage) (cfg config) {
	if err := json.Unmarshal(text, &cfg); err != nil {
		cfg.Error = err.Error()
	}
	return cfg
}

type common struct{}

func (common) Type() string { return "ArgoProbe" }

func (common) InitPlugin() types.RpcError {
	return types.RpcError{ErrorString: os.Getenv("INIT_ERROR")}
}

type step struct{ common }

func (step) Run(rollout *v1alpha1.Rollout, context *types.RpcStepContext) (types.RpcStepResult, types.RpcError) {
	cfg := read(context.Config)
	fmt.Print(strings.Repeat(".", cfg.Print))
	fmt.Println("running", rollout.Name)
	if cfg.Hang {
		select {}
	}
	result := types.RpcStepResult{
		Phase:   types.StepPhase(cfg.Phase),
		Message: context.PluginName + " saw " + rollout.Spec.Template.Spec.Containers[0].Image,
	}
	if context.Status == nil && !cfg.Now {
		result.Phase, result.RequeueAfter = types.PhaseRunning, time.Second
		result.Status = json.RawMessage(`{"started":true}`)
	}
	return result, types.RpcError{ErrorString: cfg.Error}
}

func (step) Terminate(*v1alpha1.Rollout, *types.RpcStepContext) (types.RpcStepResult, types.RpcError) {
	return types.RpcStepResult{Message: "terminated", Status: json.RawMessage("null")}, types.RpcError{}
}

func (step) Abort(*v1alpha1.Rollout, *types.RpcStepContext) (types.RpcStepResult, types.RpcError) {
	return types.RpcStepResult{Phase: types.PhaseSuccessful, Message: "undone"}, types.RpcError{}
}

type metric struct{ common }

func (p metric) Run(run *v1alpha1.AnalysisRun, m v1alpha1.Metric) v1alpha1.Measurement {
	if now := metav1.Now(); read(m.Provider.Plugin["argo/metric"]).Now {
		return p.Resume(run, m, v1alpha1.Measurement{StartedAt: &now, FinishedAt: &now})
	}
	soon := metav1.NewTime(time.Now().Add(time.Second))
	return v1alpha1.Measurement{
		Phase:    v1alpha1.AnalysisPhaseRunning,
		ResumeAt: &soon,
		Metadata: map[string]string{"run": run.Name},
	}
}

func (metric) Resume(_ *v1alpha1.AnalysisRun, m v1alpha1.Metric, so v1alpha1.Measurement) v1alpha1.Measurement {
	so.Phase = v1alpha1.AnalysisPhase(read(m.Provider.Plugin["argo/metric"]).Phase)
	so.Value, so.ResumeAt = "[0.5]", nil
	return so
}

func (metric) Terminate(_ *v1alpha1.AnalysisRun, _ v1alpha1.Metric, so v1alpha1.Measurement) v1alpha1.Measurement {
	so.Phase, so.Message = v1alpha1.AnalysisPhaseSuccessful, "terminated"
	return so
}

func (metric) GarbageCollect(_ *v1alpha1.AnalysisRun, _ v1alpha1.Metric, limit int) types.RpcError {
	if limit == 0 {
		return types.RpcError{ErrorString: "must keep some"}
	}
	return types.RpcError{}
}

func (metric) GetMetadata(m v1alpha1.Metric) map[string]string {
	return map[string]string{"metric": m.Name}
}

func main() {
	plugins := map[string]goplugin.PluginSet{
		"step":           {"RpcStepPlugin": &steprpc.RpcStepPlugin{Impl: step{}}},
		"metricprovider": {"RpcMetricProviderPlugin": &metricrpc.RpcMetricProviderPlugin{Impl: metric{}}},
		"trafficrouter":  {"RpcTrafficRouterPlugin": &routerrpc.RpcTrafficRouterPlugin{Impl: router{}}},
	}
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			ProtocolVersion:  1,
			MagicCookieKey:   "ARGO_ROLLOUTS_RPC_PLUGIN",
			MagicCookieValue: os.Args[1],
		},
		Plugins: plugins[os.Args[1]],
	})
}
