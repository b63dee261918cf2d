"""Stops a runtime's processes at each call that changes a file, with ptrace and seccomp.

All of it runs in the supervisor, without site packages, and on Linux only.
"""
