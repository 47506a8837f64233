"""The decisions behind a new task: what was proposed for each, and what the user said instead."""

from collections.abc import Collection, Iterable, Mapping

from etltui.model.errors import suggest
from etltui.model.wizard import NONE, Choice, Decision, joined, split
from etltui.sources.chunk import fold

# These are listed first and in this order; then the others as they came up, and the types last.
_FIRST = ("name", "table", "files", "pattern", "key", "entity")


class Unanswered(Exception):
    """Nothing more can be proposed until a question is answered."""


class Interview:
    def __init__(self, answers: Mapping[str, str]) -> None:
        self._answers = {fold(key): answer.strip() for key, answer in answers.items()}
        self._decisions: dict[str, Decision] = {}
        self.notes: list[str] = []

    @property
    def decisions(self) -> list[Decision]:
        def place(decision: Decision) -> int:
            if decision.key in _FIRST:
                return _FIRST.index(decision.key)
            return len(_FIRST) + decision.key.startswith("type.")

        return sorted(self._decisions.values(), key=place)

    @property
    def settled(self) -> bool:
        return all(decision.value is not None for decision in self._decisions.values())

    @property
    def unused(self) -> list[str]:
        return sorted(self._answers.keys() - set(map(fold, self._decisions)))

    def said(self, key: str) -> str | None:
        return self._answers.get(fold(key))

    def why(self, key: str) -> str:
        """The reason for a proposal; nothing if the user decided."""
        return self._decisions[key].why if key in self._decisions and self.said(key) is None else ""

    def decide(
        self, key: str, proposed: str | None, why: str, choices: Iterable[Choice | str] = (), *, free: bool = False
    ) -> str | None:
        """The user's answer, else the proposal. None is an open question, which is then `why`."""
        offered = [Choice(choice) if isinstance(choice, str) else choice for choice in choices]
        value, said = proposed, self.said(key)
        if said is not None and said != proposed:
            known = {fold(choice.value): choice.value for choice in offered}
            value, why = said if free else known.get(fold(said or NONE)), "as you chose"
            if value is None:
                why = f"'{said}' is not one of the choices. {suggest(said, known.values())}"
        elif said is not None and proposed is None:
            why = "as you chose"
        label = f"Type of {key[5:]}" if key.startswith("type.") else key.replace("_", " ").capitalize()
        self._decisions[key] = Decision(key, label, value, why, offered, free)
        return value

    def refuse(self, key: str, why: str) -> None:
        """Asks again."""
        old = self._decisions[key]
        self._decisions[key] = Decision(key, old.label, None, why, old.choices, old.free)

    def withdraw(self, key: str) -> None:
        """It turned out to make no difference."""
        del self._decisions[key]

    def column(self, key: str, proposed: str | None, why: str, among: Iterable[Choice | str]) -> str | None:
        """One of `among`; None for none, or while the question is open."""
        chosen = self.decide(key, proposed, why, among)
        return None if chosen == NONE else chosen

    def columns(
        self, key: str, proposed: list[str] | None, why: str, choices: Iterable[Choice | str], names: Collection[str]
    ) -> list[str]:
        """Any of `names`; empty for none, or while the question is open."""
        answer = self.decide(key, None if proposed is None else joined(proposed), why, choices, free=True) or NONE
        known = {fold(name): name for name in names}
        items = [answer] if fold(answer) in known and answer != NONE else split(answer)
        for item in items:
            if fold(item) not in known:
                self.refuse(key, f"There is no column '{item}'. {suggest(item, names)}")
                return []
        return list(dict.fromkeys(known[fold(item)] for item in items))
