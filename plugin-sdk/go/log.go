package plugin

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
)

const (
	maxLogLines     = 50
	maxLogLineBytes = 2000
)

// callLog holds the last lines of one call.
type callLog struct {
	prefix string
	lock   sync.Mutex
	lines  []string
}

type logKey struct{}

// withLog begins the log of a call about a resource, or about that part of it.
func withLog(ctx context.Context, r Resource, part string) (context.Context, *callLog) {
	log := &callLog{}
	if r.Name != "" {
		name := strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
		log.prefix = strings.TrimSpace(r.Kind+" "+name+" "+part) + ": "
	}
	return context.WithValue(ctx, logKey{}, log), log
}

func (s *Step) part() string {
	if s.Resource.Kind == "ApplicationSet" {
		return fmt.Sprintf("wave %d gate %d", s.WaveIndex+1, s.StepIndex+1)
	}
	return fmt.Sprintf("step %d", s.StepIndex+1)
}

func (l *callLog) last() []string {
	l.lock.Lock()
	defer l.lock.Unlock()
	return slices.Clone(l.lines)
}

// clipped cuts between words, because the controller can redact only a whole Secret.
func clipped(line string) string {
	if len(line) <= maxLogLineBytes {
		return line
	}
	return line[:strings.LastIndexByte(line[:maxLogLineBytes], ' ')+1] + "..."
}

// Log writes a line to stderr at once, after the object and the step or metric of the call that
// ctx belongs to. A step's last lines also go into its status, where others can read them.
func Log(ctx context.Context, format string, args ...any) {
	log, inCall := ctx.Value(logKey{}).(*callLog)
	if !inCall {
		log = &callLog{}
	}
	message := text(fmt.Sprintf(format, args...))

	log.lock.Lock()
	defer log.lock.Unlock()
	for line := range strings.FieldsFuncSeq(message, func(c rune) bool { return c == '\n' || c == '\r' }) {
		fmt.Fprintf(os.Stderr, "%s%s\n", log.prefix, line)
		log.lines = append(log.lines, clipped(line))
	}
	log.lines = log.lines[max(0, len(log.lines)-maxLogLines):]
}

// CaptureLog gives a handler's unit test a context, and a function that returns the last lines
// that were logged with it.
func CaptureLog(ctx context.Context) (context.Context, func() []string) {
	ctx, log := withLog(ctx, Resource{}, "")
	return ctx, log.last
}

// NewLogHandler makes slog's functions that take a context, such as [slog.InfoContext], do what
// [Log] does. A line is the message and then the attributes. A nil level is [slog.LevelInfo].
//
//	slog.SetDefault(slog.New(plugin.NewLogHandler(nil)))
func NewLogHandler(level slog.Leveler) slog.Handler {
	out := &logBuffer{}
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: dropBuiltIn}
	return logHandler{slog.NewTextHandler(&out.text, options), out}
}

type logBuffer struct {
	lock sync.Mutex
	text bytes.Buffer
}

// logHandler has a TextHandler write the attributes.
type logHandler struct {
	slog.Handler
	out *logBuffer
}

// dropBuiltIn knows the level and the message by the values that Handle gives them.
func dropBuiltIn(_ []string, a slog.Attr) slog.Attr {
	_, isLevel := a.Value.Any().(slog.Level)
	if (a.Key == slog.LevelKey && isLevel) || (a.Key == slog.MessageKey && a.Value.String() == "") {
		return slog.Attr{}
	}
	return a
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	var attributes slog.Record
	record.Attrs(func(a slog.Attr) bool {
		attributes.AddAttrs(a)
		return true
	})
	h.out.lock.Lock()
	h.out.text.Reset()
	err := h.Handler.Handle(ctx, attributes)
	line := strings.TrimSpace(record.Message + " " + h.out.text.String())
	h.out.lock.Unlock()

	if record.Level != slog.LevelInfo {
		line = record.Level.String() + " " + line
	}
	Log(ctx, "%s", line)
	return err
}

func (h logHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return logHandler{h.Handler.WithAttrs(attributes), h.out}
}

func (h logHandler) WithGroup(name string) slog.Handler {
	return logHandler{h.Handler.WithGroup(name), h.out}
}
