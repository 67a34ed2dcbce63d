// my-plugin holds a release until a person approves its ticket.
package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice.dev/plugin"
)

type config struct {
	Folder string `json:"folder"`
}

func readConfig(validation *plugin.Validation) config {
	var c config
	validation.DecodeConfig(&c)
	if !filepath.IsAbs(c.Folder) {
		validation.Problem("folder", "must be an absolute path")
	}
	return c
}

// findTicket returns the path of the step's ticket, or what is wrong with its config.
func findTicket(step *plugin.Step) (string, error) {
	validation := plugin.Validation{Config: step.Config}
	c := readConfig(&validation)
	if len(validation.Problems) > 0 {
		return "", validation.Problems[0]
	}
	// Any call can be repeated. The execution id stays the same, so a repeat finds the same ticket.
	return filepath.Join(c.Folder, step.ExecutionID), nil
}

// validate is asked before the release moves, and changes nothing.
func validate(_ context.Context, validation *plugin.Validation) error {
	readConfig(validation)
	return nil
}

// run is called until it passes or fails the step. After an error it is called again.
func run(ctx context.Context, step *plugin.Step) (plugin.Reply, error) {
	ticket, err := findTicket(step)
	if err != nil {
		return plugin.Fatal("%v", err), nil // no retry can mend a bad config
	}
	decision, err := os.ReadFile(ticket)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.WriteFile(ticket, nil, 0o666); err == nil {
			plugin.Log(ctx, "opened ticket %s", step.ExecutionID)
		}
	}
	if err != nil {
		return plugin.Reply{}, err
	}

	switch strings.TrimSpace(string(decision)) {
	case "approved":
		step.SetOutput("ticket", step.ExecutionID)
		return plugin.Successful("ticket %s is approved", step.ExecutionID), nil
	case "rejected":
		return plugin.Failed("ticket %s is rejected", step.ExecutionID), nil
	}
	return plugin.Waiting(0, "write approved or rejected to %s", ticket), nil
}

// withdraw serves Terminate and Abort, which can come twice, or when no Run did.
func withdraw(_ context.Context, step *plugin.Step) (plugin.Reply, error) {
	ticket, err := findTicket(step)
	if err != nil {
		return plugin.Successful("no ticket was opened"), nil
	}
	if err := os.Remove(ticket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return plugin.Reply{}, err
	}
	return plugin.Successful("ticket %s is withdrawn", step.ExecutionID), nil
}

func main() {
	plugin.Serve(plugin.Plugin{
		Type:          "my-plugin",
		Version:       "0.1.0",
		StepValidate:  validate,
		StepRun:       run,
		StepTerminate: withdraw,
		StepAbort:     withdraw,
	})
}
