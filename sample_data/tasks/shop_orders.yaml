description: Orders per hour, as a business driver
group: Suppliers and sales
mode: production
source:
  files: inbox/shop/*.csv
entity:
  type: business_driver
  name: channel
load:
  pattern: metrics
  time: hour
  values: [orders]
