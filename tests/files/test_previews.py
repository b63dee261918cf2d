"""Tables and texts as people save them."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agents.sessions.files import previews

PRICES = [["café", "prix"], ["crème; brûlée", "1,50"], ['le "grand"\nnoir', "2,00"]]
SEMICOLONS = 'café;prix\r\n"crème; brûlée";1,50\r\n"le ""grand""\r\nnoir";2,00\r\n\r\n'
COMMAS = 'café,prix\ncrème; brûlée,"1,50"\n"le ""grand""\nnoir", "2,00"'


@pytest.mark.parametrize(
    "saved",
    [
        COMMAS.encode(),
        COMMAS.replace("\n", "\r").encode(),
        SEMICOLONS.encode("utf-8-sig"),
        SEMICOLONS.encode("cp1252"),
        ("sep=;\r\n" + SEMICOLONS).encode(),
        'café\tprix\ncrème; brûlée\t1,50\n"le ""grand""\nnoir"\t2,00\n'.encode("utf-16"),
    ],
)
def test_one_table_saved_in_many_ways(saved):
    assert previews.table(io.BytesIO(saved), 3) == previews.Start(False, rows=PRICES)
    assert previews.table(io.BytesIO(saved), 2) == previews.Start(True, rows=PRICES[:2])


def test_one_column_of_decimal_commas_is_not_split():
    assert previews.table(io.BytesIO(b"prix\n1,5\n2,5\n"), 9).rows == [["prix"], ["1,5"], ["2,5"]]


def test_only_the_start_of_a_large_file_is_read():
    source = io.BytesIO(b'a,b\n1,"' + b"x" * (8 << 20))
    assert previews.table(source, 9) == previews.Start(True, rows=[["a", "b"]])
    assert source.tell() < 2 << 20


@settings(deadline=None, max_examples=60, derandomize=True)
@given(
    st.lists(st.sampled_from([b"sep=", b"\xff\xfe", *(bytes([c]) for c in b'",; \t\r\n\0a\xe9')]))
)
def test_any_bytes_give_a_preview(pieces):
    assert len(previews.table(io.BytesIO(b"".join(pieces)), 3).rows) <= 3
    assert previews.text(io.BytesIO(b"".join(pieces)), 3).text.count("\n") < 3
