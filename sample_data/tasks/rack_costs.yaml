description: A summary, built beside the old one and swapped in
group: Nightly
mode: production
source:
  warehouse: |
    SELECT rack, room, count(*) AS assets, sum(cost) AS cost
    FROM assets JOIN racks USING (rack) WHERE is_current GROUP BY ALL
load:
  pattern: swap
  target: rack_costs
