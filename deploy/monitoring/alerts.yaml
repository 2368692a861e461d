# Go controllers export the series without the prefix watchkeeper_ too, so those rules ask for one of ours beside them.
groups:
- name: watchkeeper
  rules:
  - alert: WatchkeeperStuckFinalizer
    expr: watchkeeper_findings{code="stuck-finalizer"} > 0
    for: 5m
    labels: {severity: critical}
    annotations: {summary: "An object cannot be deleted. watchkeeper doctor names it and the cause."}
  - alert: WatchkeeperObjectsFailing
    expr: watchkeeper_objects{state=~"failing|stalled"} > 0
    for: 15m
    labels: {severity: warning}
    annotations: {summary: "Objects keep failing. The status page lists them."}
  - alert: WatchkeeperFinding
    expr: watchkeeper_findings{code!~"stuck-finalizer|failing-object|stale-watch|forbidden-watch|missing-kind|workers-saturated|stuck-reconcile|client-throttling|undecodable-object|no-leader|unheld-shards"} > 0
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "There is a finding that no other alert covers. Run watchkeeper doctor."}
  - alert: WatchkeeperInformerBlind
    expr: watchkeeper_informer_ready == 0
    for: 5m
    labels: {severity: critical}
    annotations: {summary: "An informer cannot see. /readyz gives the reason."}
  - alert: WatchkeeperWorkersSaturated
    expr: sum without (name, priority) (workqueue_depth) > 0 and controller_runtime_active_workers >= controller_runtime_max_concurrent_reconciles and on (job, instance) watchkeeper_discovery_requests_total
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Keys wait while every worker is busy. Run watchkeeper doctor."}
  - alert: WatchkeeperReconcileStuck
    expr: workqueue_longest_running_processor_seconds > 300 and on (job, instance) watchkeeper_discovery_requests_total
    for: 1m
    labels: {severity: critical}
    annotations: {summary: "One reconcile has run for five minutes. The status page shows its stack."}
  - alert: WatchkeeperReconcilesFailing
    expr: rate(controller_runtime_reconcile_errors_total[5m]) / sum without (result) (rate(controller_runtime_reconcile_total[5m])) > 0.5 and on (job, instance) watchkeeper_discovery_requests_total
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Most reconciles fail."}
  - alert: WatchkeeperClientThrottled
    expr: sum without (verb) (rate(rest_client_rate_limiter_duration_seconds_sum[5m])) > 0.5 and on (job, instance) watchkeeper_discovery_requests_total
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Requests wait for the client's own rate limit."}
  - alert: WatchkeeperUndecodableObjects
    expr: watchkeeper_informer_undecodable_objects > 0
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Objects do not fit their class. /readyz names them."}
  - alert: WatchkeeperNoLeader
    expr: max by (job, name) (leader_election_master_status and on (job, instance) watchkeeper_discovery_requests_total) == 0
    for: 2m
    labels: {severity: critical}
    annotations: {summary: "No replica holds the Lease."}
  # A process that is down has no series for the other rules to match. So this one remembers the job for a day.
  - alert: WatchkeeperDown
    expr: group by (namespace, job) (last_over_time(watchkeeper_discovery_requests_total[1d])) unless group by (namespace, job) (watchkeeper_discovery_requests_total)
    for: 5m
    labels: {severity: critical}
    annotations: {summary: "No replica answers a scrape. Look at its Pods."}
  - alert: WatchkeeperUnheldShards
    expr: watchkeeper_unheld_shards > 0
    for: 2m
    labels: {severity: critical}
    annotations: {summary: "No replica works on some shards. The status page names them."}
  - alert: WatchkeeperFleetBraked
    expr: watchkeeper_fleet_held_hosts > 0
    for: 1m
    labels: {severity: critical}
    annotations: {summary: "So many hosts are silent that none is declared dead. Run watchkeeper fleet hosts."}
  - alert: WatchkeeperFleetHostsDown
    expr: watchkeeper_fleet_down_hosts > 0
    for: 5m
    labels: {severity: warning}
    annotations: {summary: "Hosts that are not bypassed are down. Run watchkeeper fleet hosts."}
  - alert: WatchkeeperSinkStuck
    expr: watchkeeper_recorder_sink_failing_seconds > 300
    for: 1m
    labels: {severity: critical}
    annotations: {summary: "A sink takes no records, and retention will remove them. Run watchkeeper doctor."}
