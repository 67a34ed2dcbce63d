package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sluice.dev/plugin"
)

// newStep returns a step and the path of its ticket.
func newStep(t *testing.T) (*plugin.Step, string) {
	folder := t.TempDir()
	config := fmt.Appendf(nil, `{"folder": %q}`, folder)
	return &plugin.Step{ExecutionID: "e1", Config: config}, filepath.Join(folder, "e1")
}

func expect(ctx context.Context, t *testing.T, handler plugin.StepHandler, step *plugin.Step, want plugin.Phase) {
	t.Helper()
	if reply, err := handler(ctx, step); err != nil || reply.Phase != want {
		t.Fatalf("got %+v and error %v, want phase %v", reply, err, want)
	}
}

func TestABadConfigIsRefused(t *testing.T) {
	validation := plugin.Validation{Config: []byte(`{"fodler": "/tickets"}`)}
	err := validate(t.Context(), &validation)
	if err != nil || len(validation.Problems) != 2 || validation.Problems[0].Field != "fodler" {
		t.Errorf("got %v and error %v", validation.Problems, err)
	}
	expect(t.Context(), t, run, &plugin.Step{Config: validation.Config}, plugin.PhaseFatal)
}

func TestARepeatedRunOpensOneTicket(t *testing.T) {
	step, _ := newStep(t)
	ctx, logged := plugin.CaptureLog(t.Context())
	expect(ctx, t, run, step, plugin.PhaseRunning)
	expect(ctx, t, run, step, plugin.PhaseRunning)
	if !slices.Equal(logged(), []string{"opened ticket e1"}) {
		t.Errorf("it logged %q", logged())
	}
}

func TestTheTicketDecides(t *testing.T) {
	for _, row := range []struct {
		decision, output string
		phase            plugin.Phase
	}{
		{"approved", "e1", plugin.PhaseSuccessful},
		{"rejected", "", plugin.PhaseFailed},
	} {
		step, ticket := newStep(t)
		if err := os.WriteFile(ticket, []byte(row.decision+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		expect(t.Context(), t, run, step, row.phase)
		if step.Outputs["ticket"] != row.output {
			t.Errorf("%s: the outputs are %v", row.decision, step.Outputs)
		}
	}
}

func TestWithdrawingCanBeRepeated(t *testing.T) {
	step, ticket := newStep(t)
	expect(t.Context(), t, run, step, plugin.PhaseRunning)
	expect(t.Context(), t, withdraw, step, plugin.PhaseSuccessful)
	expect(t.Context(), t, withdraw, step, plugin.PhaseSuccessful)
	if _, err := os.Stat(ticket); err == nil {
		t.Error("the ticket is still there")
	}
}
