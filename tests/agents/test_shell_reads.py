"""Which shell commands only read."""

import subprocess
import sys

import pytest

from jupyter_agents.agents.shell.reads import only_reads

READS = r"""
ls -la data/*.csv 2>/dev/null | head -n 5
cat "my notes.md"; echo; echo "$PWD"
rg -n "def (load|save)\(" -g '*.py' src || true
rg --files -g '!*.csv' --pre-glob '*.gz' | xargs wc -l
rg "^import .*$" *.py
nl -ba a.py | sed -n '1,20p;/^def /,+3p;$p'
sed -E -e 's/[[:space:]]+/w/g' -e '/e/d' a.py
sed -n '/start/,/end/{p;q}' a.py
cut -d, -f2 a.csv | sort -rn | uniq -c
awk -F, 'NR > 1 || $2 == "x" { n++ } END { print n }' a.csv
find . -name '*.py' -exec wc -l {} +
cd src && git --no-pager log --oneline -5 -- . && git diff HEAD~1 --stat && git branch -a
printf '%s\n' --- && wc -l < a.csv && python --version
"""
OTHERS = r"""
sed -n 'w copy' a.py
sed -n '1p;W copy' a.py
sed -n 's/a/b/w copy' a.py
sed 's/a/b/ge' a.py
sed '1e touch x' a.py
sed -n -e 1p -e '$e' a.py
sed -n 's/[/]/g;s/w x/' a.py
sed -ni 1p a.py
sed -n 1p a.py --in
sed -f script a.py
rg --pre ./run x
rg x --pre=./run
rg x --p"r"e ./run
rg x {--pre=./run,.}
rg --hostname-bin=./run x
rg $OPTIONS x
cat a > b
cat a >>b
cat a 2>/dev/null.txt
cat a & rm b
cat $(rm b)
cat "`rm b`"
cat <(rm b)
cat <<END
cat < /dev/tcp/localhost/1
echo ${x:=y}
ls; rm b
ls # '
ls | tee b
ls | xargs rm
PATH=. ls
./ls
sort -ro a a
sort --out=a a
uniq a b
uniq *.csv
find . -delete
find . -exec ls {} \; -exec rm {} \;
find . -fprint b
awk '{ print > "b" }' a
awk 'BEGIN { system("rm b") }'
awk -i inplace 1 a
printf -v PATH .
printf %ln PATH; ls
printf -- '%1.1n' PATH; ls
printf %d PATH=0; ls
printf * PATH; ls
test -t PATH=0; ls
sed 'w copy' -e p
pip list
git log -p --submodule=diff
cd /proc/self/cwd/inner && git status
git -c core.pager=./run log
git diff --output=b
git grep -O./run x
git branch new
git stash
python -c 'print(1)'
"""


@pytest.mark.parametrize(("commands", "reads"), [(READS, True), (OTHERS, False)])
def test_only_plain_reads_count(tmp_path, commands, reads):
    lines = commands.strip().split("\n")
    lines = [line for line in lines if "/proc/" not in line or sys.platform == "linux"]

    assert [line for line in lines if only_reads(line, tmp_path) != reads] == []
    assert only_reads("\n".join(["ls", *lines]), tmp_path) == reads


def test_a_file_whose_name_is_an_option_makes_a_pattern_no_read(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/--pre=run.py").touch()

    assert only_reads("rg x *.py", tmp_path) and only_reads("cat *.py", tmp_path / "src")
    assert not only_reads("cd src && rg x *.py", tmp_path)


def test_an_environments_own_program_is_no_read_whatever_its_name(tmp_path):
    (programs := tmp_path / ".venv/bin").mkdir(parents=True)
    (programs / "python").symlink_to(sys.executable)
    (programs / "cat").touch()

    assert only_reads("python --version; rg cat", tmp_path, programs.parent)
    for script in ("cat a", "ls | xargs cat", "find . -exec cat {} +"):
        assert not only_reads(script, tmp_path, programs.parent)


def test_git_is_no_read_where_the_repository_would_have_it_run_something(tmp_path):
    def git(*words):
        who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.org")
        subprocess.run(["git", *who, *words], cwd=tmp_path, check=True, capture_output=True)

    git("init")
    git("init", "inner")
    git("-C", "inner", "commit", "--allow-empty", "-m", "First")
    git("add", "inner")
    assert only_reads("git status", tmp_path)

    git("-C", "inner", "config", "core.fsmonitor", "touch ran")
    assert not only_reads("git status", tmp_path)
    assert not only_reads(f"git -C {tmp_path}/inner diff", tmp_path.parent)
    git("-C", "inner", "config", "--unset", "core.fsmonitor")
    (tmp_path / ".git/hooks").mkdir(exist_ok=True)
    (tmp_path / ".git/hooks/post-index-change").touch()
    assert not only_reads("git status", tmp_path)
    assert not list(tmp_path.rglob("ran"))
