#!/usr/bin/env node
// A step and metric plugin written from plugin.proto alone, with grpc-js and no SDK.
// The step counts to its config's `calls`; the metric is its config's `value`.
"use strict";

const path = require("node:path");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const proto = path.join(__dirname, "../../../../proto/sluice/plugin/v1/plugin.proto");
const definition = loader.loadSync(proto, { keepCase: true, defaults: true, enums: String });
const { Plugin, StepPlugin, MetricPlugin } = grpc.loadPackageDefinition(definition).sluice.plugin.v1;

const parse = (text) => JSON.parse(text || "{}");
const unary = (handler) => (call, reply) => reply(null, handler(call.request));

function runStep(request) {
  const calls = (parse(request.status_json).calls ?? 0) + 1;
  const wanted = parse(request.config_json).calls ?? 2;
  return {
    phase: calls < wanted ? "PHASE_RUNNING" : "PHASE_SUCCESSFUL",
    message: `call ${calls} of ${wanted}`,
    requeue_after_ms: 10,
    status_json: JSON.stringify({ calls }),
  };
}

const server = new grpc.Server();
server.addService(Plugin.service, {
  InitPlugin: unary(() => ({ type: "node", version: "1", serves_steps: true, serves_metrics: true })),
});
server.addService(StepPlugin.service, { Run: unary(runStep) });
server.addService(MetricPlugin.service, {
  Run: unary((request) => ({ number: parse(request.config_json).value ?? 0 })),
});

const socket = path.join(process.env.PLUGIN_UNIX_SOCKET_DIR, "plugin.sock");
server.bindAsync(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
  console.log(`1|1|unix|${socket}|grpc`);
});
