# The same job as topology.yaml, but its results go to two tables. In this folder:
#   psql "$DATABASE_URL" -f tables.sql
#   bulkhead run postgres.yaml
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

  - id: totals
    className: postgres-sink
    config: {url: "${ENV-DATABASE_URL}", table: totals, key: [card, start]}
  - id: alerts
    className: postgres-sink
    config: {url: "${ENV-DATABASE_URL}", table: alerts, key: [unconfirmed]}

streams:
  - {from: payment-lines, to: payments}
  - {from: confirmation-lines, to: confirmations}
  - {from: payments, to: per-minute, grouping: {type: FIELDS, args: [card]}}
  - {from: payments, to: unconfirmed, grouping: {type: FIELDS, args: [order]}}
  - {from: confirmations, to: unconfirmed, grouping: {type: FIELDS, args: [order]}}
  - {from: per-minute, to: totals}
  - {from: unconfirmed, to: alerts}
