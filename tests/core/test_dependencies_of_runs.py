"""Which earlier runs a run depends on, and which files its code names."""

import random

import pytest

from jupyter_agents.content.code.dependencies import Ran, of_last
from jupyter_agents.content.code.mentions import Mentions, imports

PLT = "+import matplotlib.pyplot as plt"
# A run with `+` is needed by the last, and one with `-` is not. `!` marks one that failed.
STORIES = {
    "replaced": ["-x = 1", "+x = 2", "-y = 3", "print(x)"],
    "in place": ["+df = f()", "-df.head()", "+df.dropna(inplace=True)", "+df['a'] = 1", "g(df)"],
    "looked at": ["+df = f()", "-df.groupby('a').b.mean()", "-df.plot.bar()", "-print(df)", "df"],
    "a lambda's name": ["+df = f()", "df = df.assign(b=lambda df: df.a)"],
    "late binding": ["-k = 1", "+def f(): return k", "+k = 2", "f()"],
    "a global": ["+n = 0", "+def f():\n global n\n n += 1", "+f()", "n"],
    "an argument": [
        "+a = []",
        "+def f(v): v.append(1)",
        "-def g(v): print(v)",
        "+f(a)",
        "-g(a)",
        "a",
    ],
    "a method": ["+class A:\n def go(self): self.n = 1", "+a = A()", "+r = a.go()", "a.n"],
    "an alias": ["+a = []", "+b = a", "+b.append(1)", "-b = []", "-b.append(2)", "a"],
    "a condition": ["+x = 1", "+if c: x = 2", "x"],
    "axes": [PLT, "+fig, axs = plt.subplots(2)", "+for p in axs: p.plot([1])", "fig.savefig('a')"],
    "closed figures": [PLT, "-plt.plot([1])", "plt.plot([2]); plt.savefig('a')"],
    "open figures": [PLT, "+%matplotlib agg", "+plt.plot([1])", "plt.savefig('a')"],
    "settings": [PLT, "-plt.style.use('a')", "+plt.style.use('a')", "+%cd sub", "plt.plot([2])"],
    "a seed": ["+import random", "+random.seed(1)", "+random.random()", "x = random.random()"],
    "no seed": ["+import random", "-random.random()", "x = random.random()"],
    "a generator": ["+r = default_rng(0)", "+a = r.normal()", "r.normal()"],
    "a failure": ["+x = 1", "-!x = typo()", "+!x += 1\ntypo()", "x"],
    "magics": ["+%time x = 1", "+files = !ls", "-!ls", "%%time\nprint(x, files)"],
}


@pytest.mark.parametrize("story", STORIES)
def test_just_the_runs_that_matter_are_needed(story):
    *earlier, last = STORIES[story]
    failed = [run[1] == "!" and " " in run for run in earlier]
    runs = [Ran(run[1 + bad :], bad) for run, bad in zip(earlier, failed, strict=True)]

    needs = of_last([*runs, Ran(last)])

    assert needs.places == [at for at, run in enumerate(earlier) if run[0] == "+"] + [len(earlier)]


def test_a_variable_that_no_run_sets_is_named():
    assert of_last([Ran("a = len(b)"), Ran("display(a, c)")]).unexplained == ["b", "c"]


def test_what_an_undo_took_back_is_not_needed_until_it_is_redone():
    start = [Ran("a = [1, 2]"), Ran("a.pop(); b = 1"), Ran("", restored={"a": 1})]

    assert of_last([*start, Ran("a")]) == ([0, 3], [], [])
    assert of_last([*start, Ran("", restored={"a": 2}), Ran("a")]) == ([0, 1, 4], [], [])
    assert of_last([*start, Ran("a, b")]) == ([0, 1, 3], [], ["a"])
    assert of_last([Ran("a = 1"), Ran("", restored={"a": 0}), Ran("a")]) == ([2], ["a"], [])


def test_the_needed_runs_alone_give_the_same_value():
    forms = [
        *("{0} = [{n}]", "{0} = {1}", "{0} = {1} + {2}", "{0}.append({n})", "{0} += [{n}]"),
        *("{0}[0] = len({1})", "def f(): return list({0})", "{0} = f()", "grow({0})", "len({0})"),
        *("if len({0}) % 2: {1} = [{n}]", "{0} = [v + 1 for v in {1}]", "{0}, {1} = {1}, {0}"),
    ]
    start = ["a = [0]", "b = [1]", "c = [2]", "def f(): return [3]", "def grow(v): v.append(9)"]
    dropped = 0
    for seed in range(150):
        pick = random.Random(seed)
        runs = [pick.choice(forms).format(*pick.sample("abc", 3), n=n) for n in range(12)]
        runs = [*start, *runs, "result = list(a)"]
        needed = [runs[place] for place in of_last([Ran(run) for run in runs]).places]
        exec("\n".join(runs), whole := {})
        exec("\n".join(needed), part := {})
        assert part["result"] == whole["result"], runs
        dropped += len(runs) - len(needed)
    assert dropped > 150 * 6


def test_paths_are_followed_through_variables():
    mentions = Mentions()
    assert mentions.in_code("DATA = Path('data'); name = 'b'") == []
    code = """
read_csv(DATA / "a.csv"); open(os.path.join("data", f"{name}.txt")); print("c.txt")
frames = [read(file) for file in DATA.glob("*.tsv")]
(DATA / "d.txt").write_text(x); open("e.txt", "w"); fig.savefig(f"fig{n}.png")
!sort f.txt > g.txt
"""
    assert {each for each in mentions.in_code(code) if "." in each.pattern} == {
        *((path, False) for path in ("data/a.csv", "data/b.txt", "data/*.tsv", "f.txt")),
        *((path, True) for path in ("data/d.txt", "e.txt", "fig*.png", "g.txt")),
    }


def test_imports_are_found_in_each_form():
    code = "import a.b as c, d  # , e\nfrom f import (g,\n  h as i)\ntry: import j\nx = 'import k'"
    assert imports(code) == ["a.b", "d", "f", "f.g", "f.h", "j"]
