package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metricrpc "github.com/argoproj/argo-rollouts/metricproviders/plugin/rpc"
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"

	"sluice.dev/plugin"
)

// Argo's plugins apply the metric's conditions themselves, so every answer has a phase.
var metricPhases = map[v1alpha1.AnalysisPhase]plugin.Phase{
	v1alpha1.AnalysisPhasePending:      plugin.PhaseRunning,
	v1alpha1.AnalysisPhaseRunning:      plugin.PhaseRunning,
	v1alpha1.AnalysisPhaseSuccessful:   plugin.PhaseSuccessful,
	v1alpha1.AnalysisPhaseFailed:       plugin.PhaseFailed,
	v1alpha1.AnalysisPhaseError:        plugin.PhaseError,
	v1alpha1.AnalysisPhaseInconclusive: plugin.PhaseInconclusive,
}

// metricArgs is a request in Argo's types.
type metricArgs struct {
	run         v1alpha1.AnalysisRun
	metric      v1alpha1.Metric
	measurement v1alpha1.Measurement
}

// metricAnswer has result metadata only after Run.
type metricAnswer struct {
	measurement    v1alpha1.Measurement
	resultMetadata map[string]string
}

func bridgeMetrics(bridge *plugin.Plugin, argo metricrpc.MetricProviderPlugin) {
	bridge.MetricRun = measure(func(a *metricArgs) metricAnswer {
		return metricAnswer{argo.Run(&a.run, a.metric), argo.GetMetadata(a.metric)}
	})
	bridge.MetricResume = measure(func(a *metricArgs) metricAnswer {
		return metricAnswer{measurement: argo.Resume(&a.run, a.metric, a.measurement)}
	})
	bridge.MetricTerminate = measure(func(a *metricArgs) metricAnswer {
		return metricAnswer{measurement: argo.Terminate(&a.run, a.metric, a.measurement)}
	})
	bridge.MetricGarbageCollect = func(ctx context.Context, metric *plugin.Metric) error {
		a, err := readMetricArgs(metric)
		if err != nil {
			return err
		}
		return awaitError(ctx, func() types.RpcError {
			return argo.GarbageCollect(&a.run, a.metric, metric.Keep)
		})
	}
}

func readMetricArgs(metric *plugin.Metric) (*metricArgs, error) {
	var a metricArgs
	for _, part := range []struct {
		name string
		text json.RawMessage
		into any
	}{
		{"AnalysisRun", metric.Resource.Object, &a.run},
		{"metric", metric.Metric, &a.metric},
		{"measurement", metric.Measurement, &a.measurement},
	} {
		if len(part.text) == 0 {
			continue
		}
		if err := json.Unmarshal(part.text, part.into); err != nil {
			return nil, fmt.Errorf("reading the %s: %w", part.name, err)
		}
	}
	// Sluice also takes provider.<name>, but the plugin looks only under provider.plugin.
	if len(a.metric.Provider.Plugin) == 0 {
		a.metric.Provider.Plugin = map[string]json.RawMessage{metric.PluginName: metric.Config}
	}
	a.measurement.Metadata = metric.Metadata
	return &a, nil
}

func measure(call func(*metricArgs) metricAnswer) plugin.MetricHandler {
	return func(ctx context.Context, metric *plugin.Metric) (plugin.Reply, error) {
		a, err := readMetricArgs(metric)
		if err != nil {
			return plugin.Reply{}, err
		}
		answer, err := await(ctx, func() metricAnswer { return call(a) })
		if err != nil {
			return plugin.Reply{}, err
		}
		metric.Metadata = answer.measurement.Metadata
		metric.ResultMetadata = answer.resultMetadata
		return metricReply(answer.measurement)
	}
}

func metricReply(m v1alpha1.Measurement) (plugin.Reply, error) {
	phase, known := metricPhases[m.Phase]
	if !known {
		return plugin.Reply{}, fmt.Errorf("the Argo plugin answered the unknown phase %q", m.Phase)
	}
	reply := plugin.Reply{Phase: phase, Message: m.Message}
	if m.Value != "" {
		reply.Value = m.Value
	}
	if m.ResumeAt != nil {
		reply.Again = max(time.Until(m.ResumeAt.Time), time.Millisecond)
	}
	return reply, nil
}
