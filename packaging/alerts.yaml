# Alert rules for Prometheus. Name this file under `rule_files`, and call the scrape job `tazuna`.
groups:
  - name: tazuna
    rules:
      - alert: TazunaDown
        expr: up{job="tazuna"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The gateway at {{ $labels.instance }} gives no metrics.
          description: Check that it runs, and that Prometheus sends admin.read_key.

      # A drained engine is down on purpose.
      - alert: TazunaEngineDown
        expr: tazuna_engine_up == 0 and tazuna_engine_drained == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Engine {{ $labels.engine }} is down.
          description: Turns wait for it up to retry.wait. The dashboard's Now page says why it is down.

      # Batch turns are meant to wait.
      - alert: TazunaQueueLong
        expr: tazuna_queue_depth{priority!="batch"} > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} {{ $labels.priority }} turns are waiting."
          description: The dashboard's Now page says what each waits for. Add slots, or limit a user.

      - alert: TazunaStoreFailing
        expr: tazuna_store_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The gateway at {{ $labels.instance }} cannot write to its store.
          description: Turns go on, and their rows wait in memory. Check the disk or the database.

      - alert: TazunaStoreLostWrites
        expr: increase(tazuna_store_dropped_writes_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The gateway at {{ $labels.instance }} has dropped writes to its store.
          description: The ledger or the quotas may be incomplete. The gateway's log says why.

      # A refusal, such as a 429, is the client's error and does not count.
      - alert: TazunaErrorsRising
        expr: >-
          sum without (status) (increase(tazuna_outcomes_total{status="failed"}[10m])) >= 3
          and
          sum without (status) (increase(tazuna_outcomes_total{status="failed"}[10m]))
          > 0.05 * sum without (status) (increase(tazuna_outcomes_total[10m]))
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the turns at {{ $labels.instance }} have failed in ten minutes.
          description: "`tazuna requests --status failed` lists them."
