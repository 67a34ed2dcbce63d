// Command argo-bridge is a Sluice plugin that relays calls to a running Argo Rollouts plugin.
// The controller starts it for each plugin whose handshake announces netrpc.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"

	metricrpc "github.com/argoproj/argo-rollouts/metricproviders/plugin/rpc"
	steprpc "github.com/argoproj/argo-rollouts/rollout/steps/plugin/rpc"
	routerrpc "github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"
	"github.com/argoproj/argo-rollouts/utils/plugin/types"
	goplugin "github.com/hashicorp/go-plugin"

	"sluice.dev/plugin"
)

// The names under which Argo's plugins offer themselves.
const (
	stepName   = "RpcStepPlugin"
	metricName = "RpcMetricProviderPlugin"
	routerName = "RpcTrafficRouterPlugin"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("argo-bridge: ")
	if len(os.Args) != 4 || os.Args[1] != "--connect" {
		log.Print("usage: argo-bridge --connect NETWORK ADDRESS")
		os.Exit(2)
	}

	client, err := connect(os.Args[2], os.Args[3])
	if err != nil {
		log.Fatalf("cannot reach the Argo plugin: %v", err)
	}
	bridge, err := dispense(client)
	if err != nil {
		log.Fatal(err)
	}
	plugin.Serve(bridge)
}

// lifeline ends the bridge with its connection, so that the controller starts both processes
// anew. The connection's keep-alive also closes it when the plugin is frozen.
type lifeline struct{ net.Conn }

func (l lifeline) Read(buffer []byte) (int, error) {
	n, err := l.Conn.Read(buffer)
	if err != nil {
		log.Fatalf("lost the Argo plugin: %v", err)
	}
	return n, nil
}

func connect(network, address string) (*goplugin.RPCClient, error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	client, err := goplugin.NewRPCClient(lifeline{conn}, map[string]goplugin.Plugin{
		stepName:   &steprpc.RpcStepPlugin{},
		metricName: &metricrpc.RpcMetricProviderPlugin{},
		routerName: &routerrpc.RpcTrafficRouterPlugin{},
	})
	if err != nil {
		return nil, err
	}
	// go-plugin sends what the plugin prints through the connection, and blocks if nobody reads.
	// Our stdout is kept for our own handshake.
	return client, client.SyncStreams(os.Stderr, os.Stderr)
}

// argoPlugin is what all kinds of plugin have in common.
type argoPlugin interface {
	InitPlugin() types.RpcError
	Type() string
}

func dispense(client *goplugin.RPCClient) (plugin.Plugin, error) {
	var bridge plugin.Plugin
	var served []argoPlugin

	step, stepErr := client.Dispense(stepName)
	if step, ok := step.(steprpc.StepPlugin); ok {
		bridgeSteps(&bridge, step)
		served = append(served, step)
	}
	metric, metricErr := client.Dispense(metricName)
	if metric, ok := metric.(metricrpc.MetricProviderPlugin); ok {
		bridgeMetrics(&bridge, metric)
		served = append(served, metric)
	}
	router, routerErr := client.Dispense(routerName)
	if router, ok := router.(routerrpc.TrafficRouterPlugin); ok {
		bridgeRouter(&bridge, router)
		served = append(served, router)
	}
	if len(served) == 0 {
		return bridge, fmt.Errorf("the Argo plugin serves no steps, metrics or routes (%v; %v; %v)",
			stepErr, metricErr, routerErr)
	}

	bridge.Type = served[0].Type()
	bridge.Init = func(ctx context.Context, _ *plugin.Init) error {
		for _, argo := range served {
			if err := awaitError(ctx, argo.InitPlugin); err != nil {
				return err
			}
		}
		return nil
	}
	return bridge, nil
}

// await gives up on a call when ctx ends. Argo's protocol cannot tell the plugin, which runs on.
func await[T any](ctx context.Context, call func() T) (T, error) {
	done := make(chan T, 1)
	go func() { done <- call() }()
	select {
	case result := <-done:
		return result, nil
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func awaitError(ctx context.Context, call func() types.RpcError) error {
	result, err := await(ctx, call)
	if result.HasError() {
		return errors.New(result.ErrorString)
	}
	return err
}
