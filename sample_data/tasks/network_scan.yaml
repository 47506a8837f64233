description: The hosts that answered a scan
group: Site inventory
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
