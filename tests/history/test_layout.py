"""History's queries all live in its store, where their plans can be kept in view."""

import re
from pathlib import Path

from jupyter_agents import history


def test_only_the_store_has_sql_or_reaches_the_database():
    top, sql = Path(history.__file__).parent, re.compile(r"\b(SELECT|INSERT|UPDATE|WHERE|_db)\b")

    folders = {file.parent for file in top.rglob("*.py") if sql.search(file.read_text("utf-8"))}

    assert folders == {top / "store"}
