tables:
  postings:
    file: postings.csv
    key: [id]
    cursor: changed
    mode: upsert
    notes: The general ledger. Closed years are purged at the source.
  accounts:
    file: accounts.csv
    key: [account]

entities:
  dim_account:
    kind: dimension
    sql: select account, name from accounts
    key: [account]
  fact_ledger:
    kind: fact
    sql: select id, year, account, amount from postings
    key: [id]
    criteria: recent
    indexes: [account]

criteria:
  recent:
    conditions: [{column: year, operator: ">=", value: 2024}]
  this_year:
    conditions: ["year = 2026"]

cubes:
  balance:
    from: fact_ledger
    dimensions:
      time: [year]
      account: {from: dim_account, join: [account], levels: [name]}
    measures:
      amount: sum(amount)

groups:
  facts: {refresh: [balance], every: 1h}
  dimensions: {refresh: [dim_account], verify: [postings], cron: "0 2 * * *"}
