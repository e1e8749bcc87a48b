# Prometheus alert rules. Scrape every process as the job `ciranda`. Each query-api reports the whole
# shop, so the rules take the maximum.
groups:
  - name: ciranda
    rules:
      - alert: CirandaDown
        expr: up{job="ciranda"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: "Unless it has a replica, its work waits in the log."

      - alert: CirandaAbsent
        expr: absent(up{job="ciranda"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Prometheus has no target in the job ciranda"
          description: "Every process is gone, or the job has another name. No other rule here can fire."

      - alert: CirandaUnwatched
        expr: absent(ciranda_store_readable)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "No query-api reports on the shop"
          description: "None is running or being scraped, so the rules on orders, money and subscribers cannot fire."

      - alert: CirandaFault
        expr: max by (code) (ciranda_problem{severity="fault"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The shop has the fault {{ $labels.code }}"
          description: "`ciranda status` gives its cause and its cure."

      - alert: CirandaWarning
        expr: max by (code) (ciranda_problem{severity="warning"}) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The shop warns of {{ $labels.code }}"
          description: "`ciranda status` gives its cause and its cure."

      - alert: CirandaStoreUnreadable
        expr: min by (store) (ciranda_store_readable) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.store }} cannot be read"
          description: "Without the log, commands get 503. Without the views, queries do."

      - alert: CirandaCompensationStuck
        expr: max(ciranda_longest_wait_seconds{waiting_for="cancellation"}) > 300
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "An order has been half cancelled for over five minutes"
          description: "It may still hold stock. See /v1/orders?waiting_for=cancellation and `ciranda status`."

      - alert: CirandaRefundStuck
        expr: max(ciranda_longest_refund_due_seconds) > 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A buyer has been owed money for over a day"
          description: "See /v1/orders?owed=true. Pay external or refused refunds back, and settle them."

      - alert: CirandaHoldLapsing
        expr: min(ciranda_next_hold_lapse_seconds) < 43200
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "A hold on a card lapses within twelve hours"
          description: "It should have been captured a day before. See `ciranda status` for payment-deadlines and payment-gateway."

      - alert: CirandaMoneyOverdue
        expr: max(ciranda_orders_overdue) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Buyers are late in paying"
          description: "See /v1/orders?overdue=true. Confirm the money that has come, and chase the rest."

      - alert: CirandaOrderStuck
        expr: max by (waiting_for) (ciranda_longest_wait_seconds{waiting_for=~"stock|screening"}) > 300
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "An order has waited over five minutes for {{ $labels.waiting_for }}"
          description: "No person is needed for this step, so a service is down. See `ciranda status`."

      - alert: CirandaDeadLetters
        expr: max by (subscriber) (ciranda_dead_letters) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.subscriber }} has dead letters"
          description: "`ciranda dead-letters` says why. Mend the cause, and retry them."

      - alert: CirandaSubscriberTroubled
        expr: max by (subscriber) (ciranda_subscriber_troubled) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.subscriber }} is waiting out a fault"
          description: "`ciranda status` names it."

      - alert: CirandaRetrying
        expr: max by (subscriber) (ciranda_retrying) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.subscriber }} has had orders waiting for another attempt for an hour"
          description: "A gateway, a mail server or a receiver keeps failing, or has no final answer. See `ciranda status`."

      - alert: CirandaSubscriberBehind
        expr: max by (subscriber) (ciranda_subscriber_lag_positions) > 10000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.subscriber }} is far behind the log"
          description: "It is stopped, or too slow. See `ciranda status`."

      - alert: CirandaRefusingCommands
        expr: sum(rate(ciranda_http_requests_total{method="POST",status=~"429|5.."}[5m])) / sum(rate(ciranda_http_requests_total{method="POST"}[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "More than one command in twenty is turned away"
          description: "The shop is overloaded, its disk is full, or its log is unreachable."
