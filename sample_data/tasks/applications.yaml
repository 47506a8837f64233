description: The domain tree
group: Site inventory
mode: production
source:
  files: inbox/apps/*.csv
entity:
  type: domain
  name: domain
load:
  pattern: hierarchy
  parent: {column: parent}
  deletes: missing
