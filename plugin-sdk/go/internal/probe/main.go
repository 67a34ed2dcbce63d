// Command probe uses every part of the SDK, as its config says. Sluice's tests put the same
// questions to it and to its twins in C and Python.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"

	"sluice.dev/plugin"
	"sluice.dev/plugin/internal/pb"
)

type config struct {
	Do     string
	Say    []string
	Limits struct{ TimeoutSeconds, URL any }
}

func validate(ctx context.Context, v *plugin.Validation) error {
	var cfg config
	v.DecodeConfig(&cfg)
	plugin.Log(ctx, "checking for %s", v.PluginName)
	if cfg.Do == "err" {
		return errors.New("cannot tell")
	}
	if cfg.Do == "" {
		v.Problem("do", "is required")
	}
	if v.IsPending("limits.url") {
		v.Problem("", "waits for a URL")
	}
	return nil
}

func greet(_ context.Context, greeting *plugin.Init) error {
	if greeting.Name == "unwelcome" {
		return fmt.Errorf("no licence for %s", greeting.ControllerVersion)
	}
	return nil
}

func echo(step *plugin.Step) (plugin.Reply, error) {
	r, t := step.Resource, step.Targets[len(step.Targets)-1]
	status := map[string]any{"saw": []any{
		r.Kind, r.Namespace, r.Name, r.UID, r.Object,
		step.PluginName, step.ExecutionID, step.StepIndex, step.Config,
		step.StableRevision, step.NewRevision, step.WaveIndex,
		t.Application, t.Cluster, t.Namespace, t.StableVersions, t.NewVersions,
		step.Reason,
	}}
	return plugin.Successful("echoed"), errors.Join(step.LoadStatus(&status), step.SaveStatus(status))
}

func run(ctx context.Context, step *plugin.Step) (plugin.Reply, error) {
	var cfg config
	if err := step.DecodeConfig(&cfg); err != nil {
		return plugin.Reply{}, err
	}
	for _, line := range cfg.Say {
		plugin.Log(ctx, "%s", line)
	}
	switch cfg.Do {
	case "give":
		step.SetOutput("ticket", "CHG-7")
		step.SetOutput("odd", "café \xff")
	case "quit":
		return plugin.Fatal("no use"), nil
	case "library":
		slog.Default().With("n", 1).WarnContext(ctx, "slow", "host", "a b")
		slog.DebugContext(ctx, "unseen")
	case "echo":
		return echo(step)
	case "block":
		fmt.Println("blocked", step.ExecutionID)
		<-ctx.Done()
		fmt.Println("cancelled", step.ExecutionID)
	case "hang":
		fmt.Println("blocked", step.ExecutionID)
		select {}
	case "fail":
		return plugin.Failed("café \xff"), nil
	case "err":
		return plugin.Reply{}, errors.New("cannot tell")
	case "wait":
		return plugin.Waiting(1500*time.Millisecond, "later"), nil
	case "clock":
		deadline, _ := ctx.Deadline()
		return plugin.Running(time.Until(deadline), "soon"), nil
	case "crash":
		panic("out of cheese")
	case "forget":
		return plugin.Successful("done"), step.SaveStatus(struct{}{})
	}
	return plugin.Successful("done"), nil
}

func measure(ctx context.Context, metric *plugin.Metric) (plugin.Reply, error) {
	var cfg config
	if err := metric.DecodeConfig(&cfg); err != nil {
		return plugin.Reply{}, err
	}
	if cfg.Do == "quit" {
		plugin.Log(ctx, "giving up")
		return plugin.Fatal("no use"), nil
	}
	values := map[string]any{
		"number":  math.Inf(1),
		"numbers": []float64{0.5, math.Inf(-1)},
		"empty":   []float64{},
		"json":    metric.Metric,
	}
	if value, ok := values[cfg.Do]; ok {
		return plugin.Measured(value), nil
	}
	if cfg.Do == "unsure" {
		reply := plugin.Inconclusive("unsure")
		reply.Value = metric.MetricName
		return reply, nil
	}
	metric.Metadata["job"] = metric.MeasurementID
	metric.ResultMetadata["by"] = metric.PluginName
	return plugin.Running(2*time.Second, "started"), nil
}

func resume(_ context.Context, metric *plugin.Metric) (plugin.Reply, error) {
	return plugin.Measured(metric.Measurement), nil
}

func collect(_ context.Context, metric *plugin.Metric) error {
	if metric.Keep != 10 {
		return fmt.Errorf("cannot keep %d", metric.Keep)
	}
	return nil
}

// printProtocol writes the descriptor of the protocol that the SDK's code was generated from.
func printProtocol() {
	descriptor, err := proto.Marshal(protodesc.ToFileDescriptorProto(pb.File_sluice_plugin_v1_plugin_proto))
	if err != nil {
		panic(err)
	}
	os.Stdout.Write(descriptor)
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "--protocol" {
		printProtocol()
		return
	}
	slog.SetDefault(slog.New(plugin.NewLogHandler(nil)))
	plugin.Serve(plugin.Plugin{
		Type:                 "probe",
		Version:              "7",
		Init:                 greet,
		StepRun:              run,
		StepAbort:            run,
		MetricRun:            measure,
		MetricResume:         resume,
		MetricGarbageCollect: collect,
		StepValidate:         validate,
		MetricValidate:       validate,
	})
}
