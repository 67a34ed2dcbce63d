package plugin

import (
	"fmt"
	"time"
)

// Phase says where a step, a measurement or a split stands.
type Phase int32

// The values are the protocol's.
const (
	PhaseMeasured Phase = iota
	PhaseRunning
	PhaseSuccessful
	PhaseFailed
	PhaseError
	PhaseInconclusive
	PhaseFatal
)

// Reply is a handler's answer.
type Reply struct {
	Phase Phase
	// Message is shown to the operator.
	Message string
	// Again is when to call a running step or measurement again. 0 takes the configured default.
	Again time.Duration
	// Waiting makes the progress deadline stand still while a step is running.
	Waiting bool
	// Value is what a metric's conditions see as result: a float64, a []float64, a string, or
	// anything else that encoding/json can write.
	Value any
}

// Successful lets the release go on.
func Successful(format string, args ...any) Reply {
	return Reply{Phase: PhaseSuccessful, Message: fmt.Sprintf(format, args...)}
}

// Failed says that the release is bad.
func Failed(format string, args ...any) Reply {
	return Reply{Phase: PhaseFailed, Message: fmt.Sprintf(format, args...)}
}

// Fatal is an error that no retry can mend, such as a bad config. A step holds the release until a
// person acts, and a metric ends in Error.
func Fatal(format string, args ...any) Reply {
	return Reply{Phase: PhaseFatal, Message: fmt.Sprintf(format, args...)}
}

// Running asks to be called again.
func Running(again time.Duration, format string, args ...any) Reply {
	return Reply{Phase: PhaseRunning, Message: fmt.Sprintf(format, args...), Again: again}
}

// Waiting is [Running] for a step that waits for a person or an hour.
func Waiting(again time.Duration, format string, args ...any) Reply {
	reply := Running(again, format, args...)
	reply.Waiting = true
	return reply
}

// Inconclusive leaves a measurement for a person to judge.
func Inconclusive(format string, args ...any) Reply {
	return Reply{Phase: PhaseInconclusive, Message: fmt.Sprintf(format, args...)}
}

// Measured has the metric's conditions judge a value.
func Measured(value any) Reply {
	return Reply{Phase: PhaseMeasured, Value: value}
}
