description: The hosts that answered a scan
group: Inventory
mode: production
source:
  files: inbox/inventory/scan.csv
entity:
  name: fqdn
  strong: {mac: mac}
  attributes: {ip: ip, os: os}
load:
  pattern: snapshot
  target: scanned_hosts
