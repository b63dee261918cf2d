"""A temporary session, such as a definition's test, does not outlive its watchers."""

from tests.support.waiting import until


def test_a_temporary_session_that_a_killed_server_left_is_deleted(new_server):
    server = new_server()
    server.define_fake()
    trial = server.start().api.start("fake", temporary=True)
    trial.run("say('OK')")
    assert trial.info()["unread"] == []
    fork = trial.do("fork")["id"]

    server.kill()
    server.start()

    until(lambda: [each["id"] for each in server.api.get("sessions")["sessions"]] == [fork])
