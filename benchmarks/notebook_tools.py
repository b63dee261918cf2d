"""Times the notebook tools beside the plain libraries: `python -m benchmarks.notebook_tools`."""

import shutil
import statistics
import time

import nbformat
from jupyter_client.manager import run_kernel

from benchmarks.figures import report
from benchmarks.servers import scratch
from tests.support import notebooks
from tests.support.server import Server


def compare(name, ours, peer_name, peer, rounds, target=None):
    """The two take turns, so that the ratio survives a busy machine."""
    times = {ours: [], peer: []}
    for number in range(rounds + 1):
        for act, taken in times.items():
            began = time.perf_counter()
            act(number)
            taken.append(1000 * (time.perf_counter() - began))
    mine, theirs = (statistics.median(taken[1:]) for taken in times.values())
    report(name, mine, "ms", peer_name, theirs, target)


def measure_run(server, name, target=None):
    (folder := server.root / "runs").mkdir()
    small = notebooks.write(folder / "small.ipynb", "print(6 * 7)")
    tools = notebooks.Hands(server, folder)

    def run_and_save(_):
        notebook = nbformat.read(small, 4)
        client.execute_interactive(notebook.cells[0].source, output_hook=lambda message: None)
        nbformat.write(notebook, server.folder / "copy.ipynb")

    with run_kernel() as client:
        compare(
            name,
            lambda _: tools("run_cells", path=small.name),
            "jupyter_client and nbformat",
            run_and_save,
            30,
            target,
        )
    tools.end()


def measure_large(server):
    (folder := server.root / "work").mkdir()
    image = {"image/png": notebooks.PNG[:64] * 1600}
    plot = {"output_type": "display_data", "metadata": {}, "data": image}
    big = notebooks.write(folder / "big.ipynb", *map(str, range(200)), outputs=[plot])
    unread = [shutil.copy(big, folder / f"unread{number}.ipynb") for number in range(4)]
    copy = server.folder / "copy.ipynb"
    tools = notebooks.Hands(server, folder)

    print(
        f"Outline of {big.stat().st_size:,} bytes: {len(tools('read_notebook', path=big.name)):,}"
    )
    compare(
        "Outline 20 MB again",
        lambda _: tools("read_notebook", path=big.name),
        "nbformat.read",
        lambda _: nbformat.read(big, 4),
        5,
    )
    compare(
        "Edit a cell in 20 MB",
        lambda number: tools("edit_cell", path=big.name, cell=1, source=f"x = {number}"),
        "nbformat.read and write",
        lambda _: nbformat.write(nbformat.read(big, 4), copy),
        9,
        target=0.5,
    )
    compare(
        "The same in a notebook that no tool has read yet",
        lambda number: tools("edit_cell", path=unread[number].name, cell=1, source="x = 1"),
        "nbformat.read and write",
        lambda _: nbformat.write(nbformat.read(big, 4), copy),
        len(unread) - 1,
    )


if __name__ == "__main__":
    with scratch() as (folder, model):
        server = Server(folder / "usual", model)
        server.define_fake()
        bare = Server(folder / "bare", model, "--JupyterAgents.snapshot_memory=0")
        bare.define_fake(guard=False)
        with server:
            measure_run(server, "Run a cell and save it", target=2)
            with bare:
                measure_run(bare, "The same with no snapshot and no guard")
            measure_large(server)
