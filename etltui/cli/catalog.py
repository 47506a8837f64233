"""Commands about entities and lookup entries."""

from typing import Annotated

import typer

from etltui.cli import output
from etltui.cli.shell import Group, Id, Shell
from etltui.model import requests as r
from etltui.model.catalog import DomainNode, EntityDetail, EntityStatus, Lookup
from etltui.model.errors import EtlError
from etltui.model.tables import Window
from etltui.model.task import EntityType
from etltui.model.text import moment

entity = Group("List, rename, place, merge and split entities.")
lookup = Group("List, add and delete lookup entries: the rules that match rows to entities.")

Ids = Annotated[list[int], typer.Argument(metavar="ID...", min=1, max=2**31 - 1)]
MoreIds = Annotated[list[int] | None, typer.Argument(metavar="[ID]...", min=1, max=2**31 - 1)]


def _lookups(found: list[Lookup]) -> None:
    rows = [
        (x.id, x.task, x.catalog or "private", x.field, x.value, x.entity_id, x.entity_name, "by hand" * x.by_hand)
        for x in found
    ]
    output.table(["ID", "TASK", "CATALOG", "FIELD", "VALUE", "ENTITY", "NAME", "ADDED"], rows, "No lookup entries")


@lookup.add("list")
def list_lookups(shell: Shell, task: Annotated[str | None, typer.Argument()] = None) -> None:
    """List the lookup entries, of all tasks or of one."""
    shell.answer(shell.call(r.ListLookups(task)).items, _lookups)


@lookup.add("add")
def add_lookup(shell: Shell, task: str, field: str, value: str, entity_id: Id) -> None:
    """Say which entity a task's value stands for. FIELD is name, or one of its strong fields."""
    shell.edit(r.AddLookup(task, field, value, entity_id))


@lookup.add("delete")
def delete_lookups(
    shell: Shell,
    ids: Ids,
    all_tasks: Annotated[bool, typer.Option("--all-tasks", help="Also every other entry of their entities.")] = False,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Dismiss the entities that no other task feeds.")] = False,
) -> None:
    """Delete lookup entries. No row is deleted."""
    shell.edit(r.DeleteLookups(ids, all_tasks, dismiss), confirm=True)


@entity.add("list")
def list_entities(
    shell: Shell,
    search: Annotated[str, typer.Argument(help="Words to find in names, strong values, tasks and domains.")] = "",
    kind: Annotated[EntityType | None, typer.Option("--type")] = None,
    task: Annotated[str | None, typer.Option(help="Only those that this task feeds.")] = None,
    status: Annotated[EntityStatus | None, typer.Option()] = None,
) -> None:
    """List entities by name."""
    shell.answer(
        shell.call(r.ListEntities(kind, task, status, window=Window(filter=search))).items,
        lambda found: output.table(
            ["ID", "NAME", "TYPE", "STATUS", "DOMAINS", "TASKS"],
            [(x.id, x.name, x.type, x.status, ", ".join(x.domains), ", ".join(x.tasks)) for x in found],
            "No entities. Tasks that have an 'entity' section create them",
        ),
    )


@entity.add("show")
def show_entity(shell: Shell, id: Id) -> None:
    """Show an entity with its sources, lookup entries and series."""

    def show(detail: EntityDetail) -> None:
        it = detail.entity
        status = f"{it.status}, discovered {moment(detail.discovered_at)}"
        output.facts({"Entity": f"{it.name} ({it.type} {it.id})", "Status": status, "Domains": ", ".join(it.domains)})
        output.say()
        sources = [(x.task, x.name, x.rows, x.details) for x in detail.sources]
        output.table(["TASK", "KNOWN AS", "ROWS", "DETAILS"], sources, "No task feeds it")
        output.say()
        _lookups(detail.lookups)
        if detail.series:
            output.say()
            series = [(x.label, x.samples, moment(x.first), moment(x.last)) for x in detail.series]
            output.table(["METRIC", "SAMPLES", "FIRST", "LAST"], series)

    shell.answer(shell.call(r.ShowEntity(id)), show)


