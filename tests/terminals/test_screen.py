"""A still of a screen, drawn in a fresh terminal, must show the same and go on the same."""

from hypothesis import given, settings
from hypothesis import strategies as st
from pyghostty import Terminal as Emulator

from jupyter_agents.agents.terminal import reading
from jupyter_agents.agents.terminal.screen import Screen

PIECES = [
    *(b"word ", b"a line that is wider than the screen", "漢字".encode(), b"\r\n", b"\r\n\r\n\r\n"),
    *(b"\x1b[1;38;2;1;2;3m", b"\x1b[0m", b"\x1b[?2004h", b"\x1b[?1002h\x1b[?1006h", b"\x1b[?25l"),
]
FULL_SCREEN = [b"\x1b[2;4r", b"\x1b[3;3H", b"\x1b[2J", b"\x1b[K", b"menu", b"\r\n", b"\x1b[7m"]


def looks(terminal):
    modes = [terminal.mode(number) for number in (25, 1002, 1006, 1049, 2004)]
    rows = [row.rstrip() for row in terminal.text().rstrip().split("\n")]
    return rows, terminal.contents().split(), terminal.cursor, modes


@settings(deadline=None, max_examples=150, derandomize=True)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25),
    st.lists(st.sampled_from(FULL_SCREEN), max_size=8),
    st.floats(0, 1),
)
def test_a_late_joiner_ends_up_with_the_same(plain, full_screen, moment):
    output = b"".join([*plain, b"\x1b[?1049h" if full_screen else b"", *full_screen])
    cut = round(len(output) * moment)
    screen, early, late = Screen(20, 5, print, print), Emulator(20, 5), Emulator(20, 5)
    screen.feed(output[:cut])

    early.feed(output)
    late.feed(screen.snapshot().drawing() + output[cut:])

    assert looks(late) == looks(early)
    if full_screen:
        for terminal in (early, late):
            terminal.feed(b"\x1b[r\x1b[?1049l")
        assert looks(late) == looks(early)


def test_gaps_and_empty_rows_keep_their_own_colours():
    screen, late = Screen(20, 3, print, print), Emulator(20, 3)
    screen.feed(b"\x1b[41mab\x1b[0m\x1b[3Ccd\r\n\r\n\x1b[48;2;1;2;3m\x1b[K\x1b[0m")
    drawing = screen.snapshot().drawing()
    late.feed(drawing)
    assert [late.style(x, 0)["bg"] for x in (1, 2, 4)] == [("palette", 1), None, None]
    assert b"\x1b[3;1H\x1b[48;2;1;2;3m\x1b[20X" in drawing


def test_only_a_submitting_enter_starts_a_turn():
    paste = b"\x1b[200~one\rtwo\x1b[201~"
    assert reading.find_enter(paste + b"\x1b\r", editor=True) is None
    assert reading.find_enter(paste + b"\r", editor=True) == len(paste)
    assert reading.find_enter(paste, editor=False) == 9
