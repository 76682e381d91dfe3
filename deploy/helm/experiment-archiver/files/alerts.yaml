# Prometheus rules. Load this file as it is, or set monitoring.alerts in the chart.
groups:
  - name: experiment-archiver
    rules:
      # It fires for each scope that was watched within the last week. To retire one, silence it for that long.
      - alert: ArchiverDown
        expr: >-
          max by (archive, run_cluster, run_namespace, selector) (max_over_time(archiver_watching{archive!=""}[7d])) * 0
          unless on (archive, run_cluster, run_namespace, selector) archiver_watching == 1
          unless on (archive, run_cluster, run_namespace) archiver_watching{selector=""} == 1
          unless on (archive, run_cluster, selector) archiver_watching{run_namespace=""} == 1
          unless on (archive, run_cluster) archiver_watching{run_namespace="", selector=""} == 1
          or absent(archiver_watch_age_seconds{resource="events"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: >-
            No archiver watches {{ with $labels.run_namespace }}the namespace {{ . }} of {{ end }}the
            cluster{{ with $labels.run_cluster }} {{ . }}{{ end }}{{ with $labels.selector }} for pods with {{ . }}{{ end }},
            so the pods that end there now are lost.
      - alert: ArchiverVolumeFilling
        expr: >-
          predict_linear(archiver_disk_free_bytes[1d], 7 * 86400) < 0
          and archiver_disk_free_bytes < 0.5 * archiver_disk_size_bytes
          or archiver_disk_free_bytes < 0.1 * archiver_disk_size_bytes
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The data folder's volume is nine tenths full, or will be full within a week. Set a retention, or enlarge it.
      - alert: ArchiverClockWrong
        expr: abs(archiver_clock_offset_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The archiver's clock is over a minute from the API server's. Beyond five minutes, retention stops.
      - alert: ArchiverLostLines
        expr: increase(archiver_closed_logs_total{completeness="partial"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A log has ended with lines known to be missing. The archiver's own log names it.
      - alert: ArchiverMayHaveLostLines
        expr: increase(archiver_closed_logs_total{completeness="unverified"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A log has ended with a gap. The archiver's own log names it, and the reason.
      - alert: ArchiverCaptureLags
        expr: histogram_quantile(0.9, rate(archiver_capture_lag_seconds_bucket[5m])) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Lines are stored over a minute after they were written. Add watchers, or run the agent.
      - alert: ArchiverCannotWrite
        expr: archiver_backlog_age_seconds > 120 or min_over_time(archiver_cannot_store[2m]) == 1
        labels: {severity: warning}
        annotations:
          summary: The database has taken nothing for two minutes, and lines wait in the spool.
      - alert: ArchiverAgentCannotRead
        expr: archiver_cannot_read_node == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An agent cannot read its node's log files, and leaves them to the watchers. Its own log says why.
      - alert: ArchiverSpoolFilling
        expr: archiver_spool_bytes > 0.5 * archiver_spool_limit_bytes
        labels: {severity: critical}
        annotations:
          summary: The spool is over half full. Once it is full, busy logs may get gaps.
      - alert: ArchiverWatchStale
        expr: archiver_watch_age_seconds > 180
        labels: {severity: critical}
        annotations:
          summary: Nothing has been heard from the cluster for three minutes, so new pods are being missed.
      - alert: ArchiverNotSealing
        expr: max by (namespace) (min_over_time(archiver_unsealed_bytes[30m])) > 10 * 2 ^ 30
        labels: {severity: warning}
        annotations:
          summary: Over 10 GiB of log text stays in the database. Check the storage.
      - alert: ArchiverRetentionFails
        expr: increase(archiver_retention_passes_total{result="failed"}[3h]) > 0
        labels: {severity: warning}
        annotations:
          summary: A retention pass has failed. The archiver's own log has the cause.
      - alert: ArchiverItemsSetAside
        expr: archiver_set_aside > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Items of the kind {{ $labels.kind }} cannot be handled, and are kept. The archiver's own log names them.
      - alert: ArchiverRunOverSizeLimit
        expr: archiver_retention_oversized_run_bytes > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            The runs that retention may not remove are over its size limit. The largest is
            {{ $labels.run_namespace }}/{{ $labels.experiment }}, run {{ $labels.run }}, in {{ $labels.run_cluster }}.
      - alert: ArchiverRunsStalled
        expr: max by (namespace) (archiver_stalled_runs) > 0
        labels: {severity: warning}
        annotations:
          summary: Running runs have stopped printing, and still hold their resources. `archiver ls --phase Running` shows them.
      - alert: ArchiverCannotConfirmStalls
        expr: max by (namespace) (archiver_unconfirmed_stalls) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nothing is heard of some runs, and their kubelets cannot be asked. The archiver's own log names them.
      - alert: ArchiverWebhookRefuses
        expr: max by (namespace) (archiver_notice_age_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: A notice has waited for the webhook for 15 minutes. The archiver's own log has the cause.
      - alert: ArchiverNoticesLost
        expr: increase(archiver_notices_total{result="given_up"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook has not taken a notice within a day. The archiver's own log names the run.
      - alert: ArchiverDiagnosesLag
        expr: max by (namespace) (min_over_time(archiver_diagnoses_due[1h])) > 100 and max by (namespace) (delta(archiver_diagnoses_due[1h])) >= 0
        labels: {severity: warning}
        annotations:
          summary: Ended runs wait for their diagnoses, and do not get fewer. Check the storage, or add a replica.
