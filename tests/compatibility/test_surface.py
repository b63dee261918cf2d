"""A program written against a release keeps working, so the public surface only grows."""

from pathlib import Path

from tests.compatibility.surface import surface


def test_the_public_surface_is_the_recorded_one():
    recorded = set(Path(__file__).with_name("surface.txt").read_text().splitlines())

    present = set(surface())

    assert recorded - present == set(), "These are promised, and must stay."
    assert present - recorded == set(), "These will be promised: record them as surface.py says."
