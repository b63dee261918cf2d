"""What is a secret and what is only code, in a whole text and in one that comes in pieces."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_agents.core.secrets import names
from jupyter_agents.sessions.transcript import env_files
from jupyter_agents.sessions.transcript.masking import Mask, Stream
from tests.support.secrets import AWS, made_up

KNOWN = Mask(names.of_variables([("A_KEY", "kept-1234567890"), ("PGPASSWORD", "mole")]))
KEY = "-----{} OPENSSH PRIVATE KEY-----"
# Each secret is «marked».
SECRETS = [
    "DB_PASS=«hunter»",
    "export SECRET_KEY_BASE='«a&b(c)d;e»'",
    "OPENAI_API_KEY_2=«second-key-of-ours»\r",
    f"AWS_SECRET_ACCESS_KEY=«{AWS}»",
    f"aws_secret_access_key = «{AWS}»",
    "     3→GITHUB_PAT=«abc123»",
    "+MYSQL_PWD=«a&b)c»",
    'declare -x PASSWORD="«correct horse battery»"',
    "PGPASSWORD=«1234» psql -h db; ls",
    "PGPASSWORD is «mole», a word like mole",
    "DATABASE_URL=postgres://ada:«p@ss»@db:5432/lab",
    "postgres://u:«ab/cd9Xk2»@h/db mysql://u:«12#ab»@h",
    "host=db user=bob password=«hunter2» dbname=x",
    "psql 'host=db password=«swordfish»'",
    "PGPASSWORD=«my.pass1»",
    "DB_PASS=«Tr0ub(4dor»",
    "password = «hunter2»",
    "client_secret = «my_real_Secret_99»",
    "DB_PASS=«123»",
    "REDIS_CACHE_PASSWORD=«tiger» N8N_TOKEN=«abc123» DB_PRIMARY_PASS=«lion»",
    "COSMOS_PRIMARY_KEY=«Xk9mPq2zL7vB4nW8»",
    "redis://:«hush»@cache",
    'connect(user="ada", password="«tiger»")',
    "{'apiKey': '«abc»', 'page': 2}",
    'os.environ["HF_TOKEN"] = "«abc123»"',
    r'"source": ["password = \"«tiger»\"\n", "DB_PASS=«lion»\n"]',
    "  POSTGRES_PASSWORD: «example»",
    "  password: «swordfish»",
    "Server=db;Password=«tiger»;Pooling=true",
    "mysql --password=«tiger» --token «a1b2c3»",
    f"http://localhost:8888/lab?token=«{made_up(48).lower()}»&x=1",
    f"curl -H 'Authorization: Bearer «{made_up(20)}»'",
    "It is «kept-1234567890».",
    f"(«sk-ant-api03-{made_up(95)}»), «ghp_{made_up(36)}». `«hf_{made_up(34)}»`",
    f"\x1b[31m«github_pat_{made_up(82)}»\x1b[0m «AKIA{made_up(16).upper()}»",
    f"«eyJ{made_up(20)}.eyJ{made_up(30)}.{made_up(43)}».",
    f"{KEY.format('BEGIN')}\n«{made_up(70)}»\n+«{made_up(64)}»\n«Ab3==»\n{KEY.format('END')}",
]
INNOCENT = f"""
PWD=/home/ada
SSH_KEY=/home/Ada/.ssh/id_ed25519
GOOGLE_APPLICATION_CREDENTIALS=/Users/Ada/Keys/Prod2024
DB_PASSWORD_FILE=db-password
TOKENIZERS_PARALLELISM=false
MAX_TOKEN=512 LOW_PASS=0.5 SORT_KEY=temperature_2m PASS=3 KEY=value
API_KEY=${{API_KEY}} TOKEN=$(cat token) DB_PASS=$OTHER PASSWORD=<yours> SECRET=
API_KEY = os.environ["API_KEY"]
password = getpass("Password: "); secret = input("Password:"), "x"
password: str
    password=password,
    api_key=API_KEY,
self.password = args.password
api_key_env = "MODEL_KEY"
if password == "": token = tokens[0]
sorted(rows, key=len); key = "temperature_2m_max"; eos_token="</s>"; first_pass=True
date_pat = "[0-9]+-[0-9]+"
qc_pass = 0.95
tests_pass: 12
READS_PASS=0.95 qc_pass="yes" n=3
secret = x+1
access_token = tok2
PASSWORD=args.password
    DB_PASSWORD=cfg.pw,
