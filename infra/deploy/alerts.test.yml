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

  - name: money is owed on an order that still waits for the warehouse
    interval: 1m
    input_series:
      - series: ciranda_longest_wait_seconds{waiting_for="refund"}
        values: 0x20
      - series: ciranda_longest_refund_due_seconds
        values: 86300+60x20
    alert_rule_test:
      - { eval_time: 5m, alertname: CirandaRefundStuck }
      - eval_time: 15m
        alertname: CirandaRefundStuck
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A buyer has been owed money for over a day
              description: See /v1/orders?owed=true. Pay external or refused refunds back, and settle them.

  - name: first the query-api's target goes, and then the last one
    interval: 1m
    input_series:
      - series: ciranda_store_readable{store="log"}
        values: 1x10 stale
      - series: up{job="ciranda",instance="payment"}
        values: 1x20 stale
    alert_rule_test:
      - { eval_time: 10m, alertname: CirandaUnwatched }
      - { eval_time: 20m, alertname: CirandaAbsent }
      - eval_time: 20m
        alertname: CirandaUnwatched
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No query-api reports on the shop
              description: None is running or being scraped, so the rules on orders, money and subscribers cannot fire.
      - eval_time: 25m
        alertname: CirandaAbsent
        exp_alerts:
          - exp_labels: { severity: critical, job: ciranda }
            exp_annotations:
              summary: Prometheus has no target in the job ciranda
              description: Every process is gone, or the job has another name. No other rule here can fire.

  - name: problems and retries
    interval: 1m
    input_series:
      - series: ciranda_problem{code="one",severity="fault"}
        values: 1x70
      - series: ciranda_problem{code="other",severity="warning"}
        values: 1x70
      - series: ciranda_problem{code="mended",severity="fault"}
        values: 0x70
      - series: ciranda_retrying{subscriber="webhooks"}
        values: 3x70
      - series: ciranda_retrying{subscriber="notification"}
        values: 3x30 0x40
    alert_rule_test:
      - { eval_time: 5m, alertname: CirandaWarning }
      - { eval_time: 30m, alertname: CirandaRetrying }
      - eval_time: 5m
        alertname: CirandaFault
        exp_alerts:
          - exp_labels: { severity: critical, code: one }
            exp_annotations:
              summary: The shop has the fault one
              description: "`ciranda status` gives its cause and its cure."
      - eval_time: 15m
        alertname: CirandaWarning
        exp_alerts:
          - exp_labels: { severity: warning, code: other }
            exp_annotations:
              summary: The shop warns of other
              description: "`ciranda status` gives its cause and its cure."
      - eval_time: 65m
        alertname: CirandaRetrying
        exp_alerts:
          - exp_labels: { severity: warning, subscriber: webhooks }
            exp_annotations:
              summary: webhooks has had orders waiting for another attempt for an hour
              description: A gateway, a mail server or a receiver keeps failing, or has no final answer. See `ciranda status`.

  - name: a hold that was not captured in time, and a debt that is not paid
    interval: 1m
    input_series:
      - series: ciranda_next_hold_lapse_seconds
        values: 86400x20 43000x20
      - series: ciranda_orders_overdue
        values: 0x20 2x20
    alert_rule_test:
      - { eval_time: 20m, alertname: CirandaHoldLapsing }
      - { eval_time: 20m, alertname: CirandaMoneyOverdue }
      - eval_time: 35m
        alertname: CirandaHoldLapsing
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A hold on a card lapses within twelve hours
              description: It should have been captured a day before. See `ciranda status` for payment-deadlines and payment-gateway.
      - eval_time: 35m
        alertname: CirandaMoneyOverdue
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Buyers are late in paying
              description: See /v1/orders?overdue=true. Confirm the money that has come, and chase the rest.
