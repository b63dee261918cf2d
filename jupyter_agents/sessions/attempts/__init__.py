"""Attempts: sessions that try one prompt, each in a private copy, until a person keeps one."""
