description: CPU and memory from the agents in New York
group: Monitoring
mode: production
source:
  files: inbox/agents/*.csv
  name_pattern: (?P<host>\w+)\.csv    # each agent writes a file under its host's name
entity:
  name: host
load:
  pattern: metrics
  time: time
  values: [cpu_percent, memory_percent]
