description: Waits for files that have not come
group: Suppliers and sales
mode: production
source:
  files: inbox/backups/*.csv
  columns: {job: text, finished: timestamp, gigabytes: double}
load:
  pattern: fact
  target: backup_jobs
