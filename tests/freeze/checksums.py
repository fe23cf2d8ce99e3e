"""The list that keeps a release's folder as it was."""

import hashlib

NAME = "SHA256SUMS"


def of(release):
    """Every other file there, as `sha256sum` lists them."""
    files = sorted(path for path in release.rglob("*") if path.is_file() and path.name != NAME)
    return "".join(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(release)}\n"
        for path in files
    )
