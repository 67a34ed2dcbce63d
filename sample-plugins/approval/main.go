// Command approval is a step plugin that waits until a person writes a verdict into a ConfigMap.
package main

import (
	"context"
	"errors"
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
	plugin.Serve(plugin.Plugin{Type: "approval", Version: "1", StepRun: run})
}

func run(ctx context.Context, step *plugin.Step) (plugin.Reply, error) {
	cfg, err := readConfig(step)
	if err != nil {
		return plugin.Reply{}, err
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

func readConfig(step *plugin.Step) (*config, error) {
	cfg := &config{ConfigMap: "approvals", Key: defaultKey(step), Interval: "10s", Timeout: "0s"}
	if err := step.DecodeConfig(cfg); err != nil {
		return nil, err
	}
	if !validName.MatchString(cfg.ConfigMap) {
		return nil, fmt.Errorf("configMap: %q is not the name of a ConfigMap", cfg.ConfigMap)
	}
	if !validKey.MatchString(cfg.Key) {
		return nil, fmt.Errorf("key: %q cannot be a key in a ConfigMap", cfg.Key)
	}
	return cfg, errors.Join(
		parseDuration("interval", cfg.Interval, &cfg.interval),
		parseDuration("timeout", cfg.Timeout, &cfg.timeout))
}

func parseDuration(field, text string, into *time.Duration) (err error) {
	if *into, err = time.ParseDuration(text); err != nil || *into < 0 {
		return fmt.Errorf("%s: %q is not a duration such as 30s or 2h", field, text)
	}
	return nil
}
