"""A long session's turns can be read a page at a time."""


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
