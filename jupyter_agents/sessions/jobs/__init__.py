"""Jobs: commands and cells that go on after the agent has stopped waiting for them."""
