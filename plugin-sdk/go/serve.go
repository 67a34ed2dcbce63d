package plugin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

const (
	exitMisuse      = 2
	maxRequestBytes = 64 << 20
	stopGrace       = 3 * time.Second // the controller sends SIGKILL after 5
)

// Serve serves until SIGTERM or SIGINT. It serves the controller that started the program, or
// else, as a sidecar, on the socket that SLUICE_PLUGIN_SOCKET names. If it cannot, it explains
// on stderr and exits. Stopping cancels every call, and waits 3 seconds at most for the handlers.
func Serve(p Plugin) {
	if (p.RouterDescribe == nil) != (p.RouterRoute == nil) {
		p.quit(exitMisuse, errors.New("a router needs both RouterDescribe and RouterRoute"))
	}
	if p.StepRun == nil && p.MetricRun == nil && p.RouterRoute == nil {
		p.quit(exitMisuse, errors.New("the Plugin has none of StepRun, MetricRun and RouterRoute"))
	}
	path, isChild, err := endpoint()
	if err != nil {
		p.quit(exitMisuse, err)
	}

	stopping, release := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer release()
	listener, err := listen(path)
	if err != nil {
		p.quit(1, fmt.Errorf("cannot listen on %s: %w", path, err))
	}

	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxRequestBytes), grpc.WaitForHandlers(true))
	p.register(server)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	if isChild {
		fmt.Printf("1|1|unix|%s|grpc\n", path)
	}

	select {
	case err := <-failed:
		p.quit(1, err)
	case <-stopping.Done():
		p.stop(server)
	}
}

func (p *Plugin) quit(status int, why error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", p.Type, why)
	os.Exit(status)
}

// endpoint gives the socket's path, and whether a controller waits for the handshake.
func endpoint() (path string, isChild bool, err error) {
	if dir := os.Getenv("PLUGIN_UNIX_SOCKET_DIR"); dir != "" && os.Getenv("SLUICE_PLUGIN") == "1" {
		return fmt.Sprintf("%s/%d.sock", dir, os.Getpid()), true, nil
	}
	if sidecar := os.Getenv("SLUICE_PLUGIN_SOCKET"); sidecar != "" {
		return sidecar, false, nil
	}
	return "", false, errors.New("this is a Sluice plugin, which the controller starts. Try it " +
		"with `sluice plugin check`, or set SLUICE_PLUGIN_SOCKET to serve as a sidecar")
}

// listen replaces the socket that a killed sidecar left behind, but no other kind of file.
func listen(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	return net.Listen("unix", path)
}

func (p *Plugin) stop(server *grpc.Server) {
	stopped := make(chan struct{})
	go func() {
		server.Stop()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(stopGrace):
		fmt.Fprintf(os.Stderr, "%s: stopping with calls unfinished\n", p.Type)
	}
}
