package plugin

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"sluice.dev/plugin/internal/pb"
)

// text mends UTF-8: messages often quote a server, and protobuf refuses one bad byte.
func text(s string) string { return strings.ToValidUTF8(s, "?") }

// milliseconds never rounds down to 0, which would ask for the default.
func milliseconds(d time.Duration) uint32 {
	if d <= 0 {
		return 0
	}
	return uint32(min(max(d.Milliseconds(), 1), math.MaxUint32))
}

func raw(s string) json.RawMessage {
	if s == "" {
		return nil
	}
	return json.RawMessage(s)
}

func readResource(r *pb.Resource) Resource {
	return Resource{
		Kind:      r.GetKind(),
		Namespace: r.GetNamespace(),
		Name:      r.GetName(),
		UID:       r.GetUid(),
		Object:    raw(r.GetJson()),
	}
}

func readStep(r *pb.StepRequest) *Step {
	step := &Step{
		Resource:       readResource(r.Resource),
		PluginName:     r.PluginName,
		ExecutionID:    r.ExecutionId,
		StepIndex:      int(r.StepIndex),
		Config:         raw(r.ConfigJson),
		Status:         raw(r.StatusJson),
		StableRevision: r.StableRevision,
		NewRevision:    r.NewRevision,
		WaveIndex:      int(r.WaveIndex),
		Reason:         r.Reason,
	}
	for _, t := range r.Targets {
		step.Targets = append(step.Targets, Target{
			Application:    t.Application,
			Cluster:        t.Cluster,
			Namespace:      t.Namespace,
			StableVersions: t.StableVersions,
			NewVersions:    t.NewVersions,
		})
	}
	return step
}

func writeStep(step *Step, reply Reply) *pb.StepResponse {
	outputs := map[string]string{}
	for name, value := range step.Outputs {
		outputs[text(name)] = text(value)
	}
	return &pb.StepResponse{
		Phase:          pb.Phase(reply.Phase),
		Message:        text(reply.Message),
		RequeueAfterMs: milliseconds(reply.Again),
		Waiting:        reply.Waiting,
		StatusJson:     string(step.Status),
		Outputs:        outputs,
	}
}

func readValidation(r *pb.ValidateRequest) *Validation {
	return &Validation{
		Resource:   readResource(r.Resource),
		PluginName: r.PluginName,
		Config:     raw(r.ConfigJson),
		Pending:    r.Pending,
	}
}

func writeValidation(v *Validation) *pb.ValidateResponse {
	response := &pb.ValidateResponse{}
	for _, p := range v.Problems {
		response.Problems = append(response.Problems,
			&pb.Problem{Field: text(p.Field), Message: text(p.Message), UnknownKey: p.UnknownKey})
	}
	return response
}

func readMetric(r *pb.MetricRequest) *Metric {
	metric := &Metric{
		Resource:       readResource(r.Resource),
		PluginName:     r.PluginName,
		MeasurementID:  r.MeasurementId,
		MetricName:     r.MetricName,
		Config:         raw(r.ConfigJson),
		Metric:         raw(r.MetricJson),
		Measurement:    raw(r.MeasurementJson),
		Metadata:       map[string]string{},
		ResultMetadata: map[string]string{},
	}
	maps.Copy(metric.Metadata, r.Metadata)
	return metric
}

func writeMetric(metric *Metric, reply Reply) (*pb.MetricResponse, error) {
	response := &pb.MetricResponse{
		Phase:          pb.Phase(reply.Phase),
		Message:        text(reply.Message),
		ResumeAfterMs:  milliseconds(reply.Again),
		Metadata:       metric.Metadata,
		ResultMetadata: metric.ResultMetadata,
	}
	switch value := reply.Value.(type) {
	case nil:
	case float64:
		response.Value = &pb.MetricResponse_Number{Number: value}
	case []float64:
		response.Value = &pb.MetricResponse_Numbers{Numbers: &pb.Numbers{Values: value}}
	case string:
		response.Value = &pb.MetricResponse_Text{Text: text(value)}
	default:
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("the measured value: %w", err)
		}
		response.Value = &pb.MetricResponse_Json{Json: string(encoded)}
	}
	return response, nil
}

func readGarbageCollect(r *pb.GarbageCollectRequest) *Metric {
	metric := readMetric(&pb.MetricRequest{
		Resource:   r.Resource,
		PluginName: r.PluginName,
		MetricName: r.MetricName,
		ConfigJson: r.ConfigJson,
		MetricJson: r.MetricJson,
	})
	metric.Keep = int(r.Keep)
	return metric
}

func writeDescription(d Description) *pb.DescribeResponse {
	response := &pb.DescribeResponse{
		Phase:          pb.Phase(d.Reply.Phase),
		Message:        text(d.Reply.Message),
		External:       d.External,
		HeaderRoutes:   d.HeaderRoutes,
		MirrorRoutes:   d.MirrorRoutes,
		Experiments:    d.Experiments,
		ByHash:         d.ByHash,
		PingPong:       d.PingPong,
		NeedsEndpoints: d.NeedsEndpoints,
	}
	for _, ref := range d.Objects {
		response.Objects = append(response.Objects, &pb.ObjectRef{
			ApiVersions:  ref.APIVersions,
			Kind:         ref.Kind,
			Namespace:    ref.Namespace,
			Name:         ref.Name,
			SelectorJson: string(ref.Selector),
			Created:      ref.Created,
		})
	}
	return response
}

func readDestination(to *pb.Destination) Destination {
	return Destination{Service: to.GetService(), Hash: to.GetHash(), Weight: int(to.GetWeight())}
}

func readSplit(r *pb.RouteRequest) (*Split, error) {
	split := &Split{
		Router:      Router{readResource(r.Resource), r.PluginName, raw(r.ConfigJson)},
		TotalWeight: int(r.TotalWeight),
		Stable:      readDestination(r.Stable),
		Canary:      readDestination(r.Canary),
		Sequence:    r.Sequence,
	}
	for _, to := range r.Experiments {
		split.Experiments = append(split.Experiments, readDestination(to))
	}
	for _, to := range r.FormerExperiments {
		split.FormerExperiments = append(split.FormerExperiments, readDestination(to))
	}
	for _, route := range r.Routes {
		split.Routes = append(split.Routes,
			ManagedRoute{route.Name, raw(route.GetHeaderJson()), raw(route.GetMirrorJson())})
	}
	for i, encoded := range r.ObjectsJson {
		decoder := json.NewDecoder(strings.NewReader(encoded))
		decoder.UseNumber()
		var object Object
		if err := decoder.Decode(&object); err != nil {
			return nil, fmt.Errorf("objects_json[%d]: %w", i, err)
		}
		split.Objects = append(split.Objects, object)
	}
	return split, nil
}

func writeSplit(split *Split, reply Reply) (*pb.RouteResponse, error) {
	response := &pb.RouteResponse{
		Phase:          pb.Phase(reply.Phase),
		Message:        text(reply.Message),
		RequeueAfterMs: milliseconds(reply.Again),
	}
	if reply.Phase == PhaseError || reply.Phase == PhaseFatal {
		return response, nil
	}
	for i, object := range split.Objects {
		encoded, err := json.Marshal(object)
		if err != nil {
			return nil, fmt.Errorf("Objects[%d]: %w", i, err)
		}
		response.ObjectsJson = append(response.ObjectsJson, string(encoded))
	}
	return response, nil
}
