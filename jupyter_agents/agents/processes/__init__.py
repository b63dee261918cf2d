"""An agent's processes: starting them under the supervisor, and ending them all."""
