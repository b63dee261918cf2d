"""Secrets that open nothing. They are made here, so that no scanner finds one in the repository."""

import random
import string


def made_up(length):
    """The same for one length, whichever tests have run."""
    return "".join(random.Random(length).choices(string.ascii_letters + string.digits, k=length))


AWS = f"/{made_up(12)}/{made_up(13)}+{made_up(12)}"
