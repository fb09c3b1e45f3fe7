# Alert rules for Prometheus. They expect the nodes to be scraped as the job `tokenweir`.

groups:
  - name: tokenweir
    rules:
      - alert: TokenweirNodeDown
        expr: up{job="tokenweir"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."

      - alert: TokenweirStoreDown
        expr: tokenweir_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not reach Redis, so --on-store-failure decides."

      - alert: TokenweirDegraded
        expr: rate(tokenweir_degraded_decisions_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps deciding without its store."

      - alert: TokenweirNotCaughtUp
        expr: tokenweir_store_keys_owed > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has usage that Redis lacks, and a restart would lose it."

      - alert: TokenweirRefusingForLoad
        expr: >-
          sum by (job, instance) (rate(tokenweir_refused_calls_total{status=~"503|OVERLOADED"}[5m])) > 0
          or sum by (job, instance) (rate(tokenweir_decisions_total{reason="STORE_UNAVAILABLE"}[5m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses requests that no limit has denied."

      - alert: TokenweirProxyMisconfigured
        expr: rate(tokenweir_refused_calls_total{status="MISCONFIGURED"}[5m]) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} denies a proxy's calls that it cannot decide. Its log has the cause."

      - alert: TokenweirManyDenied
        expr: >-
          sum by (job) (rate(tokenweir_decisions_total{reason!="OK"}[5m]))
          / (sum by (job) (rate(tokenweir_decisions_total[5m])) > 0.1) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over a quarter of all requests are denied. `tokenweir admin top` shows whose."

      - alert: TokenweirSlow
        expr: >-
          histogram_quantile(0.99, sum by (job, instance, le) (
            rate(tokenweir_decision_duration_seconds_bucket{interface!="batch"}[5m])
          )) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One decision in a hundred takes over 50 ms on {{ $labels.instance }}."

      - alert: TokenweirConfigNotInForce
        expr: tokenweir_config_is_current == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The stored config is invalid or out of reach, and {{ $labels.instance }} keeps an older one."

      - alert: TokenweirCertificateNotInForce
        expr: tokenweir_certificate_is_current == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use its certificate's files, and keeps an older certificate."

      - alert: TokenweirNearMaxKeys
        expr: tokenweir_keys / tokenweir_max_keys > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is close to --max-keys, beyond which new clients are refused."

      - alert: TokenweirStateFileFailing
        expr: increase(tokenweir_state_file_errors_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot write its state file, so a restart would lose usage."

      - alert: TokenweirDecisionLogLosingRows
        expr: increase(tokenweir_decision_log_lost_rows_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The decision log of {{ $labels.instance }} has gaps."
