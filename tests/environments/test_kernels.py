"""Conda and virtual environments, found from the kernelspecs."""

import json
import shutil
import venv

from tests.support.accounts import listings
from tests.support.isolation import shell


def install_kernel(server, name, *argv, **more):
    (folder := server.home / "data/kernels" / name).mkdir(parents=True)
    spec = {"argv": list(map(str, argv)), "display_name": name.title(), "language": "python"}
    (folder / "kernel.json").write_text(json.dumps(spec | more))


def goose(server, **where):
    return listings(server.api, **where)["goose"]


def test_an_agent_runs_in_a_kernels_environment(server, tmp_path):
    virtual, conda = tmp_path / "é venv", tmp_path / "conda"
    venv.create(virtual, symlinks=True)
    (conda / "conda-meta").mkdir(parents=True)
    (conda / "conda-meta/state").write_text('{"env_vars": {"SET": "by conda"}}')
    (conda / "etc/conda/activate.d").mkdir(parents=True)
    (conda / "etc/conda/activate.d/gdal.sh").write_text("echo noise; export GDAL=$CONDA_PREFIX/g")
    install_kernel(server, "study", virtual / "bin/python", env={"DATA": "${HOME}/sets"})
    install_kernel(server, "maps", "conda", "run", "-p", conda, "python")
    try:
        listed = {each["name"]: each for each in server.api.get("environments")["environments"]}
        assert listed["kernel:study"]["title"] == "Study" and listed["kernel:maps"]["launchable"]

        (virtual / "bin/goose").symlink_to("python")
        assert goose(server)["install"] and goose(server, environment="kernel:maps")["install"]
        assert goose(server, environment="kernel:study")["launchable"]
        assert goose(server, environment="container")["launchable"]  # Its image may have it.
        unknown = server.api.request("get", "definitions", params={"environment": "kernel:x"})
        assert unknown.status_code == 400 and "`kernel:study`" in unknown.json()["message"]

        chat = server.api.start("fake", environment="kernel:study")
        said = shell(chat, "python -c 'import sys; print(sys.prefix)'; echo $DATA")
        assert said.splitlines() == [str(virtual), f"{server.home}/sets"]
        other = server.api.start("fake", environment="kernel:maps")
        assert shell(other, "echo $SET $GDAL ${PATH%%:*}") == f"by conda {conda}/g {conda}/bin"

        shutil.rmtree(virtual)
        assert "is gone" in listings(server.api, environment="kernel:study")["fake"]["reason"]
        chat.do("restart")
        assert "jupyter kernelspec remove study" in chat.wait_for("failed")["error"]
    finally:
        for name in ("study", "maps"):
            shutil.rmtree(server.home / "data/kernels" / name)
