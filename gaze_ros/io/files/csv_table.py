"""A CSV reader that detects the header row, the delimiter and the decimal separator."""

from __future__ import annotations

import csv
import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from gaze_ros.errors import InputError
from gaze_ros.io.files.cell_escaping import unescape_cell

MAX_TABLE_BYTES = 2**29
_DELIMITERS = ",;\t| "
_MAX_PREAMBLE_LINES = 50
_MISSING_VALUES = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}
_ASCII_TRANSLATION = str.maketrans("\u2212\u2013\u2019\u066b\u066c", "--'.'")
_MAX_MAGNITUDE = 1e30
_GROUP_SEPARATORS = {".": ",", ",": "."}
"""The digit group separator for each decimal separator. Spaces and apostrophes also group."""
_NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group} ']\d\d)*([{group} ']\d{{3}})+)"
        rf"([{decimal}]\d*)?(?<=[\d{decimal}])(e[+-]?\d+)?"
    )
    for decimal, group in _GROUP_SEPARATORS.items()
}


class CsvTable:
    """A CSV file. Its `columns` are normalized: the header "Gaze X (m)" becomes gaze_x_m."""

    def __init__(self, path: Path, key_columns: Collection[str]) -> None:
        """Find the header of `path`: the first row with one of `key_columns` and two more names."""
        size_bytes = path.stat().st_size
        if size_bytes > MAX_TABLE_BYTES:
            raise InputError(
                f"{path} has {size_bytes} bytes; the limit for a CSV is {MAX_TABLE_BYTES}"
            )
        with path.open("rb") as file:
            # The Unicode encoding that the first 4 bytes declare, and UTF-8 otherwise.
            self._encoding = json.detect_encoding(file.read(4))
        self.path = path
        self._header_line_number, self._delimiter, self.columns = self._find_header(key_columns)

    def read_rows(
        self, numeric_columns: Sequence[str], text_columns: Sequence[str] = ()
    ) -> Iterator[tuple[int, list[float], list[str]]]:
        """Yield each row's line number, `numeric_columns` (NaN if missing) and `text_columns`."""
        numeric_indices = [self._get_column_index(name) for name in numeric_columns]
        text_indices = [self._get_column_index(name) for name in text_columns]
        separator = self._detect_decimal_separator(numeric_indices)
        for line_number, cells in self._read_data_rows():
            numbers = [
                self._parse_number(cells, index, separator, line_number)
                for index in numeric_indices
            ]
            texts = [unescape_cell(cells[index].strip()) for index in text_indices]
            yield line_number, numbers, texts

    def _get_column_index(self, name: str) -> int:
        match_count = self.columns.count(name)
        if match_count != 1:
            raise InputError(f"{self.path} has {match_count} columns named {name}; expected 1")
        return self.columns.index(name)

    def _read_lines(self, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        with self.path.open(encoding=self._encoding, newline="") as file:
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
            try:
                for cells in reader:
                    yield reader.line_num, cells
            except csv.Error as error:
                raise InputError(f"{self.path}, line {reader.line_num}: {error}") from error
            except UnicodeError as error:
                raise InputError(
                    f"{self.path} is not UTF-8 or UTF-16 text; it may be in a legacy encoding such "
                    'as Windows-1252. Save it as UTF-8 (in Excel, the file type "CSV UTF-8")'
                ) from error

    def _find_header(self, key_columns: Collection[str]) -> tuple[int, str, list[str]]:
        """Return the line number, the delimiter and the normalized names of the header row."""
        for delimiter in _DELIMITERS:
            for line_number, cells in islice(self._read_lines(delimiter), _MAX_PREAMBLE_LINES):
                names = [_normalize_column_name(cell) for cell in cells]
                if sum(map(bool, names)) > 2 and any(name in key_columns for name in names):
                    return line_number, delimiter, names
        raise InputError(
            f"{self.path} has no header row with a {next(iter(key_columns))!r} column and two "
            "others"
        )

    def _read_data_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield numbered rows, except the preamble, headers, units, comments and blank lines."""
        column_count = max(index for index, name in enumerate(self.columns) if name) + 1
        header: list[str] = []
        for line_number, cells in self._read_lines(self._delimiter):
            if line_number < self._header_line_number:
                continue
            if line_number == self._header_line_number:
                header = cells
            text = "".join(cells).strip(" \t\xa0\x1a")
            is_comment = text.startswith("#") and len(cells) < column_count
            is_unit_row = line_number == self._header_line_number + 1 and not re.search(r"\d", text)
            if not text or cells == header or is_comment or is_unit_row:
                continue
            if len(cells) < column_count or "".join(cells[len(header) :]).strip():
                raise InputError(
                    f"{self.path}, line {line_number}: the row has {len(cells)} cells; "
                    f"the header has {column_count}"
                )
            yield line_number, cells

    def _detect_decimal_separator(self, column_indices: list[int]) -> str:
        """Return the decimal separator of the first unambiguous number in `column_indices`."""
        first_ambiguous_cell = ""
        for line_number, cells in self._read_data_rows():
            for index in column_indices:
                text = _normalize_text(cells[index])
                candidates = [
                    separator
                    for separator, pattern in _NUMBER_PATTERNS.items()
                    if pattern.fullmatch(text)
                ]
                if len(candidates) == 1:
                    return candidates[0]
                may_be_grouped = "," in text or ("." in text and self._delimiter != ",")
                if candidates and may_be_grouped and not first_ambiguous_cell:
                    first_ambiguous_cell = f"line {line_number}: {text!r}"
        if first_ambiguous_cell:
            raise InputError(
                f"{self.path}, {first_ambiguous_cell} may be decimals or thousands; "
                "save the file with 4 decimals"
            )
        return "."

    def _parse_number(
        self, cells: list[str], index: int, decimal_separator: str, line_number: int
    ) -> float:
        pattern = _NUMBER_PATTERNS[decimal_separator]
        text = cells[index]
        if not pattern.fullmatch(text):
            text = _normalize_text(text).lstrip("'").rstrip("° ")
        if text in _MISSING_VALUES:
            return math.nan
        if text in _BOOLEAN_VALUES:
            return _BOOLEAN_VALUES[text]
        # The pattern also matches a mantissa that is only the separator.
        has_digits = text.strip("+-")[:2] not in (decimal_separator, f"{decimal_separator}e")
        if has_digits and pattern.fullmatch(text):
            digits = text.replace(_GROUP_SEPARATORS[decimal_separator], "").replace(",", ".")
            value = float(digits.replace(" ", "").replace("'", ""))
            if abs(value) < _MAX_MAGNITUDE:
                return value
        raise InputError(
            f"{self.path}, line {line_number}: {self.columns[index]} is {cells[index][:40]!r}, "
            f"which is not a number with {decimal_separator!r} as its decimal mark"
        )


def _normalize_column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", _normalize_text(cell)))


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_ASCII_TRANSLATION).strip().lower()
