"""Properties of the line merge."""

from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agents.content import lines

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)
texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"\xe9"]), max_size=12).map(
    b"".join
)


@quick
@given(texts, texts)
def test_a_change_on_one_side_or_the_same_on_both_is_taken(base, other):
    assert lines.merge(base, base, other) == (other, [])
    assert lines.merge(base, other, base) == (other, [])
    assert lines.merge(base, other, other) == (other, [])


@quick
@given(texts, texts)
def test_taking_back_every_hunk_gives_the_text_before(before, after):
    ids = {hunk.id for hunk in lines.hunks(before, after)}
    assert lines.take_back(before, after, ids) == before


@quick
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), max_size=12))
def test_edits_of_different_lines_merge_or_clash_but_lose_nothing(choices):
    def edited(*sides):
        return b"".join(
            b"".join(b"%d by %d, %d\n" % (n, side, k) for k in range(count))
            if side in sides
            else b"%d\n" % n
            for n, (side, count) in enumerate(choices)
        )

    assert lines.merge(edited(), edited(1), edited(2)) == (edited(1, 2), [])


def test_lines_stay_apart_when_one_side_drops_the_last_newline():
    assert lines.merge(b"a\n", b"a\nb\n", b"a") == (b"a\nb\n", [])


def test_converted_line_endings_are_not_an_edit_of_every_line():
    assert lines.merge(b"a\r\nB\r\nc\r\n", b"a\nB\nC\n", b"a\r\nb\r\nc\r\n") == (b"a\nb\nC\n", [])


def test_a_long_repetitive_table_merges():
    rows = [b"%d,0\n" % (n % 7) for n in range(60_000)]

    def changed(*places):
        return b"".join(b"%d!\n" % n if n in places else row for n, row in enumerate(rows))

    merged = lines.merge(changed(), changed(5, 30_000, 59_000), changed(50, 59_990))
    assert merged == (changed(5, 50, 30_000, 59_000, 59_990), [])
