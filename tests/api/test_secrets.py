"""Secrets stay out of all that is shown, and whole in all that is written back."""

import json

import nbformat

from jupyter_agents.testing import Run, Say
from tests.support.accounts import holders
from tests.support.secrets import AWS, made_up
from tests.support.server import KEY
from tests.support.waiting import until

IN_ADDRESS, IN_FILE, ELSEWHERE = "address-password", "plain words from a file", made_up(24)
VARIABLES = {
    "DB_PASS": "database-password",
    "GITHUB_PAT": "personal-access-token",
    "SECRET_KEY_BASE": made_up(64),
    "OPENAI_API_KEY_2": "the-second-key-of-ours",
    "AWS_SECRET_ACCESS_KEY": AWS,
    "PGPASSWORD": "m0le",
}


def text_of(chat, route, **query):
    return chat.client.request("get", f"{chat.path}/{route}", params=query).text


def test_what_an_agent_prints_and_repeats_is_masked_everywhere(server, folder, agent, script):
    env = {**VARIABLES, "DATABASE_URL": f"postgres://ada:{IN_ADDRESS}@db/lab", "STAGE": "m0le-hill"}
    (folder / ".env").write_text(f'\ufeffSMTP_PASSWORD="{IN_FILE}"\r\nPIN_PASS=4x7q\r\nSEED=42\r\n')
    (folder / "site.yaml").write_text(f"api_token: {ELSEWHERE}\n")
    secrets = [*VARIABLES.values(), IN_ADDRESS, IN_FILE, ELSEWHERE, "4x7q"]
    said = f"PGPASSWORD is m0le. Then {', '.join(secret for secret in secrets if len(secret) > 4)}."
    chat = server.api.start(server.define("lab", driver=agent, env=env), cwd=folder.name)

    pieces = [said[at : at + 7] for at in range(0, len(said), 7)]
    turn = chat.run(script(Run("(env; cat .env site.yaml) | tee printed.txt"), Say(pieces)))

    assert turn["reply"] == f"PGPASSWORD is [hidden]. Then {', '.join(['[hidden]'] * 8)}."
    output, path = chat.tools()[0]["output"], f"{folder.name}/printed.txt"
    for harmless in ("postgres://ada:[hidden]@db/lab", "STAGE=m0le-hill", "SEED=42"):
        assert harmless in output and harmless in text_of(chat, "hand-in")
    version = server.api.get("history/versions", path=path)["versions"][0]["id"]
    content = f"history/versions/{version}/content"
    for shown in (
        json.dumps(chat.events()),
        text_of(chat, "export"),
        text_of(chat, "export", format="json"),
        text_of(chat, "hand-in"),
        text_of(chat, "review/diff", path=path),
        text_of(chat, f"turns/{turn['id']}/diff", path=path),
        json.dumps(server.api.get("history/diff", after=version)),
        server.api.request("get", content, params={"masked": True}).text,
    ):
        assert "[hidden]" in shown
        assert [secret for secret in secrets if secret in shown.replace("m0le-hill", "")] == []
    assert [
        file for file in holders(server.home / "data", IN_FILE) if "sessions" in str(file)
    ] == []
    assert server.api.request("get", content).content == (folder / "printed.txt").read_bytes()


def test_a_masked_diff_is_reviewed_and_merged_without_losing_a_secret(server, folder):
    lines = [f"old = {KEY!r}", *"abcdefgh", "password = 'tiger'", ""]
    (file := folder / "db.py").write_text(original := "\n".join(lines))
    path, chat = f"{folder.name}/db.py", server.api.start("fake", cwd=folder.name)
    turn = chat.run("""sh("sed -i 's/old/new/; s/tiger/lion/' db.py")""")

    diff = server.api.get(f"{chat.path}/review/diff", path=path)
    assert diff["after_text"].split("\n")[::9] == [
        "new = '[hidden]'",
        "password = '[hidden, changed]'",
    ]
    card = server.api.get(f"{chat.path}/turns/{turn['id']}/diff", path=path)
    assert "-password = '[hidden]'\n+password = '[hidden, changed]'" in card["diff"]
    chat.do("review/undo", turns=[turn["id"]], parts={path: [diff["hunks"][1]["id"]]})
    assert file.read_text() == original.replace("old", "new")

    server.api.save(path, original.replace("old", "mine"))
    view = server.api.get(f"{chat.path}/review/conflict", path=path, turns=turn["id"])
    assert "[hidden" not in json.dumps(view)
    answer = {"path": path, "version": view["version"], "text": view["forced"]}
    chat.do("review/conflict", turns=[turn["id"]], **answer)
    assert file.read_text() == original


def test_a_notebooks_sources_outputs_and_metadata_are_masked(server, folder):
    token, v4 = f"ghp_{made_up(36)}", nbformat.v4
    outputs = [
        v4.new_output("stream", text=f"It is {KEY}\nDB_PASS=tiger\n"),
        v4.new_output("execute_result", {"application/json": {"password": "tiger", "n": "7"}}),
    ]
    cell = v4.new_code_cell(f"import hub\nhub.login({token!r})", outputs=outputs)
    notebook = v4.writes(v4.new_notebook(cells=[cell], metadata={"note": KEY}))
    chat = server.api.start("fake", cwd=folder.name)
    chat.run(f"open('a.ipynb', 'w').write({notebook!r})")

    shown = text_of(chat, "review/diff", path=f"{folder.name}/a.ipynb")

    assert json.loads(shown)["cells"][0]["after"]["source"] == "import hub\nhub.login('[hidden]')"
    assert [secret for secret in (token, KEY, "tiger") if secret in shown] == []
    assert '"n":"7"' in shown


def test_editing_a_queued_prompt_keeps_its_secret(server, folder):
    chat = server.api.start("fake", cwd=folder.name)
    chat.prompt("wait_for('go')")
    until(lambda: chat.info()["running"])
    queued = chat.prompt("open('first', 'w').write('DB_PASS=tiger')")
    shown = chat.info()["queue"][0]["text"]
    assert "tiger" not in shown

    server.api.call(
        "patch", f"{chat.path}/turns/{queued}", json={"text": shown.replace("first", "b")}
    )
    (folder / "go").touch()

    chat.finish(queued)
    assert (folder / "b").read_text() == "DB_PASS=tiger"


def test_a_changes_cause_is_masked_and_a_note_is_not_guessed_at(server, folder, no_guard):
    secret = "a-password-of-the-lab"
    chat = server.api.start("fake", cwd=folder.name)
    chat.run("pass")  # The mask is then fresh, and the next prompt must renew it all the same.
    (folder / ".env").write_text(f"DB_PASSWORD={secret}\n")
    call = f"update('tool_call', toolCallId='c', title='mysql -p{secret}', status='in_progress')"
    turn = chat.run(f"{call}; sh('echo 1 > dump.sql')")

    (action,) = chat.undo(turn)["actions"]
    assert "was running `mysql -p[hidden]`" in action["cause"]
    guarded = server.api.start(server.define_fake(), cwd=folder.name)
    guarded.run(f"sh('echo {secret} | wc -c > count')")
    (version,) = server.api.get("history/versions", path=f"{folder.name}/count")["versions"]
    assert version["command"] == "echo [hidden] | wc -c > count"

    note = server.api.post("memory/notes", text=f"Set secret='santa', not {secret}.")
    server.api.call("delete", f"memory/notes/{note['id']}")
    assert note["text"] == "Set secret='santa', not [hidden]."
