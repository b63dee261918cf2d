import re

from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agents.agents.patches import between

lines = st.lists(st.sampled_from(["a", "b", "c", "", "@@ -1 +1 @@"]), max_size=40)


def apply(old, diff):
    new, position = [], 0
    for line in diff.splitlines():
        if header := re.fullmatch(r"@@ -(\d+),(\d+) \+\d+,\d+ @@", line):
            start = int(header[1]) - (header[2] != "0")
            new, position = new + old[position:start], start
            continue
        if line[0] in " -":
            assert old[position] == line[1:]
            position += 1
        new += [line[1:]] * (line[0] != "-")
    return new + old[position:]


@settings(derandomize=True, deadline=None, database=None)
@given(lines, lines)
def test_a_patch_takes_one_text_to_the_other(old, new):
    before, after = ("".join(line + "\n" for line in side) for side in (old, new))

    assert apply(old, between("f", before, after).diff) == new


def test_two_edits_far_apart_in_a_long_repetitive_file_show_as_two_hunks():
    old = [f"{n % 7},0" for n in range(50_000)]
    new = ["first", *old[1:-1], "last"]

    diff = between("f", "\n".join(old), "\n".join(new)).diff

    assert apply(old, diff) == new
    assert len(diff.splitlines()) == 12
