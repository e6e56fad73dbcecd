"""File formats and file-system helpers."""
