# Example Prometheus rules. They expect every replica to be scraped, and the replicas of one
# instance to share a `job`. docs/operating.md says what to do about each.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: absent(sluice_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Sluice answers, so no canary is being judged.

      - alert: SluiceHasNoLeader
        expr: sum by (job) (sluice_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} holds the Lease.

      - alert: SluiceQueueBehind
        expr: sluice_queue_depth > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects wait to be planned."

      - alert: SluiceWritesRefused
        expr: sum by (job, planner) (increase(sluice_write_failures_total{cause="refusal"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server keeps refusing the writes of the {{ $labels.planner }} planner.

      - alert: SluiceSourceFailing
        expr: sum by (job, type) (increase(sluice_jobs_total{outcome="error"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Jobs of type {{ $labels.type }} keep failing.

      - alert: SluicePluginRestarting
        expr: sum by (job, plugin) (increase(sluice_plugin_restarts_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: The plugin {{ $labels.plugin }} keeps being restarted.

      - alert: SluiceReleaseStopped
        expr: max without (instance, pod) (sluice_release_info{phase=~"Halted|RolledBack"})
        labels: {severity: warning}
        annotations:
          summary: The release of {{ $labels.name }} is {{ $labels.phase }}.

      - alert: SluiceReleaseSlow
        expr: |
          max without (instance, pod) (
            time() - sluice_release_start_time_seconds > 6 * 3600
            and ignoring (phase) sluice_release_info{phase=~"Progressing|RollingBack"}
          )
        labels: {severity: warning}
        annotations:
          summary: The release of {{ $labels.name }} has taken more than 6 hours.

      - alert: SluiceTrafficUnverified
        expr: max without (instance, pod) (sluice_rollout_traffic_verified) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The routers of {{ $labels.name }} do not have the weights that it wants.

      - alert: SluiceRolloutFailed
        expr: max without (instance, pod) (rollout_info{phase=~"Abort|Timeout|Error|InvalidSpec"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The Rollout {{ $labels.name }} is in phase {{ $labels.phase }}.
