"""Downloads with a pinned checksum."""

from __future__ import annotations

from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from gaze_ros.errors import InputError
from gaze_ros.io.files.atomic import write_atomically

MAX_DOWNLOAD_BYTES = 2**26
_TIMEOUT_S = 15


def download_file(url: str, path: Path, checksum: str) -> bool:
    """Download `url` to `path` and verify its SHA-256; return False if `path` already matched."""
    if path.is_file() and sha256(path.read_bytes()).hexdigest() == checksum:
        return False
    try:
        with urlopen(url, timeout=_TIMEOUT_S) as response:
            content = response.read(MAX_DOWNLOAD_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(
            f"cannot download {url}: {error}. Download it manually and save it as {path}"
        ) from error
    actual_checksum = sha256(content).hexdigest()
    if actual_checksum != checksum:
        raise InputError(f"{url} has SHA-256 {actual_checksum}, not {checksum}; nothing was saved")
    with write_atomically(path) as staging_path:
        staging_path.write_bytes(content)
    return True
