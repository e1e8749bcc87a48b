rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: ciranda_longest_wait_seconds{waiting_for="cancellation"}
        values: 0+60x10
      - series: ciranda_longest_wait_seconds{waiting_for="warehouse"}
        values: 9000+60x10
    alert_rule_test:
      - { eval_time: 5m, alertname: CirandaCompensationStuck }
      - { eval_time: 9m, alertname: CirandaOrderStuck }
      - eval_time: 9m
        alertname: CirandaCompensationStuck
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: An order has been half cancelled for over five minutes
              description: It may still hold stock. See /v1/orders?waiting_for=cancellation and `ciranda status`.
