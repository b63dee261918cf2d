"""Whatever a client sends, it is obeyed or refused, and its socket goes on working."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.terminal import Terminal

KEYS = "subscribe after unsubscribe follow saved window columns rows dark control drawn seen"
odd = [-1, 0, 2, 500, 1 << 62, 1 << 64, 1e400, "take", "if-free", "\ud800", "\0", "x" * 5000]
quick = settings(
    deadline=None, max_examples=40, derandomize=True, suppress_health_check=list(HealthCheck)
)


def messages(id):
    values = st.recursive(
        st.none() | st.booleans() | st.sampled_from([id, id, *odd]),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
        max_leaves=4,
    )
    whole = st.dictionaries(st.sampled_from(KEYS.split()), values, max_size=3).map(json.dumps)
    cut = st.tuples(whole, st.integers(0, 40)).map(lambda pair: pair[0][: pair[1]])
    deep = st.just('{"window":' + "[" * 100_000)
    return st.lists(whole | whole | cut | deep | st.text(), max_size=15)


def test_the_sessions_socket(server):
    chat, socket = server.api.start("fake"), server.api.socket()

    @quick
    @given(messages(chat.id))
    def send(batch):
        for message in batch:
            socket.connection.send(message)
            socket.connection.send_binary(b"\xff" + message.encode())
        socket.send(subscribe="nothing")
        socket.receive(lambda reply: reply.get("subscribe") == "nothing")

    send()

    socket.send(subscribe=chat.id)
    chat.run("say('Still ' + 'here.')")
    assert socket.receive(lambda reply: "Still here" in json.dumps(reply))
    socket.close()


def test_a_terminals_socket(server):
    shell = Terminal.shell(server.api)
    window = shell.window()

    @quick
    @given(messages(shell.id))
    def send(batch):
        for message in batch:
            window.connection.send(message)
        window.send(drawn="nothing")
        assert window.refused()

    send()

    window.send(control="take", window={"columns": 80, "rows": 24})
    window.type("echo $((6 * 7))\r")
    shell.shows("42")
    window.close()
