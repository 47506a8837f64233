description: A new source, still in simulation
group: Monitoring
mode: simulation
source:
  files: inbox/vcenter/*.csv
entity:
  name: vm    # with no catalog, this task knows only the entities that it made itself
load:
  pattern: metrics
  time: ts
  metric: counter
  value: value
