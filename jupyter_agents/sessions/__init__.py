"""Shared conversations with agents: their turns, queues, requests and transcripts."""
