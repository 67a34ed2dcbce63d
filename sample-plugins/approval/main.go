// Command approval is a step plugin that waits until a person writes a verdict into a ConfigMap.
package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"sluice.dev/plugin"
)

type config struct {
	ConfigMap string `json:"configMap"`
	Key       string `json:"key"`
	Interval  string `json:"interval"`
	Timeout   string `json:"timeout"`

	interval, timeout time.Duration
}

// status holds what must outlive this process.
type status struct {
	Since time.Time `json:"since"`
}

var (
	validName = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$`)
	validKey  = regexp.MustCompile(`^[-._a-zA-Z0-9]{1,253}$`)
	verdict   = regexp.MustCompile(`^(?i)\s*(approved|rejected)($|[\s:,])`)
)

func main() {
	plugin.Serve(plugin.Plugin{Type: "approval", Version: "1", StepValidate: validate, StepRun: run})
}

func validate(_ context.Context, v *plugin.Validation) error {
	readConfig(v, "default")
	return nil
}

func run(ctx context.Context, step *plugin.Step) (plugin.Reply, error) {
	v := plugin.Validation{Config: step.Config}
	cfg := readConfig(&v, defaultKey(step))
	if len(v.Problems) > 0 {
		return plugin.Fatal("config: %v", v.Problems[0]), nil
	}
	state := status{Since: time.Now().UTC()}
	if err := step.LoadStatus(&state); err != nil {
		return plugin.Reply{}, err
	}
	// Only the resource's own namespace: its author must not borrow the controller's rights.
	data, err := readConfigMap(ctx, step.Resource.Namespace, cfg.ConfigMap)
	if err != nil {
		return plugin.Reply{}, err
	}
	reply := decide(cfg, step.Resource.Namespace, data[cfg.Key], time.Since(state.Since))
	return reply, step.SaveStatus(state)
}

func decide(cfg *config, namespace, value string, waited time.Duration) plugin.Reply {
	if match := verdict.FindStringSubmatch(value); match != nil {
		if strings.EqualFold(match[1], "approved") {
			return plugin.Successful("%.200s", strings.TrimSpace(value))
		}
		return plugin.Failed("%.200s", strings.TrimSpace(value))
	}
	if cfg.timeout > 0 && waited >= cfg.timeout {
		return plugin.Failed("nobody approved within %s", cfg.Timeout)
	}

	reply := plugin.Waiting(cfg.interval, "set %s to approved or rejected in ConfigMap %s/%s",
		cfg.Key, namespace, cfg.ConfigMap)
	if value != "" {
		reply.Message += fmt.Sprintf("; %.40q is neither", value)
	}
	if cfg.timeout > 0 {
		reply.Again = min(reply.Again, cfg.timeout-waited)
	}
	return reply
}

// defaultKey names the revision and the step, so that one approval never passes another release.
func defaultKey(step *plugin.Step) string {
	key := step.Resource.Name + "." + step.NewRevision
	if step.Resource.Kind == "ApplicationSet" {
		key += fmt.Sprintf(".%d", step.WaveIndex)
	}
	return fmt.Sprintf("%s.%d", key, step.StepIndex)
}

// readConfig serves Validate and Run alike. The controller drops the problems of pending values.
func readConfig(v *plugin.Validation, key string) *config {
	cfg := &config{ConfigMap: "approvals", Key: key, Interval: "10s", Timeout: "0s"}
	v.DecodeConfig(cfg)
	if !validName.MatchString(cfg.ConfigMap) {
		v.Problem("configMap", "%q is not the name of a ConfigMap", cfg.ConfigMap)
	}
	if !validKey.MatchString(cfg.Key) {
		v.Problem("key", "%q cannot be a key in a ConfigMap", cfg.Key)
	}
	cfg.interval = readDuration(v, "interval", cfg.Interval)
	cfg.timeout = readDuration(v, "timeout", cfg.Timeout)
	return cfg
}

func readDuration(v *plugin.Validation, field, text string) time.Duration {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		v.Problem(field, "%q is not a duration such as 30s or 2h", text)
	}
	return duration
}
