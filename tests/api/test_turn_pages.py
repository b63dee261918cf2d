"""A long session's turns, and a large turn's changes, can be read a page at a time."""


def test_turns_come_whole_or_in_pages(server, folder):
    api = server.api
    chat = api.start("fake", cwd=folder.name)
    ids = [chat.run(f"say('{number}')")["id"] for number in range(3)]

    def page(**query):
        reply = api.get(f"{chat.path}/turns", **query)
        return [turn["reply"] for turn in reply["turns"]], reply["more"]

    assert page() == page(limit=3) == (["0", "1", "2"], False)
    assert page(limit=2) == (["0", "1"], True)
    assert page(limit=1, after=ids[0]) == (["1"], True)
    assert page(after=ids[0]) == (["1", "2"], False)
    assert page(limit=2, after=ids[2]) == ([], False)
    for query, status in (({"after": "nothing"}, 404), ({"limit": 0}, 400)):
        assert api.request("get", f"{chat.path}/turns", params=query).status_code == status


def test_a_large_turn_is_listed_in_part_and_acted_on_as_a_whole(server, folder):
    api, top = server.api, folder.name
    old = [f"data/{part}/{number}" for part in "ab" for number in range(10)]
    for name in (*old, "data/a/edited", "few/1", "few/2", "zoo.py"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    chat = api.start("fake", cwd=top)
    turn = chat.run("sh('rm data/?/? few/?; echo new | tee zoo.py data/a/edited')")["id"]
    edits = [f"{top}/data/a/edited", f"{top}/zoo.py"]

    def paths(entries):
        return [entry["path"] for entry in entries]

    (paged,) = api.get(f"{chat.path}/turns", changes=3)["turns"]
    assert paged == api.get(f"{chat.path}/turns/{turn}", changes=3)
    assert (paths(paged["changes"]), paged["total"]) == ([*edits, f"{top}/data/a/0"], 24)

    def preview(**more):
        actions = chat.do("review/undo", turns=[turn], preview=True, fold=5, **more)["actions"]
        return {each["path"].removeprefix(f"{top}/"): each["folded"] for each in actions}

    singles = dict.fromkeys(["data/a/edited", "few/1", "few/2", "zoo.py"])
    assert preview() == singles | {"data/a": 10, "data/b": 10}
    assert preview(unfold=[f"{top}/data/b"]) == singles | {"data/a": 10} | dict.fromkeys(old[10:])

    chat.do("review/undo", turns=[turn], fold=5, without=[f"{top}/data/a", *edits])
    assert [(folder / name).exists() for name in old] == [False] * 10 + [True] * 10
    assert chat.do("review/keep", spare_undone=True, with_marks=False) == {"kept": [], "undone": []}
    review = api.get(f"{chat.path}/review", limit=2, path=f"{top}/few/2")
    assert paths(review["files"]) == [*edits, f"{top}/few/2"]
    assert [file["kept"] is not None for file in review["files"]] == [True, True, False]
    counts = {"files": 24, "open": 0, "undone": 12, "partly_undone": 0, "kept": 12}
    assert review["progress"] == counts | {"turns": [turn]}
