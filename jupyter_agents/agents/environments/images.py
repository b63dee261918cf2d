"""A container's image: pulled or built on first use, and reused until its inputs change."""

import asyncio
import glob
import json
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from blake3 import blake3

from ...core import paths
from ..launch import Launch
from . import layout
from .engine import Engine
from .probing import Unusable
from .settings import SessionSetup

DEFAULT_RECIPE = Path(__file__).with_name("recipe") / "Containerfile"
_REPOSITORY = "localhost/jupyter-agents"
_MAX_RECIPE = 1 << 20
_HASHED = 16 << 20  # A larger input is known by its size and time.

_making: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


async def ensure(engine: Engine, launch: Launch, setup: SessionSetup) -> str:
    """The name of an image that the engine has."""
    log, image, recipe = launch.progress.log, launch.definition.container.image, None
    if image is None:
        recipe = await asyncio.to_thread(_recipe, launch)
        image = f"{_REPOSITORY}:{await asyncio.to_thread(fingerprint, recipe, setup)}"
    async with _making[image]:  # Sessions that start together share one build.
        present, _ = await engine.run("image", "inspect", "--format={{.Id}}", image)
        if present and not (setup.rebuild and (recipe or not image.startswith("localhost/"))):
            log(f"Using {image}, which is already here.\n")
        elif recipe:
            log(f"Building {image} from {recipe}.\n")
            afresh = ["--no-cache"] if setup.rebuild else []
            arguments = ["--force-rm", f"--tag={image}", f"--file={recipe}", str(recipe.parent)]
            built, said = await engine.run("build", *afresh, *arguments, log=log)
            if not built:
                raise Unusable(
                    f"The image could not be built from {recipe}:\n{_last_lines(said)}\n",
                    "Correct that file or check the network, then start the session again.",
                )
        else:
            log(f"Pulling {image}.\n")
            pulled, said = await engine.run("pull", image, log=log)
            if not pulled and not present:
                raise Unusable(
                    f"{image} is not here, and could not be pulled:\n{_last_lines(said)}\n",
                    "Check the image's name, the network, and your sign-in to its registry.",
                )
            if not pulled:
                log("It could not be pulled again, so the one that is here is used.\n")
    return image


def _last_lines(said: str) -> str:
    return "\n".join(said.splitlines()[-6:])


def _recipe(launch: Launch) -> Path:
    if named := launch.definition.container.containerfile:
        if not (file := launch.root / paths.clean(named)).is_file():
            raise Unusable(
                f"The project has no file {named}.", "Correct `containerfile` in the definition."
            )
        return file
    nearest = (folder / "Containerfile" for folder in (launch.cwd, *launch.cwd.parents))
    inside = (file for file in nearest if file.is_relative_to(launch.root) and file.is_file())
    return next(inside, DEFAULT_RECIPE)


def fingerprint(recipe: Path, setup: SessionSetup) -> str:
    """A hash of the recipe and of every file that it copies in."""
    if recipe.stat().st_size > _MAX_RECIPE:
        raise Unusable(f"{recipe} is over 1 MiB.", "Move what is long into files that it copies.")
    text = recipe.read_bytes().decode("utf-8-sig", "replace").replace("\r\n", "\n")
    digest, context = blake3(text.encode()), layout.real(recipe.parent)
    secret = layout.secret_paths(setup.site, context)
    for file in sorted(set(_inputs(context, text))):
        place = layout.real(file)
        if not secret.isdisjoint([place, *place.parents]):
            raise Unusable(
                f"{recipe} would copy {file}, which is hidden from agents, into the image.",
                "Copy less, or list it in `.dockerignore`.",
            )
        status = file.lstat()
        digest.update(os.fsencode(f"\0{file.relative_to(context)}\0{status.st_mode}\0"))
        if stat.S_ISLNK(status.st_mode):
            digest.update(os.fsencode(os.readlink(file)))
        elif (
            stat.S_ISREG(status.st_mode) and status.st_size <= _HASHED and os.access(file, os.R_OK)
        ):
            digest.update(file.read_bytes())
        else:
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()[:20]


def _inputs(context: Path, recipe: str) -> Iterator[Path]:
    from pathspec import PathSpec

    rules = [context / name for name in (".containerignore", ".dockerignore")]
    lines = next(
        (f.read_text("utf-8-sig", "replace") for f in rules if f.is_file()), ""
    ).splitlines()
    # Unlike git's, these patterns all start at the top.
    anchored = [re.sub(r"^(!?)(\.?/)?", r"\1/", line.strip()) for line in lines if line.strip()]
    ignored = PathSpec.from_lines("gitignore", [line for line in anchored if line[1:2] != "#"])
    for source in _sources(recipe):
        pattern = "." if "$" in source else os.path.normpath("/" + source).lstrip("/") or "."
        for name in glob.glob(pattern, root_dir=context, include_hidden=True):
            for file in _files(context / name):
                if not ignored.match_file(file.relative_to(context)):
                    yield file


def _files(top: Path) -> Iterator[Path]:
    if not top.is_dir():
        yield top
    for folder, _, names in os.walk(top):
        yield from (Path(folder, name) for name in names)


def _sources(recipe: str) -> Iterator[str]:
    uncommented = re.sub(r"(?m)^[ \t]*#.*\n?", "", recipe)
    for line in re.sub(r"\\[ \t]*\n", " ", uncommented).splitlines():
        instruction, *words = line.split() or [""]
        options = [word for word in words if word.startswith("--")]
        if instruction.upper() in ("COPY", "ADD"):
            if not any(option.startswith("--from=") for option in options):
                rest = [word for word in words if word not in options]
                try:
                    yield from [str(word) for word in json.loads(" ".join(rest))][:-1]
                except (ValueError, TypeError):
                    yield from (word.strip("\"'") for word in rest[:-1])
        elif instruction.upper() == "RUN":
            for option in (o.removeprefix("--mount=") for o in options if o.startswith("--mount=")):
                mount = dict(pair.partition("=")[::2] for pair in option.split(","))
                if mount.get("type", "bind") == "bind" and "from" not in mount:
                    yield mount.get("source") or mount.get("src") or "."
