# For `promtool test rules`. Each alert fires once here, beside a series that must not make it.
rule_files: [../../controller/deploy/alerts.yml]
tests:
  - name: nothing answers
    interval: 1m
    input_series:
      - {series: sluice_build_info, values: 1x10 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}
    alert_rule_test:
      - alertname: SluiceDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of Sluice answers, so no canary is being judged.

  - name: the controller is in trouble
    interval: 1m
    input_series:
      - {series: 'sluice_leader{job="well", instance="a"}', values: 1x5 0x55}
      - {series: 'sluice_leader{job="well", instance="b"}', values: 0x6 1x54}
      - {series: 'sluice_leader{job="ill"}', values: 0x60}
      - {series: 'sluice_queue_depth{job="well"}', values: 0x55 900x5}
      - {series: 'sluice_queue_depth{job="ill"}', values: 200x60}
      - {series: 'sluice_write_failures_total{planner="chart", cause="conflict"}', values: 0+9x60}
      - {series: 'sluice_write_failures_total{planner="rollout", cause="refusal"}', values: 0+2x60}
      - {series: 'sluice_jobs_total{type="well", outcome="error"}', values: 0x50 1x10}
      - {series: 'sluice_jobs_total{type="ill", outcome="error"}', values: 0+1x60}
      - {series: 'sluice_plugin_restarts_total{plugin="well"}', values: 0x50 1x10}
      - {series: 'sluice_plugin_restarts_total{plugin="ill"}', values: 0+1x60}
    alert_rule_test:
      - alertname: SluiceHasNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: ill}
            exp_annotations: {summary: No replica of ill holds the Lease.}
      - alertname: SluiceQueueBehind
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, job: ill}
            exp_annotations: {summary: 200 objects wait to be planned.}
      - alertname: SluiceWritesRefused
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, planner: rollout}
            exp_annotations:
              summary: The API server keeps refusing the writes of the rollout planner.
      - alertname: SluiceSourceFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, type: ill}
            exp_annotations: {summary: Jobs of type ill keep failing.}
      - alertname: SluicePluginRestarting
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, plugin: ill}
            exp_annotations: {summary: The plugin ill keeps being restarted.}

  - name: releases are in trouble
    interval: 5m
    input_series:
      - {series: 'sluice_release_info{name="halted", phase="Halted", instance="a"}', values: 1x90}
      - {series: 'sluice_release_info{name="slow", phase="Progressing"}', values: 1x90}
      - {series: 'sluice_release_info{name="young", phase="Progressing"}', values: 1x90}
      - {series: 'sluice_release_info{name="done", phase="Healthy"}', values: 1x90}
      - {series: 'sluice_release_start_time_seconds{name="slow"}', values: 0x90}
      - {series: 'sluice_release_start_time_seconds{name="young"}', values: 20000x90}
      - {series: 'sluice_release_start_time_seconds{name="done"}', values: 0x90}
      - {series: 'rollout_info{name="cart", phase="Abort"}', values: 1x90}
      - {series: 'rollout_info{name="web", phase="Paused"}', values: 1x90}
      - {series: 'sluice_rollout_traffic_verified{name="cart"}', values: 0x90}
      - {series: 'sluice_rollout_traffic_verified{name="web"}', values: 1x90}
    alert_rule_test:
      - alertname: SluiceReleaseStopped
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, name: halted, phase: Halted}
            exp_annotations: {summary: The release of halted is Halted.}
      - alertname: SluiceReleaseSlow
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, name: slow}
            exp_annotations: {summary: The release of slow has taken more than 6 hours.}
      - alertname: SluiceTrafficUnverified
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, name: cart}
            exp_annotations: {summary: The routers of cart do not have the weights that it wants.}
      - alertname: SluiceRolloutFailed
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, name: cart, phase: Abort}
            exp_annotations: {summary: The Rollout cart is in phase Abort.}
