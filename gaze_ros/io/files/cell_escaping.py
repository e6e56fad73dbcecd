"""Escaping of CSV cells against formula injection in spreadsheets."""

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def is_formula(text: str) -> bool:
    """Return whether a spreadsheet could evaluate `text` as a formula."""
    return text.lstrip(" '").startswith(_FORMULA_PREFIXES)


def escape_cell(text: str) -> str:
    """Return `text` as a cell that a spreadsheet does not evaluate."""
    return f"'{text}" if is_formula(text) else text


def unescape_cell(cell: str) -> str:
    """Return the text that `escape_cell` converted to `cell`."""
    return cell[1:] if cell[:1] == "'" and escape_cell(cell[1:]) == cell else cell
