"""Makes Jupyter's own saves whole or nothing.

Jupyter empties a file and then writes it, so a full disk or a kill can leave it empty.
"""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any

from . import disk


def take_over(manager: Any) -> None:
    """A site that has turned `use_atomic_writing` off keeps what it chose."""
    usual = manager.atomic_writing

    @contextlib.contextmanager
    def atomic_writing(os_path: str, text: bool = True, **options: Any) -> Iterator[Any]:
        if not (manager.use_atomic_writing and os.path.isfile(os_path)):
            with usual(os_path, text=text, **options) as file:
                yield file
            return
        written = io.BytesIO()
        encoding = options.get("encoding", "utf-8")
        with io.TextIOWrapper(written, encoding, newline="\n", write_through=True) as as_text:
            yield as_text if text else written
            with manager.perm_to_403(os_path):
                disk.overwrite(os_path, written.getvalue())

    manager.atomic_writing = atomic_writing
