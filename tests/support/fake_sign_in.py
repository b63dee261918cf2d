"""Plays the sign-ins of Codex and Claude Code, and is the real program for all else.

Usage: fake_sign_in.py FOLDER REAL_PROGRAM ARGUMENTS…

The test plays the person at the provider's page, by writing `FOLDER/verdict`: the credential to be
given, or `deny`. Each message to or from Codex is added to `FOLDER/messages`.
"""

import json
import os
import sys
import time
from pathlib import Path

CODE = "WXYZ-12345"
PASTED = "pasted-code-from-the-page"
LINK = "https://sign-in.invalid/authorize?state=" + "abcdefghij" * 25


def codex(folder, home):
    def record(message):
        with (folder / "messages").open("a") as file:
            print(json.dumps(message), file=file)
        return message

    def send(**message):
        print(json.dumps(record(message)), flush=True)

    for line in sys.stdin:
        asked = record(json.loads(line))
        if asked["method"] == "initialize":
            send(id=asked["id"], result={})
        elif asked["method"] == "account/read":
            account = {"type": "chatgpt", "email": "ada@example.org", "planType": "plus"}
            send(id=asked["id"], result={"account": account, "requiresOpenaiAuth": True})
        elif asked["method"] == "account/login/start":
            way, page = asked["params"]["type"], {"verificationUrl": LINK, "userCode": CODE}
            page = {"authUrl": LINK} if way == "chatgpt" else page
            send(id=asked["id"], result={"type": way, "loginId": "1", **page})
            while not (verdict := folder / "verdict").exists() or not verdict.read_text():
                time.sleep(0.02)
            given = verdict.read_text()
            verdict.unlink()
            error = "The request was denied" if given == "deny" else None
            if not error:  # With ChatGPT's tokens, the real Codex would go to ChatGPT.
                (home / "auth.json").write_text(json.dumps({"OPENAI_API_KEY": given}))
            ending = {"loginId": "1", "success": not error, "error": error}
            send(method="account/login/completed", params=ending)


def claude(folder, home):
    assert sys.stdin.isatty()
    print(f"If the browser didn't open, visit: \x1b]8;;{LINK}\x07{LINK}\x1b]8;;\x07")
    if input("Paste code here if prompted > ") != PASTED:
        sys.exit("Login failed: invalid code")
    token = {"accessToken": (folder / "verdict").read_text(), "scopes": ["user:inference"]}
    (home / ".credentials.json").write_text(json.dumps({"claudeAiOauth": token}))
    account = {"oauthAccount": {"emailAddress": "ada@example.org"}}
    (home / ".claude.json").write_text(json.dumps(account))
    print("Login successful.")


def main(folder, real, *arguments):
    home = Path(os.environ.get("CODEX_HOME", "/"))
    if arguments[:2] == ("auth", "login"):
        claude(Path(folder), Path(os.environ["CLAUDE_CONFIG_DIR"]))
    elif arguments[0] == "app-server" and home.samefile("."):
        codex(Path(folder), home)
    else:
        os.execv(real, [real, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
