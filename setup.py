"""Install the library and the CLI with pip. colcon builds the nodes from CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))

setup(
    name="gaze_ros",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    # ROS 2 Humble has Python 3.10 and Jazzy 3.12, both with NumPy 1 and OpenCV 4.
    python_requires=">=3.10",
    packages=find_packages(include=["gaze_ros", "gaze_ros.*"]),
    package_data={
        "gaze_ros": [
            "models/*",
            "demo/*.csv",
            "demo/*/*",
            "training/sources.json",
            "training/dataset/portrait_labels.npz",
            "evaluation/templates/*",
        ]
    },
    install_requires=[
        "apsw",
        'backports.zstd; python_version<"3.14"',
        "jinja2>=3",
        "joblib>=0.17",
        "lz4",
        "matplotlib>=3.5",
        "numpy>=1.21",
        "numba>=0.55,!=0.58.0,<0.69",  # See gaze_ros/compiler/compatibility.py.
        "opencv-contrib-python-headless>=4.5.4",  # OpenCV 5 has Haar cascades in contrib only.
        "pillow>=9",
        "pympi-ling>=1.71",
        "pyyaml>=5.4",
        "rich>=11",
        "rosbags>=0.11.7,<0.12",
        "tqdm>=4.57",
    ],
    extras_require={
        "training": ["scipy", "torch>=2.4"],
        "dask": ["dask[distributed]"],
        "datasets": ["scipy"],
        "notebook": ["pandas>=1.3"],
        "open3d": ["open3d>=0.17"],
        "test": [
            "dask[distributed]",
            "pytest",
            "pytest-xdist",
            "hypothesis",
            "pandas",
            "psutil",
            "scipy",
            "ruff",
            "mypy",
        ],
        "benchmark": [
            "mediapipe==0.10.14",  # This release bundles its models.
            "openvino",
            "psutil",
            "scipy",
        ],
    },
    entry_points={"console_scripts": ["gaze-ros = gaze_ros.cli.main:main"]},
)
