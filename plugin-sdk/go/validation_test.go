package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"
)

type common struct{ Insecure bool }

type options struct {
	common
	URL     string
	Tries   int `json:"retries"`
	Port    int `json:"port,string"`
	Since   *time.Time
	Headers []struct{ Key, Value string }
	Weights map[string]float64
	Payload json.RawMessage
	Hidden  string `json:"-"`
}

func TestDecodeConfigNamesEveryProblem(t *testing.T) {
	for config, want := range map[string]string{
		`{"url": "u", "insecure": true, "port": "80", "payload": {"any": 1}, "since": null}`: `[]`,

		``:                            `[url: is required]`,
		`[]`:                          `[must be an object]`,
		`{"ulr": "u"}`:                `[ulr: no such option (did you mean url?) url: is required]`,
		`{"url": 1}`:                  `[url: must be text]`,
		`{"url": "u", "hidden": ""}`:  `[hidden: no such option]`,
		`{"url": "u", "headers": {}}`: `[headers: must be a list]`,

		`{"url": "u", "headers": [{}, {"vlaue": 1}]}`: `[headers[1].vlaue: no such option (did you mean value?)]`,
		`{"url": "u", "weights": {"a": "x"}}`:         `[weights.a: must be a number]`,
		`{"url": "u", "insecure": 1, "retries": 0.5}`: `[insecure: must be true or false retries: must be a whole number that fits int]`,
	} {
		v := Validation{Config: json.RawMessage(config)}
		var got options
		v.DecodeConfig(&got)
		if got.URL == "" {
			v.Problem("url", "is required")
		}
		if fmt.Sprint(v.Problems) != want {
			t.Errorf("%s: got %v, want %s", config, v.Problems, want)
		}
	}
}

func TestDecodeConfigReadsPastPendingValues(t *testing.T) {
	v := Validation{Config: json.RawMessage(`{"retries": "{{args.n}}", "since": "{{args.t}}", "url": "u"}`)}
	got := options{Tries: 3}
	v.DecodeConfig(&got)
	if got.URL != "u" || got.Tries != 3 || len(v.Problems) != 2 || v.Problems[1].Field != "since" {
		t.Errorf("got %+v with %v", got, v.Problems)
	}
}

func TestRefuseUnknownKeys(t *testing.T) {
	v := Validation{Config: json.RawMessage(`{"query": 1, "qeury": 2}`)}
	v.RefuseUnknownKeys("query")
	if !slices.Equal(v.Problems, []Problem{{"qeury", "no such option (did you mean query?)", true}}) {
		t.Errorf("got %v", v.Problems)
	}
}

func TestCaptureLog(t *testing.T) {
	ctx, lines := CaptureLog(context.Background())
	Log(ctx, "job %d", 1)
	Log(context.Background(), "in no call")
	if !slices.Equal(lines(), []string{"job 1"}) {
		t.Errorf("got %q", lines())
	}
}

func TestRepliesStayComparable(t *testing.T) {
	if (Reply{PhaseFatal, "no", 0, false, nil}) != Fatal("no") {
		t.Error("the replies differ")
	}
}
