"""The lines around every page, and the texts that `?` and `:` show."""

import inspect
from pathlib import Path

from etltui.console.actions import Offer, key_name
from etltui.console.widgets.canvas import Cell, Ink, Line, fit, inks, width_of, wrap

MOVING = "↑ ↓ or j k move; PgUp and PgDn turn pages; g and G go to the top and the end. The mouse works too."


def section_labels(titles: list[str], badges: dict[str, str]) -> list[str]:
    return [f" {n} {title} {badges.get(title, '')}".rstrip() + " " for n, title in enumerate(titles, 1)]


def header(root: Path, labels: list[str], current: int, state: Ink, width: int) -> Line:
    """The sections keep their place at the left; the workspace gets the room that they leave."""
    tabs = [Ink(label, "selected" if n == current else "") for n, label in enumerate(labels)]
    room = width - width_of(tabs) - 1
    home = f"~/{root.relative_to(Path.home())}" if Path.home() in root.parents else str(root)
    if state.text:
        right = [state]
    else:
        choices = [[Ink("etltui ", "title"), Ink(place, "muted")] for place in (home, root.name)]
        right = next((line for line in map(inks, choices) if width_of(line) < room), [Ink(root.name, "muted")])
    return [*tabs, *fit(inks(right), room, right=True)]


def footer(offers: list[Offer], always: list[Offer], width: int) -> Line:
    """As many of the page's keys as fit, and then those that are always there."""

    def keys(shown: list[Offer]) -> Line:
        return [
            ink
            for offer in shown
            for ink in (
                Ink(f" {key_name(offer.key)}", "muted" if offer.why_not else "title"),
                Ink(f" {offer.label} ", "muted" if offer.why_not else ""),
            )
        ]

    end = keys(always)
    while offers and width_of(keys(offers)) + width_of(end) > width:
        offers = offers[:-1]
    return [*fit(keys(offers), width - width_of(end)), *end]


def offer_cells(offer: Offer) -> list[Cell]:
    why_not = offer.why_not
    told = Ink(f"Not now: {why_not[0].lower()}{why_not[1:]}", "muted") if why_not else offer.action.help
    return [
        Ink(key_name(offer.key), "muted" if why_not else "title"),
        Ink(offer.label, "muted" if why_not else "bold"),
        told,
    ]


def help_lines(about: object, offers: list[Offer], width: int) -> list[Line]:
    paragraphs = [*(inspect.getdoc(about) or "").split("\n\n"), MOVING]
    lines = [[Ink(line)] for text in paragraphs for line in [*wrap(" ".join(text.split()), width), ""]]
    widths = [max(len(key_name(o.key)) for o in offers) + 2, max(len(o.label) for o in offers) + 2]
    for offer in offers:
        start = [*fit([Ink(key_name(offer.key), "title")], widths[0]), *fit([Ink(offer.label, "bold")], widths[1])]
        for n, part in enumerate(wrap(offer.action.help, width - sum(widths))):
            lines.append([*([Ink(" " * sum(widths))] if n else start), Ink(part)])
    return lines