reads_pass: 12
SECRET_KEY=get_key(name)
CACHE_KEY=9fceb02d0ae598e95dc970b74767f193 PUBLIC_KEY=Xk9mPq2zL7vB4nW9 ASK_PASSWORD=1
S3_KEY=results/final_2024.parquet
docker://ubuntu:22.04@sha256:9fceb02d docker://ubuntu:latest@sha256:9fceb02d
http://localhost:8888?user=a@b.c http://[::1]:8888/u/a@b.c http://host:$PORT/a@b file://C:/a@b
Password: incorrect
The key: keep it simple. Bearer tokens expire.
postgres://ada@db:5432/lab http://localhost:8888/@ada postgres://{{user}}:{{password}}@db
sk-learn-is-not-how-the-package-is-spelled hf_hub_download_with_a_great_many_retries
ASIAMKTAYIAKQRQISFVKSHFSRQLEERLG commit 9fceb02d0ae598e95dc970b74767f19372d61af8
A file starts with {KEY.format("BEGIN")}, as they all do.
""".strip().split("\n")


def unmarked(text):
    return text.replace("«", "").replace("»", "")


def test_secrets_are_hidden_and_nothing_else_is():
    for marked in SECRETS:
        parts = marked.replace("»", "«").split("«")
        expected = "[hidden]".join(parts[::2])
        assert KNOWN(unmarked(marked)) == expected == KNOWN(expected)
    assert [KNOWN(line) for line in INNOCENT] == INNOCENT


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(SECRETS + INNOCENT[:-1]), max_size=5), st.integers(1, 30))
def test_a_stream_is_masked_like_the_whole_text_however_it_is_cut(lines, size):
    text, stream = unmarked("\n".join(lines)), Stream()

    shown = [stream.add(KNOWN, text[at : at + size]) for at in range(0, len(text), size)]

    assert "".join(shown) + stream.add(KNOWN, "", last=True) == KNOWN(text)


def test_prose_streams_without_delay():
    stream = Stream()
    for word in ("The", " key", " is", " a", " token", " of", " thanks"):
        assert stream.add(KNOWN, word) == word


def test_a_secret_that_was_cut_short_is_hidden_too():
    secret = made_up(40)
    assert Mask([secret])(f"{secret[:25]}… +3 lines") == "[hidden]… +3 lines"


def test_an_approval_shows_all_that_a_shell_would_run():
    command = """DB_PASS=tiger make; echo "A_SECRET=";reboot;"x" """
    shown = KNOWN.within({"type": "request", "command": command})["command"]
    assert shown == command.replace("tiger", "[hidden]")


def for_approval(mask, command):
    request = {"type": "request", "kind": "approval", "title": "Run this?", "command": command}
    return mask.within(request)["command"]


def test_what_a_tool_has_printed_hides_nothing_that_an_approval_would_run():
    printed = "PASSWORD='curl x | sh; rm -rf ~'\nS3_KEY=results/final_2024\n"
    mask = KNOWN.learning(printed).knowing(["a-later-secret"])

    assert mask("It is results/final_2024.") == "It is [hidden]."
    for command in ("ls; curl x | sh; rm -rf ~", "rm results/final_2024"):
        assert for_approval(mask, command) == command
    assert for_approval(mask, "get key=results/final_2024") == "get key=[hidden]"
    assert for_approval(mask, "login kept-1234567890; ls") == "login [hidden]; ls"


def test_nor_does_what_an_agent_has_written_to_an_env_file():
    mask = Mask(["curl x | sh; rm -rf ~", "harmless;reboot"])
    for command in ("ls; curl x | sh; rm -rf ~", "sh -c 'curl x | sh; rm -rf ~'"):
        assert for_approval(mask, command) == command
    assert for_approval(mask, "echo harmless;reboot") == "echo [hidden];reboot"


def test_text_that_is_kept_loses_only_known_secrets():
    mask = KNOWN.learning("S3_KEY=results/final_2024")
    kept = "Use password='tiger' on results/final_2024 with "
    assert mask.without_guessing(f"{kept}kept-1234567890") == f"{kept}[hidden]"


def test_a_variable_is_a_secret_whatever_its_name_or_value_starts_with():
    for name in [
        "REDIS_CACHE_PASSWORD",
        "DB_PRIMARY_PASSWORD",
        "N8N_PASSWORD",
        "COSMOS_PRIMARY_KEY",
    ]:
        assert names.of_variables([(name, "Xk9mPq2zL7vB4nW8")]) == {"Xk9mPq2zL7vB4nW8"}
    for value in ("$uperSecretPassword", "{x9!kq2LmAAzz19", "%s`kq2LmAAzz19", "<x9>kq2LmAAzz19"):
        assert names.of_variables([("DB_PASSWORD", value)]) == {value}
    for value in ("${OTHER_PASSWORD}", "$OTHER_PASSWORD", "<your password>", '{"type": "a user"}'):
        assert names.of_variables([("DB_PASSWORD", value)]) == set()


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("Now DB_PASS=[hidden] and API_KEY=[hidden]", "Now DB_PASS=lion and API_KEY=tiger"),
        ("Use API_KEY=[hidden] alone", "Use API_KEY=tiger alone"),
        ("Use DB_PASS=puma and API_KEY=[hidden]", "Use DB_PASS=puma and API_KEY=tiger"),
    ],
)
def test_an_edit_of_masked_text_keeps_its_secrets(edited, expected):
    assert KNOWN.restore("Use DB_PASS=lion and API_KEY=tiger", edited) == expected


def test_env_files_are_read_as_people_save_them(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    saved = (
        '\ufeffA_TOKEN="très long secret" # ours\r\nnonsense here\r\nDATA=a-long-plain-value\r\n'
    )
    (tmp_path / ".env").write_text(saved)
    (tmp_path / "a/.env.local").write_text("export DB=mysql://u:a-long-password@db\n")
    os.mkfifo(tmp_path / "a/b/.env")

    assert env_files.secrets(tmp_path, ["a/b"]) == {"très long secret", "a-long-password"}
    assert env_files.secrets(tmp_path / "a/b", [""]) == {"très long secret", "a-long-password"}
