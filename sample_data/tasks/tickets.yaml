description: Keeps every row
group: Nightly
mode: production
source:
  files: inbox/nightly/tickets_*.csv
  on_empty: ok
  columns: {ticket: integer, opened: timestamp, asset: text}
load:
  pattern: fact
  target: tickets
  key: [ticket]
