"""A task proposed from a table finds its key and lastcounter, and keeps a typed password out of sight."""

from urllib.parse import quote

import dotenv
import pytest

from etltui.client.origin import resolve
from etltui.engine.proposing import passwords
from etltui.model import requests as r
from etltui.model.errors import EtlError
from etltui.model.wizard import CreateTask, ProposeTask
from tests.servers import PASSWORD
from tests.test_new_task import decided


def test_a_table_with_history_finds_its_primary_key_and_lastcounter(site, database):
    database.do(
        f"CREATE TABLE racks (n INTEGER, site VARCHAR(9), zip VARCHAR(9), updated_at {database.timestamp},"
        " cost DECIMAL(8,2), PRIMARY KEY (site, n))",
        "CREATE TABLE other (n INTEGER)",
        "INSERT INTO racks VALUES (1, 'ny', '10001', '2026-01-01 10:00:00', 1.5), (1, 'NA', '9', '2026-01-01', 2)",
    )
    (question,) = site.call(ProposeTask(database.url)).questions
    assert (question.key, [choice.value for choice in question.choices]) == ("table", ["other", "racks"])
    assert "Did you mean 'racks'?" in site.call(ProposeTask(database.url, {"table": "rack"})).questions[0].why
    answers = {"table": "racks", "pattern": "scd2"}
    found = decided(site.call(ProposeTask(database.url, answers)))
    assert [found[key] for key in ("name", "key", "lastcounter", "type.zip")] == [
        "racks",
        "site, n",
        "updated_at",
        "text",
    ]
    assert "lastcounter" not in site.call(ProposeTask(database.url, answers | {"deletes": "missing"})).text
    site.call(CreateTask(database.url, answers))
    site.call(r.SetMode("racks", "production"))
    assert site.run("racks").rows.inserted == 2
    database.do("UPDATE racks SET cost = 3, updated_at = '2026-01-02 10:00:00' WHERE site = 'ny'")
    assert site.run("racks").rows.updated == 1
    assert site.value("SELECT count(*) FROM racks") == 3


def test_a_sqlite_file_is_known_by_its_content_and_an_id_counts_only_for_facts(site, sqlite):
    sqlite.do("CREATE TABLE log (id INTEGER PRIMARY KEY, what TEXT)", "INSERT INTO log VALUES (1, 'a')")
    origin, _ = resolve(str(site.root / "source.db"), site.workspace)
    draft = site.call(ProposeTask(origin))
    assert "url: 'sqlite:///source.db'" in draft.text
    assert (decided(draft)["pattern"], decided(draft)["lastcounter"]) == ("current", "none")
    assert decided(site.call(ProposeTask(origin, {"pattern": "fact"})))["lastcounter"] == "id"


def test_a_typed_password_goes_to_the_env_file_and_nowhere_else(site, postgres):
    postgres.do("CREATE TABLE a (id INTEGER PRIMARY KEY)", "INSERT INTO a VALUES (1)")
    env = site.write(".env", "# mine\nMY_CMDB_PASSWORD=other")
    url = postgres.url.replace("${DB_PASSWORD}", quote(PASSWORD, safe=""))
    with pytest.raises(EtlError, match="refused the login") as refusal:
        site.call(ProposeTask(postgres.url.replace("${DB_PASSWORD}", "not-the-one")))
    assert "not-the-one" not in str(refusal.value)
    draft = site.call(ProposeTask(url, {"name": "my-cmdb"}))
    assert env.read_text() == "# mine\nMY_CMDB_PASSWORD=other"
    effect = site.call(CreateTask(url, {"name": "my-cmdb"}))
    assert "${MY_CMDB_PASSWORD_2}" in draft.text
    assert env.read_text().startswith("# mine\nMY_CMDB_PASSWORD=other\n")
    assert env.stat().st_mode & 0o777 == 0o600
    assert site.run("my-cmdb").rows.inserted == 1
    site.stop()
    kept = [path.read_bytes() for path in site.root.rglob("*") if path.is_file() and path != env]
    for secret in (PASSWORD, quote(PASSWORD, safe="")):
        assert not any(secret.encode() in content for content in [*kept, str((draft, effect)).encode()])


def test_a_password_whose_end_is_unclear_is_refused_unseen(site):
    with pytest.raises(EtlError, match="%40") as refusal:
        passwords.lift(site.workspace, "t", "postgresql://u:se@cr/et@127.0.0.1/db")
    assert "cr/et" not in str(refusal.value)


def test_any_password_is_read_back_as_it_was_typed(site):
    wanted = {f"P{n}": text for n, text in enumerate(["a'b", 'c"d', "e\\", "${HOME}", " # f", "g\\'", "ü\\n", "x"])}
    for name, text in wanted.items():
        passwords.save(site.workspace, {name: text})
    assert dotenv.dotenv_values(site.root / ".env", interpolate=False) == wanted
