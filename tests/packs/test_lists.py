"""Whatever a store gains stays out of packs until someone has decided that it may go in."""

from contextlib import closing

import pytest

from jupyter_agents.core.database import connect
from jupyter_agents.history.store import packed as history
from jupyter_agents.history.store.database import MIGRATIONS
from jupyter_agents.packs import records
from jupyter_agents.sessions.store import packed as sessions
from jupyter_agents.sessions.store import schema


@pytest.mark.parametrize(
    "lists, migrations", [(history, MIGRATIONS), (sessions, schema.MIGRATIONS)]
)
def test_each_table_and_column_is_either_packed_or_left_out(tmp_path, lists, migrations):
    with closing(connect(tmp_path / "store.db", migrations)) as db:
        listed = db.execute("PRAGMA main.table_list").fetchall()
        tables = {name for _, name, type, *_ in listed if type != "shadow"} - {"sqlite_schema"}
        named = [*(table.name for table in lists.TABLES), *lists.LEFT_OUT]

        assert sorted(named) == sorted(tables), f"Say in {lists.__name__} what a pack does with it."
        for table in lists.TABLES:
            columns = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table.name})")]
            assert sorted([*table.columns, *table.left_out]) == sorted(columns), table.name
            assert "session" not in columns or ":sessions" in f"{table.where}{table.sent_as}"


@pytest.mark.parametrize("shape", records.KEPT)
def test_each_field_of_a_session_is_either_kept_or_reset(shape):
    named = f"{records.KEPT[shape]} {records.RESET[shape]}".split()

    assert sorted(named) == sorted(shape.__struct_fields__), "Say which in packs/records.py."
