"""Conda and virtual environments, found from the kernelspecs."""

import json
import shutil
import sys
import venv

from jupyter_agents.testing import Say
from tests.support import notebooks
from tests.support.accounts import listings
from tests.support.isolation import shell
from tests.support.terminal import Terminal
from tests.support.waiting import until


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


def test_a_session_starts_in_the_environment_at_hand_and_can_change_it(
    server, model, folder, script, tmp_path
):
    study, own = tmp_path / "study", folder / ".venv"
    for each in (study, own):
        venv.create(each, symlinks=True)
    install_kernel(server, "study", study / "bin/python", env={"DATA_KEY": "private"})
    notebooks.write(folder / "a.ipynb", metadata={"kernelspec": {"name": "study"}})
    at_hand = {"cwd": folder.name, "notebook": f"{folder.name}/a.ipynb"}

    def python(chat):
        return shell(chat, "python -c 'import sys; print(sys.prefix)'; echo $DATA_KEY").split()

    def offers(chat):
        return [event["text"] for event in chat.events("notice") if event.get("offer")]

    def change(chat, name):
        return server.api.request("put", f"{chat.path}/environment", json={"environment": name})

    try:
        real = server.api.start("codex", **at_hand)
        real.run(script(Say("Hello.")))
        assert real.info()["runs_in"] == "kernel:study"
        assert f"that of the environment {study}." in json.dumps(model.requests[-1])
        chosen = server.api.start("fake", **at_hand, environment="project")
        assert python(chosen) == [sys.prefix]
        boxed = server.api.start("fake", **at_hand, environment="sandbox")
        assert python(boxed) == [str(study)]
        assert change(boxed, "project").status_code == 200
        assert python(boxed) == [sys.prefix] and boxed.info()["runs_in"] == "sandbox"

        untrusting = server.api.start("fake", cwd=folder.name)
        assert python(untrusting) == [sys.prefix] and ".venv" in offers(untrusting)[0]
        listed = server.api.get("environments", cwd=folder.name)["environments"]
        assert listed[-1]["name"] == f"prefix:{own}"

        chat = server.api.start("fake", **at_hand)
        assert python(chat) == [str(study), "private"]
        shutil.rmtree(study)
        chat.do("restart")
        assert "is gone" in chat.wait_for("failed")["error"] and "missing" in offers(chat)[0]
        assert chat.run("pass")["state"] == "failed" and len(offers(chat)) == 1
        assert [change(chat, name).status_code for name in ("sandbox", "prefix:/no")] == [400, 409]
        assert change(chat, f"prefix:{own}").status_code == 200
        assert python(chat) == python(server.api.start("fake", cwd=folder.name)) == [str(own)]
    finally:
        shutil.rmtree(server.home / "data/kernels/study")


def test_a_typed_command_is_found_as_a_shell_in_the_session_would_find_it(server, folder, tmp_path):
    venv.create(study := tmp_path / "study", symlinks=True)
    for program in (folder / "go.sh", study / "bin/only-here", study / "bin/codex"):
        program.write_text('#!/bin/sh\necho "$0"; echo END; exec cat\n')
        program.chmod(0o755)
    install_kernel(server, "study", study / "bin/python")
    notebooks.write(folder / "a.ipynb", metadata={"kernelspec": {"name": "study"}})
    at_hand = {"cwd": folder.name, "notebook": f"{folder.name}/a.ipynb"}

    def said(*command, **where):
        terminal = Terminal.start(server.api, command, **at_hand, **where)
        until(lambda: "END" in terminal.screen() or terminal.info()["error"])
        return terminal.info()["error"] or terminal.screen().replace("\n", "").removesuffix("END")

    try:
        for where in ({}, {"environment": "sandbox"}):
            assert said("./go.sh", **where) == f"{folder}/go.sh"
            assert said("only-here", **where) == f"{study}/bin/only-here"
        code = "import sys; print(sys.prefix); print('END'); input()"
        assert said("python", "-c", code) == str(study)
        assert said("./go.sh", private=True).endswith(f"/copy/root/{folder.name}/go.sh")
        assert "absent.sh` was not found" in said("./absent.sh")
        (folder / "go.sh").chmod(0o644)
        assert "chmod +x" in said("./go.sh")
        # Codex is given a credential, so no environment's program may stand in for it.
        assert "exited with code 2" in said("codex", "--no-such-option")
    finally:
        shutil.rmtree(server.home / "data/kernels/study")


def test_a_projects_environment_is_the_same_in_a_sandbox_through_a_link_to_the_project(
    server, folder, tmp_path
):
    venv.create(own := folder / ".venv", symlinks=True)
    (link := tmp_path / "link").symlink_to(folder)
    (base := tmp_path / "miniconda/bin").mkdir(parents=True)
    (base / "python").write_text("#!/bin/sh\n")
    (own / "pyvenv.cfg").write_text(f"home = {base}\n")
    (own / "bin/python").unlink()
    (own / "bin/python").symlink_to(base / "python")
    install_kernel(server, "study", link / ".venv/bin/python")
    notebooks.write(folder / "a.ipynb", metadata={"kernelspec": {"name": "study"}})
    try:
        at_hand = {"cwd": folder.name, "notebook": f"{folder.name}/a.ipynb"}
        chat = server.api.start("fake", environment="sandbox", **at_hand)
        assert "No such file" in shell(chat, f"touch $VIRTUAL_ENV/installed; ls {base}")
        assert (own / "installed").exists()
        assert f"Add {base.parent} to" in str(chat.events("notice"))
    finally:
        shutil.rmtree(server.home / "data/kernels/study")
