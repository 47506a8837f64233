description: Fails, since its supplier renamed a column
group: Business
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
