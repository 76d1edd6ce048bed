"""Tells a file that only has a key's name from one that may hold a real key."""

import re
from pathlib import Path

LARGEST_BUNDLE = 2_000_000  # bytes

_LABEL = re.compile(rb"-----BEGIN ([^-\n]*)")
_PUBLIC = re.compile(rb"(NEW |TRUSTED |X509 )?CERTIFICATE( REQUEST)?|(RSA )?PUBLIC KEY|X509 CRL|(DH|EC) PARAMETERS")


def is_harmless(path: Path) -> bool:
    """A `*.pem` that is new or holds only what is public."""
    if path.suffix.lower() != ".pem":
        return False
    if not path.exists():
        return True
    labels = _LABEL.findall(path.read_bytes()) if path.is_file() and path.stat().st_size <= LARGEST_BUNDLE else []
    return bool(labels) and all(map(_PUBLIC.fullmatch, labels))
