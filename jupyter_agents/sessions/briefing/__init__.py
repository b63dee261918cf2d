"""What an agent is told beside a prompt."""
