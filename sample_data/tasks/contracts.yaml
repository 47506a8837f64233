description: Keeps the latest row of each contract
group: Nightly
mode: production
source:
  files: inbox/nightly/contracts_*.csv
  on_empty: ok
  columns: {contract: text, revision: integer, ends: date}
load:
  pattern: current
  target: contracts
  key: [contract]
  order_by: revision
