"""`etltui sql`."""

import csv
import sys

import click

from etltui.cli import output
from etltui.cli.shell import Group, Shell
from etltui.model.requests import Query
from etltui.model.text import for_spreadsheet

commands = Group()


@commands.command("sql")
@click.argument("query")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def sql(shell: Shell, query: str, as_csv: bool) -> None:
    """Run one read-only query of the warehouse's views."""
    answer = shell.call(Query(query))
    if shell.json:
        output.json([dict(zip(answer.columns, row, strict=True)) for row in answer.rows])
    elif as_csv:
        output.exact()
        numeric = answer.numeric()
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(for_spreadsheet, answer.columns))
        for row in answer.texts():
            writer.writerow(
                cell if number or cell is None else for_spreadsheet(cell)
                for cell, number in zip(row, numeric, strict=True)
            )
    else:
        output.table(answer.columns, answer.texts(), right=answer.numeric())