@entity.add("tree")
def tree(shell: Shell) -> None:
    """Show the domain tree."""

    def show(found: list[DomainNode]) -> None:
        rows = [(x.id, "  " * x.depth + x.name, x.members) for x in found]
        output.table(["ID", "DOMAIN", "MEMBERS"], rows, "No domains. Make one with: etltui entity move ID --to NAME")

    shell.answer(shell.call(r.ListDomains()), show)


@entity.add("rename")
def rename(shell: Shell, id: Id, name: str) -> None:
    """Rename an entity. Loads go on finding it."""
    shell.edit(r.RenameEntity(id, name))


@entity.add("move")
def move(
    shell: Shell,
    ids: Ids,
    to: Annotated[str | None, typer.Option(metavar="DOMAIN", help="Its name or id. A new name makes a domain.")] = None,
    out: Annotated[bool, typer.Option("--out", help="Take them out of all domains.")] = False,
) -> None:
    """Move entities into a domain."""
    if out == (to is not None):
        raise EtlError("Give either --to DOMAIN or --out", usage=True)
    shell.edit(r.MoveEntities(ids, to))


@entity.add("dismiss")
def dismiss(shell: Shell, ids: Ids) -> None:
    """Dismiss entities. Their rows stay, and new rows bring them back."""
    shell.edit(r.DismissEntities(ids))


@entity.add("duplicates")
def duplicates(shell: Shell) -> None:
    """List groups of entities that are probably one thing, surest first."""
    shell.answer(
        shell.call(r.ListDuplicates()).items,
        lambda found: output.table(
            ["SURE", "ENTITIES", "WHY"],
            [
                (
                    x.sureness,
                    ", ".join(f"{name} ({id})" for name, id in zip(x.names, x.entities, strict=True)),
                    "; ".join(x.reasons),
                )
                for x in found
            ],
            "No likely duplicates",
        ),
    )


@entity.add("distinct")
def distinct(shell: Shell, ids: Ids) -> None:
    """Remember that entities are not the same, so that they are not suggested again."""
    shell.edit(r.MarkDistinct([ids]))


@entity.add("merge")
def merge(
    shell: Shell,
    ids: MoreIds = None,
    into: Annotated[int | None, typer.Option(metavar="ID", min=1, max=2**31 - 1, help="The survivor.")] = None,
    suggested: Annotated[bool, typer.Option("--suggested", help="Merge each sure group of duplicates.")] = False,
    min_confidence: Annotated[float, typer.Option(min=0, max=1, help="How sure, with --suggested.")] = 0.95,
) -> None:
    """Merge entities into one. No row is rewritten, and it can be undone."""
    if not (not ids and not into if suggested else ids and into):
        raise EtlError("Give either ID... --into ID, or --suggested", usage=True)
    group = list(dict.fromkeys([into or 0, *(ids or [])]))
    done = shell.edit(r.MergeSuggested(min_confidence) if suggested else r.Merge([group]), confirm=True)
    for offer in done.offers if not shell.json else []:
        if shell.yes or not shell.can_ask:
            output.say(f"To keep such duplicates from coming back: etltui task share {offer.task} --with {offer.other}")
        elif shell.agrees(
            f"Should {offer.task} share a catalog with {offer.other}, so that no more such duplicates arise?"
        ):
            shell.edit(r.ShareCatalog(offer.task, offer.other))


@entity.add("split")
def split(
    shell: Shell,
    id: Id,
    more: Annotated[list[int] | None, typer.Argument(hidden=True, metavar="")] = None,
    task: Annotated[str | None, typer.Option(help="Part all that this task feeds.")] = None,
    lookup: Annotated[list[int] | None, typer.Option(metavar="ID...", help="Part what these entries match.")] = None,
) -> None:
    """Part some of an entity's sources, with their rows, into an entity of their own."""
    # An option takes one value, so in `--lookup 1 2 3` the others come as arguments.
    shell.edit(r.Split(id, task, [*(lookup or []), *(more or [])]), confirm=True)
