"""Removes what Claude Code has put in macOS's Keychain for one of our credentials' homes."""

import hashlib
import subprocess
import sys
import unicodedata
from pathlib import Path

SECURITY = "/usr/bin/security"
_NOT_FOUND = 44


def forget(home: Path) -> None:
    """Raises OSError when an item stays, as in a locked Keychain.

    An item's name ends in a digest of its home. Those of the person's own sign-in have no such
    end, so they are never touched.
    """
    if sys.platform != "darwin":
        return
    suffix = hashlib.sha256(unicodedata.normalize("NFC", str(home)).encode()).hexdigest()[:8]
    for service in (f"Claude Code-credentials-{suffix}", f"Claude Code-{suffix}"):
        command = [SECURITY, "delete-generic-password", "-s", service]
        try:
            code = subprocess.run(command, capture_output=True, timeout=5).returncode
        except subprocess.TimeoutExpired:
            raise OSError("The Keychain did not answer.") from None
        if code not in (0, _NOT_FOUND):
            raise OSError(f"The Keychain kept {service}.")
