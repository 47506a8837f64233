"""Random loads, edits and undos never lose or double a row, nor leave anything pointing at a dead entity."""

import itertools
from random import Random

from etltui.model import requests as r
from etltui.model.errors import EtlError

TASKS = "abc"
STEPS = 45
REFUSALS = "stands in the way|nothing would be left|does not feed|cycle|Undo the newest first"


class Admin:
    """Knows which samples should be stored. Each has a time of its own, so none hides another."""

    def __init__(self, estate, seed):
        self.estate, self.rng = estate, Random(seed)
        self.values = itertools.count(1)
        self.identities = {}
        self.pending = {task: [] for task in TASKS}
        self.stored = {}

    def load(self):
        task, rng, samples = self.rng.choice(TASKS), self.rng, []
        for value in itertools.islice(self.values, 3):
            who = f"{rng.choice('wxyz')},{rng.choice(['', '', 'S1', 'S2'])},{rng.choice(['', '', '', 'M1'])}"
            self.identities[value] = (task, who)
            samples.append(f"{who}={value}")
            self.pending[task].append(value)
        run = self.estate.load(task, *samples)
        self.stored[run.run], self.pending[task] = (task, self.pending[task]), []

    def undo_run(self):
        if self.stored:
            run = self.rng.choice(list(self.stored)[-3:])
            self.estate.call(r.UndoRun(run))
            task, values = self.stored.pop(run)
            self.pending[task] += values

    def undo_change(self):
        if changes := [x for x in self.estate.call(r.ListChanges()).items if x.undoable and not x.undone_by]:
            self.estate.undo(self.rng.choice(changes[:5]).change)

    def edit(self):
        rng, call = self.rng, self.estate.call
        entities = [x.id for x in call(r.ListEntities("system")).items]
        entries = call(r.ListLookups()).items
        if len(entities) < 2 or not entries:
            return
        entry = rng.choice(entries)
        edits = [r.Merge([rng.sample(entities, 2)])] * 3 + [
            r.Split(entry.entity_id, entry.task),
            r.Split(entry.entity_id, lookups=[entry.id]),
            r.AddLookup(rng.choice(TASKS), entry.field, entry.value, rng.choice(entities)),
            r.DeleteLookups([entry.id], rng.random() < 0.3, rng.random() < 0.3),
            r.MoveEntities([entry.entity_id], rng.choice(["NY", "LDN"])),
        ]
        before = self.estate.samples()
        change = call(rng.choice(edits)).change
        if rng.random() < 0.2:
            self.estate.undo(change)
            assert self.estate.samples() == before

    def check(self):
        samples = self.estate.samples()
        assert sorted(itertools.chain(*samples.values())) == sorted(
            value for _, values in self.stored.values() for value in values
        )
        homes = {(self.identities[value], entity) for entity, values in samples.items() for value in values}
        assert len(homes) == len(dict(homes)), "the rows of one source identity are in two entities"
        self.estate.check_whole()


def test_no_row_is_lost_or_doubled(estate):
    for task, catalog in zip(TASKS, ["dc", "dc", None], strict=True):
        estate.task(task, catalog)
    admin = Admin(estate, seed=1)
    moves = [admin.load, admin.edit, admin.undo_change, admin.undo_run]
    for move in [admin.load] * 2 + admin.rng.choices(moves, [3, 5, 3, 1], k=STEPS):
        try:
            move()
        except EtlError as error:
            assert any(words in str(error) for words in REFUSALS.split("|")), error
        admin.check()
