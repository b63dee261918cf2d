"""What people do to set an agent up: edit its definition, add an endpoint, sign in."""
