package plugin

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"google.golang.org/grpc"

	"sluice.dev/plugin/internal/pb"
)

// guard turns a panic into an error, so that one bad call does not end all the others.
func guard(handler func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			fmt.Fprintf(os.Stderr, "%v\n%s", err, debug.Stack())
		}
	}()
	return handler()
}

func (p *Plugin) serveInit(ctx context.Context, r *pb.InitPluginRequest) (any, error) {
	response := &pb.InitPluginResponse{
		Type:          text(p.Type),
		Version:       text(p.Version),
		ServesSteps:   p.StepRun != nil,
		ServesMetrics: p.MetricRun != nil,
		ServesRoutes:  p.RouterRoute != nil,
	}
	if p.Init == nil {
		return response, nil
	}
	return response, guard(func() error {
		return p.Init(ctx, &Init{Name: r.Name, ControllerVersion: r.ControllerVersion})
	})
}

func (handler StepHandler) serve(ctx context.Context, r *pb.StepRequest) (any, error) {
	step := readStep(r)
	ctx, log := withLog(ctx, step.Resource, step.part())
	var reply Reply
	err := guard(func() (err error) {
		reply, err = handler(ctx, step)
		return err
	})
	response := writeStep(step, reply)
	if err != nil {
		response = &pb.StepResponse{Phase: pb.Phase_PHASE_ERROR, Message: text(err.Error())}
	}
	response.Log = log.last()
	return response, nil
}

func (handler ValidateHandler) serve(ctx context.Context, r *pb.ValidateRequest) (any, error) {
	validation := readValidation(r)
	ctx, _ = withLog(ctx, validation.Resource, "")
	err := guard(func() error { return handler(ctx, validation) })
	return writeValidation(validation), err
}

func (handler MetricHandler) serve(ctx context.Context, r *pb.MetricRequest) (any, error) {
	metric := readMetric(r)
	ctx, _ = withLog(ctx, metric.Resource, "metric "+metric.MetricName)
	var response *pb.MetricResponse
	err := guard(func() error {
		reply, err := handler(ctx, metric)
		if err == nil {
			response, err = writeMetric(metric, reply)
		}
		return err
	})
	if err != nil {
		return &pb.MetricResponse{Phase: pb.Phase_PHASE_ERROR, Message: text(err.Error())}, nil
	}
	return response, nil
}

func (p *Plugin) serveCollect(ctx context.Context, r *pb.GarbageCollectRequest) (any, error) {
	metric := readGarbageCollect(r)
	ctx, _ = withLog(ctx, metric.Resource, "metric "+metric.MetricName)
	return &pb.GarbageCollectResponse{}, guard(func() error {
		return p.MetricGarbageCollect(ctx, metric)
	})
}

func (handler DescribeHandler) serve(ctx context.Context, r *pb.DescribeRequest) (any, error) {
	router := &Router{readResource(r.Resource), r.PluginName, raw(r.ConfigJson)}
	ctx, _ = withLog(ctx, router.Resource, "")
	var description Description
	err := guard(func() (err error) {
		description, err = handler(ctx, router)
		return err
	})
	if err != nil {
		return &pb.DescribeResponse{Phase: pb.Phase_PHASE_ERROR, Message: text(err.Error())}, nil
	}
	return writeDescription(description), nil
}

func (handler RouteHandler) serve(ctx context.Context, r *pb.RouteRequest) (any, error) {
	ctx, _ = withLog(ctx, readResource(r.Resource), "")
	var response *pb.RouteResponse
	err := guard(func() error {
		split, err := readSplit(r)
		if err != nil {
			return err
		}
		reply, err := handler(ctx, split)
		if err == nil {
			response, err = writeSplit(split, reply)
		}
		return err
	})
	if err != nil {
		return &pb.RouteResponse{Phase: pb.Phase_PHASE_ERROR, Message: text(err.Error())}, nil
	}
	return response, nil
}

// optional is a method that is served only if the plugin has a handler for it. gRPC answers
// UNIMPLEMENTED for the others.
type optional struct {
	method grpc.MethodDesc
	served bool
}

func method[R any](name string, served bool, serve func(context.Context, *R) (any, error)) optional {
	handle := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		request := new(R)
		if err := decode(request); err != nil {
			return nil, err
		}
		return serve(ctx, request)
	}
	return optional{grpc.MethodDesc{MethodName: name, Handler: handle}, served}
}

func addService(server *grpc.Server, name string, methods ...optional) {
	service := &grpc.ServiceDesc{ServiceName: "sluice.plugin.v1." + name}
	for _, m := range methods {
		if m.served {
			service.Methods = append(service.Methods, m.method)
		}
	}
	server.RegisterService(service, nil)
}

func (p *Plugin) register(server *grpc.Server) {
	addService(server, "Plugin", method("InitPlugin", true, p.serveInit))
	addService(server, "StepPlugin",
		method("Validate", p.StepValidate != nil, p.StepValidate.serve),
		method("Run", p.StepRun != nil, p.StepRun.serve),
		method("Terminate", p.StepTerminate != nil, p.StepTerminate.serve),
		method("Abort", p.StepAbort != nil, p.StepAbort.serve))
	addService(server, "MetricPlugin",
		method("Validate", p.MetricValidate != nil, p.MetricValidate.serve),
		method("Run", p.MetricRun != nil, p.MetricRun.serve),
		method("Resume", p.MetricResume != nil, p.MetricResume.serve),
		method("Terminate", p.MetricTerminate != nil, p.MetricTerminate.serve),
		method("GarbageCollect", p.MetricGarbageCollect != nil, p.serveCollect))
	addService(server, "RouterPlugin",
		method("Validate", p.RouterValidate != nil, p.RouterValidate.serve),
		method("Describe", p.RouterDescribe != nil, p.RouterDescribe.serve),
		method("Route", p.RouterRoute != nil, p.RouterRoute.serve))
}
