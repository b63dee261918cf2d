"""Whatever a program prints, its screen can be read, resized and shown to a late joiner."""

from hypothesis import given, settings
from hypothesis import strategies as st
from pyghostty import Terminal as Emulator

from jupyter_agents.agents.terminal import reading
from jupyter_agents.agents.terminal.screen import Screen

numbers = st.lists(
    st.sampled_from([0, 1, 2, 3, 5, 38, 47, 48, 69, 255, 1047, 1049, 2026, 65535, 10**12]),
    max_size=5,
).map(lambda found: ";".join(map(str, found)).encode())
control = st.tuples(
    st.sampled_from([b"\x1b[", b"\x1b[?", b"\x1b[>"]),
    numbers,
    st.sampled_from([bytes([final]) for final in b"@ABCDHJKLMPSTXbhlmnrstu"]),
).map(b"".join)
openings = [b"\x1b]9;", b"\x1b]777;notify;", b"\x1b]52;c;", b"\x1b]8;;", b"\x1bP", b"\x1b_G"]
others = [
    b"\x07",
    b"\x1b\\",
    b"\x1b",
    b"\x1bc",
    b"\x1b#8",
    b"\r\n",
    "漢👩‍🔬é́".encode(),
    b"x" * 70_000,
]
output = control | st.sampled_from(openings + others) | st.binary(max_size=8)
sizes = st.tuples(st.integers(2, 40), st.integers(1, 12))


@settings(deadline=None, max_examples=200, derandomize=True)
@given(st.lists(output | sizes, max_size=25))
def test_any_output_leaves_a_screen_that_works(steps):
    rung = []
    screen, before = Screen(20, 5, lambda _: None, rung.append), ""
    for number, step in enumerate(steps):
        screen.feed(step) if isinstance(step, bytes) else screen.resize(*step)
        if number % 6 == 5:
            text = screen.snapshot().text()
            assert len(reading.news(before, before := text)) <= reading.LONGEST_OUTPUT + 1

    with Emulator(*screen.size) as late:
        late.feed(screen.snapshot().drawing())
    assert len(screen.lines()) == screen.size[1]
    assert all(len(note) < 1000 for note in rung)
    screen.feed(b"\x18\x1b\\\x1bcok")
    assert screen.lines()[0] == "ok"
