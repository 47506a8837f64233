description: Fails at assets until that task's bad file is mended or skipped
kind: chain
group: Nightly
mode: production
steps: [tickets, contracts, assets, racks, rack_costs]
