description: Keeps every version of each asset
group: Nightly
mode: production
source:
  files: inbox/nightly/assets_*.csv
  on_empty: ok
  columns:
    asset: text
    rack: text
    memory_gb: integer
    cost: decimal(10,2)
load:
  pattern: scd2
  target: assets
  key: [asset]
  deletes: missing    # each file lists all assets, so one that is absent was retired
