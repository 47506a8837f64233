"""current: keeps the latest row of each key. A known key is updated, and a new one inserted."""

from etltui.loads import verdicts
from etltui.loads.pattern import Batch, Pattern
from etltui.model.runs import Rows


class Current(Pattern):
    def plan(self, batch: Batch) -> Rows:
        verdicts.begin(batch, {})
        verdicts.compare_by_key(batch, self.key, self.load.order_by)
        if self.complete and (gone := verdicts.absent(batch, self.key)):
            deleted = batch.db.run(f"INSERT INTO _verdict SELECT NULL, _old, 'deleted' {gone}")
            verdicts.guard_shrinking(batch, deleted, batch.db.value("SELECT count(*) FROM _stored"))
        return verdicts.tally(batch)
