# promtool test rules alerts-test.yaml
rule_files: [alerts.yaml]
tests:
- interval: 1m
  input_series:
  - {series: 'watchkeeper_informer_ready{informer="a"}', values: 0x20}
  - {series: 'watchkeeper_informer_ready{informer="healthy"}', values: 1x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperInformerBlind
    exp_alerts:
    - exp_labels: {severity: critical, informer: a}
      exp_annotations: {summary: "An informer cannot see. /readyz gives the reason."}
- interval: 1m
  input_series:
  - {series: 'workqueue_depth{controller="a",name="a",priority="0"}', values: 7x20}
  - {series: 'controller_runtime_active_workers{controller="a"}', values: 4x20}
  - {series: 'controller_runtime_max_concurrent_reconciles{controller="a"}', values: 4x20}
  - {series: 'workqueue_depth{controller="healthy",name="healthy",priority="0"}', values: 7x20}
  - {series: 'controller_runtime_active_workers{controller="healthy"}', values: 1x20}
  - {series: 'controller_runtime_max_concurrent_reconciles{controller="healthy"}', values: 4x20}
  - {series: 'workqueue_depth{job="go",controller="a",name="a",priority="0"}', values: 7x20}
  - {series: 'controller_runtime_active_workers{job="go",controller="a"}', values: 4x20}
  - {series: 'controller_runtime_max_concurrent_reconciles{job="go",controller="a"}', values: 4x20}
  - {series: 'watchkeeper_discovery_requests_total', values: 1x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperWorkersSaturated
    exp_alerts:
    - exp_labels: {severity: warning, controller: a}
      exp_annotations: {summary: "Keys wait while every worker is busy. Run watchkeeper doctor."}
- interval: 1m
  input_series:
  - {series: 'workqueue_longest_running_processor_seconds{controller="a"}', values: 0+60x20}
  - {series: 'workqueue_longest_running_processor_seconds{controller="healthy"}', values: 2x20}
  - {series: 'workqueue_longest_running_processor_seconds{job="go",controller="a"}', values: 0+60x20}
  - {series: 'watchkeeper_discovery_requests_total', values: 1x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperReconcileStuck
    exp_alerts:
    - exp_labels: {severity: critical, controller: a}
      exp_annotations: {summary: "One reconcile has run for five minutes. The status page shows its stack."}
- interval: 1m
  input_series:
  - {series: 'controller_runtime_reconcile_errors_total{controller="a"}', values: 0+9x20}
  - {series: 'controller_runtime_reconcile_total{controller="a",result="error"}', values: 0+9x20}
  - {series: 'controller_runtime_reconcile_errors_total{controller="healthy"}', values: 0+1x20}
  - {series: 'controller_runtime_reconcile_total{controller="healthy",result="success"}', values: 0+9x20}
  - {series: 'controller_runtime_reconcile_errors_total{job="go",controller="a"}', values: 0+9x20}
  - {series: 'controller_runtime_reconcile_total{job="go",controller="a",result="error"}', values: 0+9x20}
  - {series: 'watchkeeper_discovery_requests_total', values: 1x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperReconcilesFailing
    exp_alerts:
    - exp_labels: {severity: warning, controller: a}
      exp_annotations: {summary: "Most reconciles fail."}
- interval: 1m
  input_series:
  - {series: 'rest_client_rate_limiter_duration_seconds_sum{host="a",verb="GET"}', values: 0+120x20}
  - {series: 'rest_client_rate_limiter_duration_seconds_sum{host="healthy",verb="GET"}', values: 0+1x20}
  - {series: 'rest_client_rate_limiter_duration_seconds_sum{job="go",host="a",verb="GET"}', values: 0+120x20}
  - {series: 'watchkeeper_discovery_requests_total', values: 1x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperClientThrottled
    exp_alerts:
    - exp_labels: {severity: warning, host: a}
      exp_annotations: {summary: "Requests wait for the client's own rate limit."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_informer_undecodable_objects{informer="a"}', values: 1x20}
  - {series: 'watchkeeper_informer_undecodable_objects{informer="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperUndecodableObjects
    exp_alerts:
    - exp_labels: {severity: warning, informer: a}
      exp_annotations: {summary: "Objects do not fit their class. /readyz names them."}
- interval: 1m
  input_series:
  - {series: 'leader_election_master_status{name="a",instance="1"}', values: 0x20}
  - {series: 'leader_election_master_status{name="healthy",instance="1"}', values: 0x20}
  - {series: 'leader_election_master_status{name="healthy",instance="2"}', values: 1x20}
  - {series: 'leader_election_master_status{job="go",name="a",instance="1"}', values: 0x20}
  - {series: 'watchkeeper_discovery_requests_total{instance="1"}', values: 1x20}
  - {series: 'watchkeeper_discovery_requests_total{instance="2"}', values: 1x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperNoLeader
    exp_alerts:
    - exp_labels: {severity: critical, name: a}
      exp_annotations: {summary: "No replica holds the Lease."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_unheld_shards{job="a"}', values: 3x20}
  - {series: 'watchkeeper_unheld_shards{job="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperUnheldShards
    exp_alerts:
    - exp_labels: {severity: critical, job: a}
      exp_annotations: {summary: "No replica works on some shards. The status page names them."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_fleet_held_hosts{job="a"}', values: 7x20}
  - {series: 'watchkeeper_fleet_held_hosts{job="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperFleetBraked
    exp_alerts:
    - exp_labels: {severity: critical, job: a}
      exp_annotations: {summary: "So many hosts are silent that none is declared dead. Run watchkeeper fleet hosts."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_fleet_down_hosts{job="a"}', values: 1x20}
  - {series: 'watchkeeper_fleet_down_hosts{job="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperFleetHostsDown
    exp_alerts:
    - exp_labels: {severity: warning, job: a}
      exp_annotations: {summary: "Hosts that are not bypassed are down. Run watchkeeper fleet hosts."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_recorder_sink_failing_seconds{job="a"}', values: 600x20}
  - {series: 'watchkeeper_recorder_sink_failing_seconds{job="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperSinkStuck
    exp_alerts:
    - exp_labels: {severity: critical, job: a}
      exp_annotations: {summary: "A sink takes no records, and retention will remove them. Run watchkeeper doctor."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_findings{code="stuck-finalizer",job="a"}', values: 1x20}
  - {series: 'watchkeeper_findings{code="stuck-finalizer",job="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperStuckFinalizer
    exp_alerts:
    - exp_labels: {severity: critical, job: a, code: stuck-finalizer}
      exp_annotations: {summary: "An object cannot be deleted. watchkeeper doctor names it and the cause."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_objects{state="stalled",job="a"}', values: 1x20}
  - {series: 'watchkeeper_objects{state="stalled",job="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperObjectsFailing
    exp_alerts:
    - exp_labels: {severity: warning, job: a, state: stalled}
      exp_annotations: {summary: "Objects keep failing. The status page lists them."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_findings{code="sweep-braked",job="a"}', values: 1x20}
  - {series: 'watchkeeper_findings{code="sweep-braked",job="healthy"}', values: 0x20}
  alert_rule_test:
  - eval_time: 20m
    alertname: WatchkeeperFinding
    exp_alerts:
    - exp_labels: {severity: warning, job: a, code: sweep-braked}
      exp_annotations: {summary: "There is a finding that no other alert covers. Run watchkeeper doctor."}
- interval: 1m
  input_series:
  - {series: 'watchkeeper_discovery_requests_total{namespace="a",job="down",instance="1"}', values: 1x5 stale}
  - {series: 'watchkeeper_discovery_requests_total{namespace="a",job="down",instance="2"}', values: 1x7 stale}
  - {series: 'watchkeeper_discovery_requests_total{namespace="b",job="down",instance="1"}', values: 1x5 stale}
  - {series: 'watchkeeper_discovery_requests_total{namespace="b",job="down",instance="2"}', values: 1x20}
  alert_rule_test:
  - {eval_time: 7m, alertname: WatchkeeperDown, exp_alerts: []}
  - eval_time: 20m
    alertname: WatchkeeperDown
    exp_alerts:
    - exp_labels: {severity: critical, namespace: a, job: down}
      exp_annotations: {summary: "No replica answers a scrape. Look at its Pods."}
