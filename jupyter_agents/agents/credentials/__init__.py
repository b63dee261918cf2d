"""Whose account an agent runs on: keys and sign-ins, per person on a Hub."""
