description: The hosts that the hypervisor runs
group: Site inventory
mode: production
source:
  files: inbox/inventory/hypervisor.csv
entity:
  name: vm
  strong: {serial: serial}
  attributes: {mac: mac}
load:
  pattern: snapshot
  target: virtual_machines
