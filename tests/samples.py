"""Task files and rows that tests of the engine, the command line and the console share."""

METRICS = """
    source: {{files: {name}/*.csv}}
    entity: {{name: host}}
    load: {{pattern: metrics, time: ts}}
"""

# A query that works until it is interrupted.
ENDLESS = """
    source: {warehouse: "SELECT sum(hash(range)) % 7 AS n FROM range(1000000000000)"}
    load: {pattern: swap, target: endless}
"""


def metrics_task(site, name, hosts, metric="cpu", mode="production", hours=24):
    site.task(name, METRICS.format(name=name), mode)
    rows = [
        f"2026-01-01 {hour:02}:00:00,{host},{metric},{hour + n}"
        for n, host in enumerate(hosts)
        for hour in range(hours)
    ]
    site.write(f"{name}/1.csv", "\n".join(["ts,host,metric,value", *rows, ""]))
