description: The hosts that were written down
group: Site inventory
mode: production
source:
  files: inbox/inventory/cmdb.csv
entity:
  name: hostname
  strong: {serial: serial}
  attributes: {ip: ip, os: os}
load:
  pattern: snapshot
  target: cmdb_hosts
