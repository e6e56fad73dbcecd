"""Size-limited parsing of YAML configuration files."""

from pathlib import Path
from typing import Any

import yaml

from gaze_ros.errors import InputError

_MAX_YAML_BYTES = 2**20
_NO_BREAK_SPACE_HINT = "; replace its no-break spaces (U+00A0) with spaces"


def read_yaml(path: Path, loader: type[yaml.SafeLoader] = yaml.SafeLoader) -> Any:
    """Return the content of the YAML file `path`; raise `InputError` if it is invalid."""
    with path.open("rb") as stream:
        return parse_yaml(stream.read(_MAX_YAML_BYTES + 1), str(path), loader)


def parse_yaml(text: str | bytes, name: str, loader: type[yaml.SafeLoader]) -> Any:
    """Return the content of the YAML `text`. `name` identifies it in error messages."""
    if len(text) > _MAX_YAML_BYTES:
        raise InputError(f"{name} is over the limit of {_MAX_YAML_BYTES} bytes for a YAML file")
    try:
        return yaml.load(text, loader)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{name} has an invalid character at position {error.position}; save it as UTF-8"
        ) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        error_mark = getattr(error, "problem_mark", None)
        decoded_text = getattr(error_mark, "buffer", None) or ""
        hint = _NO_BREAK_SPACE_HINT if "\xa0" in decoded_text else ""
        raise InputError(f"{name} is not valid YAML{hint}: {error}") from error
