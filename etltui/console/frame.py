"""The lines around every page, and the texts that `?` and `:` show."""

import inspect
from pathlib import Path

from etltui.console.actions import Offer, key_name
from etltui.console.widgets.canvas import Cell, Ink, Line, fit, inks, width_of, wrap

MOVING = "↑ ↓ or j k move; PgUp and PgDn turn pages; g and G go to the top and the end. The mouse works too."

TYPING = [Ink(" Type to filter  "), Ink("Enter", "title"), Ink(" keeps it  "), Ink("Esc", "title"), Ink(" clears it")]


def section_labels(titles: list[str], badges: dict[str, str]) -> list[str]:
    return [f" {n} {title} {badges.get(title, '')}".rstrip() + " " for n, title in enumerate(titles, 1)]


def header(root: Path, labels: list[str], current: int, state: Ink, width: int) -> Line:
    """The sections keep their place at the left; the workspace gets the room that they leave."""
    tabs = [Ink(label, "selected" if n == current else "") for n, label in enumerate(labels)]
    room = width - width_of(tabs) - 1
    home = f"~/{root.relative_to(Path.home())}" if Path.home() in root.parents else str(root)
    if state.text:
        return [*fit(tabs, width - len(state.text) - 1), state]
    choices = [[Ink("etltui ", "title"), Ink(place, "muted")] for place in (home, root.name)]
    right = next((line for line in map(inks, choices) if width_of(line) < room), [Ink(root.name, "muted")])
    return [*tabs, *fit(inks(right), room, right=True)]


def footer(offers: list[Offer], always: list[Offer], width: int) -> Line:
    """As many of the page's keys as fit, of those that can be used now; then those that are always there."""

    def keys(shown: list[Offer]) -> Line:
        return [ink for offer in shown for ink in (Ink(f" {key_name(offer.key)}", "title"), Ink(f" {offer.label} "))]

    offers = [offer for offer in offers if offer.action.footer and not offer.why_not]
    offers.sort(key=lambda offer: offer.action.footer)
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
    """The keys come after the first paragraph, so that a small terminal shows some of them at once."""
    first, *rest = [*(inspect.getdoc(about) or "").split("\n\n"), MOVING]

    def paragraph(text: str) -> list[Line]:
        return [[Ink(line)] for line in wrap(" ".join(text.split()), width)]

    lines = [*paragraph(first), []]
    widths = [max(len(key_name(o.key)) for o in offers) + 2, max(len(o.label) for o in offers) + 2]
    for offer in offers:
        start = [*fit([Ink(key_name(offer.key), "title")], widths[0]), *fit([Ink(offer.label, "bold")], widths[1])]
        for n, part in enumerate(wrap(offer.action.help, width - sum(widths))):
            lines.append([*([Ink(" " * sum(widths))] if n else start), Ink(part)])
    return lines + [line for text in rest for line in ([], *paragraph(text))]
