package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	routerrpc "github.com/argoproj/argo-rollouts/rollout/trafficrouting/plugin/rpc"

	"sluice.dev/plugin"
)

const (
	// No cancelled call arrives this long after the call that replaced it. From then on a lower
	// sequence counts, as it must for a Rollout whose status was reset.
	lateCallWindow = 2 * time.Minute
	// A Rollout with no managed route and no experiment is forgotten after this long with no call.
	forgetAfter = time.Hour
)

// router takes turns between the calls about each Rollout, since Argo's plugins expect one at a
// time.
type router struct {
	argo routerrpc.TrafficRouterPlugin

	mutex sync.Mutex
	lanes map[string]*lane
}

// lane is one Rollout's.
type lane struct {
	// These four are under the router's mutex.
	users      int
	lastUsed   time.Time
	sequence   int64
	sequenceAt time.Time

	// turn is held until the plugin has answered, even if the controller no longer waits.
	turn chan struct{}
	sent sentSplit
}

func bridgeRouter(bridge *plugin.Plugin, argo routerrpc.TrafficRouterPlugin) {
	bridge.RouterDescribe = describe
	bridge.RouterRoute = (&router{argo: argo, lanes: map[string]*lane{}}).route
}

// describe claims everything, since Argo's protocol cannot ask a plugin what it can do.
func describe(context.Context, *plugin.Router) (plugin.Description, error) {
	return plugin.Description{
		External: true, HeaderRoutes: true, MirrorRoutes: true, Experiments: true, ByHash: true,
	}, nil
}

func (r *router) enter(split *plugin.Split) *lane {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	of := split.Resource
	key := fmt.Sprint(split.PluginName, " ", of.Namespace, "/", of.Name, " ", of.UID)
	l := r.lanes[key]
	if l == nil {
		r.forgetIdleLanes()
		l = &lane{turn: make(chan struct{}, 1)}
		r.lanes[key] = l
	}
	l.users++
	if split.Sequence >= l.sequence || time.Since(l.sequenceAt) > lateCallWindow {
		l.sequence, l.sequenceAt = split.Sequence, time.Now()
	}
	return l
}

func (r *router) forgetIdleLanes() {
	for key, l := range r.lanes {
		if l.users == 0 && time.Since(l.lastUsed) > forgetAfter && l.sent.isPlain() {
			delete(r.lanes, key)
		}
	}
}

func (r *router) leave(l *lane) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	l.users--
	l.lastUsed = time.Now()
}

func (r *router) checkWanted(ctx context.Context, l *lane, split *plugin.Split) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if split.Sequence < l.sequence {
		return fmt.Errorf("split %d was replaced by split %d", split.Sequence, l.sequence)
	}
	return ctx.Err()
}

func (r *router) route(ctx context.Context, split *plugin.Split) (plugin.Reply, error) {
	change, err := newChange(r.argo, split)
	if err != nil {
		return plugin.Fatal("%v", err), nil
	}
	l := r.enter(split)
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		r.leave(l)
		return plugin.Reply{}, errors.New("the Argo plugin has not answered an earlier call about this Rollout")
	}

	type outcome struct {
		reply plugin.Reply
		err   error
	}
	result, err := await(ctx, func() (result outcome) {
		defer r.leave(l)
		defer func() { <-l.turn }()
		result.reply, result.err = change.send(&l.sent, func() error { return r.checkWanted(ctx, l, split) })
		return result
	})
	return result.reply, errors.Join(err, result.err)
}
