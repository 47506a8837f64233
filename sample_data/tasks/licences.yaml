description: Fails, since its supplier renamed a column
group: Suppliers and sales
mode: production
source:
  files: inbox/licences/*.csv
  columns:
    product: text
    seats: integer
load:
  pattern: current
  target: licences
  key: [product]
