// Command routerprobe is a router that shows what it was given. The SDK's tests run it.
package main

import (
	"context"
	"encoding/json"
	"time"

	"sluice.dev/plugin"
)

func action(router *plugin.Router) string {
	var config struct{ Do string }
	if err := router.DecodeConfig(&config); err != nil || config.Do == "crash" {
		panic("crashed")
	}
	return config.Do
}

func describe(_ context.Context, router *plugin.Router) (plugin.Description, error) {
	do := action(router)
	if do == "quit" {
		return plugin.Description{Reply: plugin.Fatal("no use")}, nil
	}
	return plugin.Description{
		Objects: []plugin.ObjectRef{
			{APIVersions: []string{"a.io/v1"}, Kind: "A", Name: router.Resource.Name, Created: true},
			{APIVersions: []string{"b.io/v2", "b.io/v1"}, Kind: "B", Namespace: router.PluginName, Selector: json.RawMessage("{}")},
		},
		External:       do == "external",
		HeaderRoutes:   do == "header_routes",
		MirrorRoutes:   do == "mirror_routes",
		Experiments:    do == "experiments",
		ByHash:         do == "by_hash",
		PingPong:       do == "ping_pong",
		NeedsEndpoints: do == "needs_endpoints",
	}, nil
}

func route(_ context.Context, split *plugin.Split) (plugin.Reply, error) {
	for _, backend := range split.Objects[0].At("spec").Items("backends") {
		backend["weight"] = split.Weights()[backend.Text("name")]
	}
	saw := []any{
		split.Resource.Name, split.PluginName, split.TotalWeight, split.Sequence,
		split.Stable.Hash, split.Canary.Hash, split.FormerExperiments[0].Service,
	}
	for _, each := range split.Routes {
		saw = append(saw, []any{each.Name, each.Header, each.Mirror})
	}
	split.Objects = append(split.Objects, plugin.Object{"saw": saw})
	if action(&split.Router) == "quit" {
		return plugin.Fatal("no use"), nil
	}
	return plugin.Running(2*time.Second, "lagging"), nil
}

func validate(_ context.Context, v *plugin.Validation) error {
	v.DecodeConfig(&struct {
		Do string `json:"do"`
	}{})
	return nil
}

func main() {
	plugin.Serve(plugin.Plugin{Type: "probe", RouterValidate: validate, RouterDescribe: describe, RouterRoute: route})
}
