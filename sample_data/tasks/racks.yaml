description: Keeps the latest extract
group: Nightly
mode: production
source:
  files: inbox/nightly/racks_*.csv
  each_file: batch
  on_empty: ok
  columns: {rack: text, kilowatts: double}
load:
  pattern: snapshot
  target: racks
