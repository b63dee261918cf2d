"""Runs the benchmarks one after another, and prints one table.

    python -m benchmarks [NAME ...] [--publish]

With `--publish`, their rows in docs/performance.md and its plot are rewritten. Keep the machine
quiet meanwhile.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.figures import Figure

DOCS = Path(__file__).parents[1] / "docs"
STORED = DOCS / "performance.json"
BENCHMARKS = [
    "chat",
    "load",
    "history",
    "history_turns",
    "scale",
    "backup",
    "guard",
    "terminal",
    "live",
    "notebook_tools",
    "variables",
    "origins",
    "send",
    "environments",
    "copies",
    "tasks",
    "reports",
    "hub",
]
START, END = "<!-- figures -->\n", "<!-- end of figures -->"


def run(name: str) -> list[dict]:
    print(f"\n{name}", flush=True)
    with tempfile.NamedTemporaryFile("r") as file:
        env = {**os.environ, "BENCH_FIGURES": file.name}
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=env, check=True)
        return [json.loads(line) for line in file]


def table(found: dict[str, list[dict]]) -> str:
    rows = [["Work", "Ours", "Beside", "Ratio", "Target"], ["---"] * 5]
    for name, figures in found.items():
        rows += [[f"**{name}**", "", "", "", ""], *(Figure(**f).cells() for f in figures)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def plot(found: dict[str, list[dict]]) -> None:
    from matplotlib.figure import Figure as Picture

    figures = [Figure(**f) for some in found.values() for f in some]
    figures = [f for f in reversed(figures) if f.ratio and f.ratio <= 2 and f.ours]
    picture = Picture((10, 0.28 * len(figures) + 1), layout="constrained")
    axes, places = picture.add_subplot(xscale="log"), range(len(figures))
    axes.axvline(1, color="grey", linewidth=1)
    axes.plot([f.ours / f.peer for f in figures], places, "o", label="measured")
    axes.plot([f.ratio for f in figures], places, "|", color="black", label="target")
    axes.set_yticks(places, [f"{f.work} ({f.beside})".replace("`", "") for f in figures], size=8)
    axes.set_xlabel("Our cost as a share of the other's; less is better")
    axes.grid(axis="y", alpha=0.3)
    picture.legend(loc="outside upper right", ncols=2)
    picture.savefig(DOCS / "performance.png", dpi=110)


def publish(fresh: dict[str, list[dict]]) -> None:
    known = json.loads(STORED.read_text()) | fresh
    found = {name: known[name] for name in BENCHMARKS if name in known}
    STORED.write_text(json.dumps(found, indent=1) + "\n")
    before, rest = (DOCS / "performance.md").read_text().split(START)
    (DOCS / "performance.md").write_text(before + START + table(found) + rest[rest.index(END) :])
    plot(found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", help=f"{', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--publish", action="store_true")
    options, found = parser.parse_args(), {}
    for name in options.names or BENCHMARKS:
        found[name] = run(name)
        if options.publish:
            publish({name: found[name]})
    print(f"\n{table(found)}")
    sys.exit(not all(Figure(**f).met for figures in found.values() for f in figures))
