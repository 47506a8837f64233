description: An export with a few corrupt rows
group: Monitoring
mode: production
source:
  files: inbox/storage/*.csv
entity:
  name: array
load:
  pattern: metrics
  time: ts
  subobject: pool
  values: [used_tb]
  checks:
    not_negative: try_cast(used_tb AS DOUBLE) >= 0
