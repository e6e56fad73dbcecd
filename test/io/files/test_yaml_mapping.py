"""Validation of YAML fields. Target files cover the remaining error messages."""

import pytest

from gaze_ros.errors import InputError
from gaze_ros.io.files.yaml_mapping import YamlMapping, prefix_errors


def test_numbers_are_parsed_from_strings_and_nested_lists():
    fields = YamlMapping({"zero": 0, "matrix": [["1e-1", 2], [3, 4]]}, "fields")
    assert fields.get_number("zero", 0, 1) == 0
    assert fields.get_array("matrix", (2, 2), 0, 4).tolist() == [[0.1, 2], [3, 4]]


@pytest.mark.parametrize("value", [[[1, 2], [3]], [1, 2, 3, 4], [[1, 2], [3, 5]], {"a": 1}, None])
def test_invalid_array_error_names_prefix_and_key(value):
    with pytest.raises(InputError, match="^a.yaml: matrix is "), prefix_errors("a.yaml"):
        YamlMapping({"matrix": value}, "fields").get_array("matrix", (2, 2), 0, 4)


def test_recursive_alias_is_elided_in_error():
    recursive_list = []
    recursive_list.append(recursive_list)
    with pytest.raises(InputError, match=r"name must be a string, not \[\.\.\.\]"):
        YamlMapping({"name": recursive_list}, "fields").get_string("name")
