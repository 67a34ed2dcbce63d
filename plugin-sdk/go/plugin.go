// Package plugin is for writing Sluice step, metric and router plugins: fill in a [Plugin] and
// pass it to [Serve].
//
// Calls are concurrent, and any of them can be repeated after a crash. A handler's context has
// the call's deadline, and is cancelled when the answer is no longer wanted. An error or a panic
// means "could not tell": its text is shown to the operator and the plugin is asked again.
//
// A unit test calls a handler directly, with its own [Step], [Metric], [Split] or [Validation].
//
// Later versions add fields to the structs, so name the fields in literals.
package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
)

// Plugin holds the handlers. Set Type, and for each kind that it serves StepRun, MetricRun, or
// RouterDescribe and RouterRoute. The rest are optional.
type Plugin struct {
	// Type is what the plugin calls itself in logs and status.
	Type    string
	Version string

	// Init is the first call of each controller that connects. If it fails, no other follows.
	Init func(context.Context, *Init) error

	// StepRun starts or continues the step. It is repeated until it is successful, failed or fatal.
	StepRun StepHandler
	// StepTerminate stops an unfinished step whose result is no longer needed.
	StepTerminate StepHandler
	// StepAbort undoes the step. It can come when no Run did, or while a cancelled Run returns.
	StepAbort StepHandler

	// MetricRun takes one measurement, or starts it and answers [Running].
	MetricRun MetricHandler
	// MetricResume continues a running measurement.
	MetricResume MetricHandler
	// MetricTerminate stops a running measurement.
	MetricTerminate MetricHandler
	// MetricGarbageCollect frees what the plugin keeps for all but the newest measurements.
	MetricGarbageCollect func(context.Context, *Metric) error

	// RouterDescribe names the objects that RouterRoute needs, and says what the router can do.
	RouterDescribe DescribeHandler
	// RouterRoute changes those objects in place. Given its own result, it must change nothing.
	RouterRoute RouteHandler

	// These check a config before the release moves, and for `sluice lint`.
	StepValidate   ValidateHandler
	MetricValidate ValidateHandler
	RouterValidate ValidateHandler
}

// StepHandler answers a call about a step.
type StepHandler func(context.Context, *Step) (Reply, error)

// MetricHandler answers a call about a measurement.
type MetricHandler func(context.Context, *Metric) (Reply, error)

// Init is a controller's greeting.
type Init struct {
	// Name is the name under which the operator configured this plugin.
	Name              string
	ControllerVersion string
}

// Resource is the Rollout, ApplicationSet or AnalysisRun that a call is about.
type Resource struct {
	Kind      string
	Namespace string
	Name      string
	UID       string
	Object    json.RawMessage
}

// Target is an Application that a wave has released.
type Target struct {
	Application string
	Cluster     string
	Namespace   string
	// A chart version or a commit for each of the Application's sources.
	StableVersions []string
	NewVersions    []string
}

// Step is a step of a canary, or a gate between waves.
type Step struct {
	Resource   Resource
	PluginName string
	// ExecutionID is the same in every call for this step of this attempt: an idempotency key.
	ExecutionID string
	StepIndex   int
	// Config is the step's config with Secret references filled in; empty when it has none.
	Config json.RawMessage
	// Status is a JSON object, empty at first. Replace it and the next call gets it back, even
	// after a restart, unless this one ends in an error. It is public, and limited to 16 KiB.
	Status json.RawMessage
	// Pod-template hashes for a Rollout; release ids for an ApplicationSet.
	StableRevision string
	NewRevision    string
	// Gates only: the wave that has just finished, and what it released.
	WaveIndex int
	Targets   []Target
	// Reason says why, in Terminate and Abort.
	Reason string
	// Outputs holds what [Step.SetOutput] was given during this call.
	Outputs map[string]string
}

// SetOutput, in Run, gives a value that later steps and analyses can name as {{outputs.NAME}}. The
// name is letters, digits, "-" and "_". Outputs are public, and limited to 16 KiB in all.
func (s *Step) SetOutput(name, value string) {
	if s.Outputs == nil {
		s.Outputs = map[string]string{}
	}
	s.Outputs[name] = value
}

// DecodeConfig reads the config over the defaults in v. An unknown field is an error.
func (s *Step) DecodeConfig(v any) error { return decodeConfig(s.Config, v) }

// LoadStatus reads the status into v, which stays as it is when there is none yet.
func (s *Step) LoadStatus(v any) error {
	if len(s.Status) == 0 {
		return nil
	}
	return json.Unmarshal(s.Status, v)
}

// SaveStatus replaces the status with v, a struct or a map.
func (s *Step) SaveStatus(v any) error {
	status, err := json.Marshal(v)
	if err == nil {
		s.Status = status
	}
	return err
}

// Metric is one measurement of an analysis.
type Metric struct {
	Resource   Resource
	PluginName string
	// MeasurementID is the same in every call for one measurement.
	MeasurementID string
	MetricName    string
	// This plugin's block under the provider, and the whole metric, with arguments filled in.
	Config json.RawMessage
	Metric json.RawMessage
	// Measurement is the measurement so far, in Resume and Terminate.
	Measurement json.RawMessage
	// Metadata is to be changed in place. It is kept on this measurement, and comes back with
	// Resume and Terminate.
	Metadata map[string]string
	// ResultMetadata is to be changed in place. It is kept on the metric's result.
	ResultMetadata map[string]string
	// Keep is how many of the newest measurements the controller keeps, in GarbageCollect.
	Keep int
}

// DecodeConfig reads the config over the defaults in v. An unknown field is an error.
func (m *Metric) DecodeConfig(v any) error { return decodeConfig(m.Config, v) }

func decodeConfig(config json.RawMessage, v any) error {
	if len(config) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(config))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(v); err != nil {
		return fmt.Errorf("config: %w", err)
	}
	return nil
}
