"""Jupyter's own saves, which go through the contents API."""

import os
import subprocess
import sys

import nbformat
import pytest
from jupyter_server.services.contents.filemanager import FileContentsManager
from tornado.web import HTTPError

from jupyter_agents.live.files import whole_saves
from tests.support.namespaces import apart

# There is room for Jupyter's copy of the old text, and not for the new text's second page.
NEARLY_FULL = """
import contextlib, os, sys
from jupyter_server.services.contents.filemanager import FileContentsManager
from jupyter_agents.live.files import whole_saves

os.chdir(sys.argv[1])
whole_saves.take_over(manager := FileContentsManager(root_dir=sys.argv[1]))
for name in ("alone", "linked"):
    with open(name, "w") as file:
        file.write("years")
os.link("linked", "twin")
with contextlib.suppress(OSError), open("junk", "wb", buffering=0) as file:
    while True:
        file.write(bytes(4096))
for name, room in (("linked", 0), ("alone", 4096)):
    os.truncate("junk", os.path.getsize("junk") - room)
    try:
        manager.save({"type": "file", "format": "text", "content": "x" * 4100}, name)
    except Exception as error:
        print("No space left" in str(error), open(name).read())
print(*sorted(os.listdir()))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets anyone mount a small disk.")
def test_a_save_on_a_full_disk_fails_and_leaves_the_file_as_it_was(tmp_path):
    command = apart([sys.executable, "-c", NEARLY_FULL, str(tmp_path)], disk=(tmp_path, "64k"))

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.stdout == "True years\nTrue years\nalone junk linked twin\n", done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a file is written in place.")
def test_a_save_beyond_the_limit_on_file_sizes_leaves_the_file_as_it_was(tmp_path):
    (file := tmp_path / "notes").write_text("years of work")
    save = (
        "import resource, sys; from jupyter_agents.live.files import disk;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4, 4)); disk.overwrite(sys.argv[1], b'x' * 8)"
    )

    done = subprocess.run([sys.executable, "-c", save, file], capture_output=True, text=True)

    assert "File too large" in done.stderr and file.read_text() == "years of work"


def test_a_save_keeps_links_and_modes_and_writes_what_jupyter_would(tmp_path):
    whole_saves.take_over(manager := FileContentsManager(root_dir=str(tmp_path)))
    for name in ("script", "linked", "locked", "book.ipynb"):
        (tmp_path / name).write_text("a longer text than the new one")
    (tmp_path / "script").chmod(0o750)
    (tmp_path / "locked").chmod(0o444)
    (tmp_path / "link").symlink_to("script")
    os.link(tmp_path / "linked", tmp_path / "twin")
    text = {"type": "file", "format": "text", "content": "é\r\n"}
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("é\n")])

    for name in ("link", "linked"):
        manager.save(text, name)
    for name in ("book.ipynb", "new.ipynb"):
        manager.save({"type": "notebook", "content": book}, name)

    assert {(tmp_path / name).read_bytes() for name in ("script", "twin")} == {"é\r\n".encode()}
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "script").stat().st_mode & 0o777 == 0o750
    assert (tmp_path / "book.ipynb").read_bytes() == (tmp_path / "new.ipynb").read_bytes()
    if os.geteuid():
        with pytest.raises(HTTPError, match="403"):
            manager.save(text, "locked")
