"""The agents: their definitions, their processes, and the drivers that talk to them."""
