# A total for each card and minute, and an alert for each order that is not confirmed in ten minutes.
# In this folder:
#   bulkhead run .
name: payments
guarantee: ${guarantee:-exactly-once}

spouts:
  - id: payment-lines
    className: file-lines
    config: {path: "${input:-.}/payments.jsonl", follow: "${follow:-false}"}
  - id: confirmation-lines
    className: file-lines
    config: {path: "${input:-.}/confirmations.jsonl", follow: "${follow:-false}"}

bolts:
  - id: payments
    className: json-decode
    config: {fields: {order: integer, card: string, amount: integer, at: timestamp}}
    eventTime: {field: at, lag: 30s}
  - id: confirmations
    className: json-decode
    config: {fields: {order: integer, at: timestamp}}
    eventTime: {field: at, lag: 30s}

  - id: per-minute
    className: aggregate
    config:
      window: {tumbling: 1m}
      compute: {payments: count, total: sum(amount)}
  - id: unconfirmed
    className: join
    config:
      left: payments
      right: confirmations
      within: [0s, 10m]
      type: anti
      select: {unconfirmed: left.order, card: left.card, amount: left.amount}

  - {id: totals, className: file-sink, config: {path: "${totals:--}", format: jsonl}}
  - {id: alerts, className: file-sink, config: {path: "${alerts:--}", format: jsonl}}

streams:
  - {from: payment-lines, to: payments}
  - {from: confirmation-lines, to: confirmations}
  - {from: payments, to: per-minute, grouping: {type: FIELDS, args: [card]}}
  - {from: payments, to: unconfirmed, grouping: {type: FIELDS, args: [order]}}
  - {from: confirmations, to: unconfirmed, grouping: {type: FIELDS, args: [order]}}
  - {from: per-minute, to: totals}
  - {from: unconfirmed, to: alerts}
