"""Secrets that open nothing. They are made here, so that no scanner finds one in the repository."""

import random
import string

_random = random.Random(0)


def made_up(length):
    return "".join(_random.choices(string.ascii_letters + string.digits, k=length))


AWS = f"/{made_up(12)}/{made_up(13)}+{made_up(12)}"
