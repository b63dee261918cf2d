from docs import reference


def test_the_reference_has_the_settings_and_commands_as_they_are():
    is_current = reference.PAGE.read_text("utf-8") == reference.current()
    assert is_current, "Run `make reference`, or `python -m docs.reference`."
