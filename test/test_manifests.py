"""package.xml, CMakeLists.txt and scripts/env, on every supported ROS 2 distribution."""

import ast
import os
import shutil
import subprocess
import sys
from functools import cache
from xml.etree import ElementTree

import pytest

from support.paths import REPOSITORY_ROOT

ROOT = REPOSITORY_ROOT
MANIFEST = ElementTree.parse(ROOT / "package.xml")

# Every key here exists in ros/rosdistro's rosdep/python.yaml or base.yaml. Check before adding one.
ROSDEP_KEY_BY_MODULE = {
    "llvmlite": "python3-numba",
    "PIL": "python3-pil",
    "cv2": "python3-opencv",
    "jinja2": "python3-jinja2",
    "joblib": "python3-joblib",
    "matplotlib": "python3-matplotlib",
    "numba": "python3-numba",
    "numpy": "python3-numpy",
    "rich": "python3-rich",
    "rosbags": "python3-rosbags-pip",
    "scipy": "python3-scipy",
    "tkinter": "python3-tk",
    "tqdm": "python3-tqdm",
    "yaml": "python3-yaml",
}
OTHER_ROSDEP_KEYS = {"libopencv-dev", "python3-hypothesis", "python3-psutil"}
ROSBAGS_DEPENDENCIES = {"apsw", "backports", "compression", "lz4"}
OPTIONAL_MODULES = {"distributed", "hri_msgs", "open3d", "pandas", "pympi", "torch", "vision_msgs"}


@cache
def find_imports(path):
    """The top-level names of the modules that the source file imports."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.add(node.module.partition(".")[0])
    return names


def get_dependency_keys(*tags):
    return {element.text for tag in tags for element in MANIFEST.findall(tag)}


def test_every_system_key_is_a_rosdep_key():
    keys = get_dependency_keys("depend", "exec_depend", "test_depend", "buildtool_depend")
    system_keys = {key for key in keys if "-" in key}  # ROS package names have no hyphen.
    assert system_keys == {*ROSDEP_KEY_BY_MODULE.values(), *OTHER_ROSDEP_KEYS}


def test_every_imported_module_is_a_declared_dependency():
    declared_keys = get_dependency_keys("depend", "exec_depend")
    key_by_module = {**ROSDEP_KEY_BY_MODULE, "tf2_ros": "tf2_ros_py"}
    exempt = {"gaze_ros", *sys.stdlib_module_names, *ROSBAGS_DEPENDENCIES, *OPTIONAL_MODULES}
    undeclared = {
        (module, path.name)
        for directory in ("gaze_ros", "launch")
        for path in (ROOT / directory).rglob("*.py")
        for module in find_imports(path)
        if module not in exempt and key_by_module.get(module, module) not in declared_keys
    }
    assert not undeclared


@pytest.mark.parametrize(
    "module, importers", [("numba", {"jit.py", "compiler"}), ("joblib", {"parallel.py"})]
)
def test_version_sensitive_dependency_has_only_expected_importers(module, importers):
    package = ROOT / "gaze_ros"
    paths = [path for path in package.rglob("*.py") if module in find_imports(path)]
    assert {path.relative_to(package).parts[0] for path in paths} <= importers


@pytest.mark.parametrize(
    "distribution, has_numba_package",
    [("humble", True), ("jazzy", False), ("kilted", False), ("lyrical", True)],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # From catkin_pkg.
def test_dependencies_of_each_distribution(distribution, has_numba_package):
    package = pytest.importorskip("catkin_pkg.package").parse_package(str(ROOT))
    package.evaluate_conditions({"ROS_DISTRO": distribution})
    keys = {
        dependency.name for dependency in package.exec_depends if dependency.evaluated_condition
    }
    assert "rosbag2_storage_mcap" in keys
    assert ("python3-numba" in keys) == has_numba_package


def test_sources_are_installed_after_the_generated_package():
    """From Lyrical on, ament_package() installs an empty __init__.py, and the last rule wins."""
    lines = (ROOT / "CMakeLists.txt").read_text().splitlines()
    later_rules = "\n".join(lines[lines.index("ament_package()") :])
    assert later_rules.index("install(DIRECTORY gaze_ros/") < later_rules.index(
        "offline.precompile"
    )


@pytest.mark.parametrize("user_variable", [None, "FASTRTPS", "FASTDDS"])
def test_env_script_sets_the_profile_for_fast_dds_2_and_3(tmp_path, user_variable):
    for directory in ("scripts", ".venv/bin"):
        (tmp_path / directory).mkdir(parents=True)
    shutil.copy(ROOT / "scripts/env", tmp_path / "scripts")
    (tmp_path / ".venv/bin/activate").touch()
    (tmp_path / ".venv/ros").write_text("kilted")
    environment = {"PATH": os.environ["PATH"]}
    expected = str(tmp_path / "config/fastdds.xml")
    if user_variable:
        expected = environment[f"{user_variable}_DEFAULT_PROFILES_FILE"] = "/robot/dds.xml"
    script = ". scripts/env; printenv FAST{RTPS,DDS}_DEFAULT_PROFILES_FILE"
    output = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=environment)
    assert output.decode().splitlines() == [expected] * 2
