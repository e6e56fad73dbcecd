import pytest

from gaze_ros.source_checksum import compute_source_checksum

SOURCES = {
    "kernels": "from gaze_ros.layer.direct import (\n    A,\n)\nfrom gaze_ros.layer import whole\n",
    "direct": "from gaze_ros.layer.indirect import B\n",
    "indirect": "B = 1\n",
    "whole": "C = 1\n",
    "unrelated": "D = 1\n",
}


def compute_checksum_after_edit(root, edited_module):
    (root / "gaze_ros/layer").mkdir(parents=True)
    for name, source in SOURCES.items():
        (root / f"gaze_ros/layer/{name}.py").write_text(source + "E = 2" * (name == edited_module))
    return compute_source_checksum("gaze_ros.layer.kernels", root)


@pytest.mark.parametrize("edited_module", SOURCES)
def test_checksum_changes_only_with_imported_modules(tmp_path, edited_module):
    before = compute_checksum_after_edit(tmp_path / "before", None)
    after = compute_checksum_after_edit(tmp_path / "after", edited_module)
    assert (before == after) == (edited_module == "unrelated")
