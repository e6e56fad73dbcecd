"""Play a recording through the nodes, print the gazes and save an annotated video."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Event

from gaze_ros.nodes.common.signals import allow_empty_output, exit_on_stop_signal

if __name__ == "__main__":
    exit_on_stop_signal()

from ament_index_python.packages import get_package_prefix, get_package_share_directory

from gaze_ros.errors import InputError
from gaze_ros.io.display import has_display
from gaze_ros.io.files.atomic import validate_output_paths
from gaze_ros.io.files.video import write_video
from gaze_ros.io.messages.constants import DEFAULT_FRAME_ID
from gaze_ros.io.sources.dispatch import DEMO_BAG, open_source
from gaze_ros.io.sources.playback import STILL_IMAGE_REPEAT_COUNT
from gaze_ros.nodes.common.runner import create_executor, run_node
from gaze_ros.nodes.viewer_node import NAMESPACE, ViewerNode


def _start_process(stack: ExitStack, *command: str) -> subprocess.Popen[bytes]:
    process = stack.enter_context(subprocess.Popen(command))
    # SIGINT would print a traceback if the child's interpreter were still starting.
    stack.callback(process.terminate)
    return process


def _start_node(stack: ExitStack, name: str, **parameters: object) -> subprocess.Popen[bytes]:
    executable = Path(get_package_prefix("gaze_ros"), "lib", "gaze_ros", name)
    arguments = ["--ros-args", "-r", f"__ns:={NAMESPACE}"]
    for key, value in parameters.items():
        text = json.dumps(value, ensure_ascii=False)
        arguments += ["-p", f"{key}:={text}"]
    return _start_process(stack, sys.executable, str(executable), *arguments)


def _run_demo(args: argparse.Namespace, viewer: ViewerNode, stop: Event) -> None:
    input_name = f"/dev/video{args.input}" if args.input.isdecimal() else args.input
    with open_source(input_name) as source:
        validate_output_paths([args.output], source.files)
        first_frame = next(source.frames)
        frame_rate = STILL_IMAGE_REPEAT_COUNT if source.stills else source.rate
    config_directory = Path(get_package_share_directory("gaze_ros"), "config")
    targets = args.targets or (
        str(config_directory / "demo_targets.yaml") if input_name == str(DEMO_BAG) else ""
    )
    executor = create_executor(viewer)

    def spin_until_exit(
        main_process: subprocess.Popen[bytes],
        *other_processes: subprocess.Popen[bytes],
        until: Callable[[], object] = lambda: False,
    ) -> None:
        """Spin until `main_process` exits or `until` returns true."""
        while not (stop.is_set() or main_process.poll() == 0 or until()):
            executor.spin_once(0.05)
            if (
                any(process.poll() for process in (main_process, *other_processes))
                and not stop.is_set()
            ):
                raise InputError("a node has failed; the cause is above")

    with allow_empty_output(stop, lambda: not viewer.has_saved_image), ExitStack() as stack:
        depth_mode = "none" if first_frame.depth is None and not first_frame.depth_error else "auto"
        node_processes = (
            _start_node(
                stack,
                "gaze_node",
                id_prefix="",
                frame_id=DEFAULT_FRAME_ID,
                depth_mode=depth_mode,
                ros4hri=False,
            ),
            _start_node(stack, "attention_node", targets=targets, ros4hri=False),
            _start_node(stack, "marker_node"),
        )
        rviz_process = None
        if has_display() and not args.no_rviz and shutil.which("rviz2"):
            layout = config_directory / "gaze.rviz"
            rviz_process = _start_process(
                stack, "rviz2", "-d", str(layout), "--ros-args", "-r", f"__ns:={NAMESPACE}"
            )
        spin_until_exit(
            *node_processes, until=lambda: all(map(viewer.count_publishers, ("gazes", "attention")))
        )
        with write_video(args.output, frame_rate) as viewer.write_frame:
            if not stop.is_set():
                spin_until_exit(
                    _start_node(stack, "player_node", input=input_name), *node_processes
                )
            for _ in range(10):  # Drain the frames that are still in transit.
                executor.spin_once(0.05)
        viewer.write_frame = None
        print(f"{viewer.frame_count} frames, {len(viewer.person_ids)} people. Saved {args.output}")
        if rviz_process is not None and not stop.is_set():
            print("Looping until you close RViz or press Ctrl-C.")
            spin_until_exit(
                rviz_process,
                _start_node(stack, "player_node", input=input_name, loop=True),
                *node_processes,
            )


def main() -> int:
    """Run the demo and return its exit status."""
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "input",
        nargs="?",
        default=str(DEMO_BAG),
        help="a bag, video, image, directory or webcam; by default two rendered people",
    )
    parser.add_argument("--output", type=Path, default=Path("demo.mp4"), help="the output video")
    parser.add_argument("--targets", metavar="YAML", help="a file of gaze targets")
    parser.add_argument("--no-rviz", action="store_true", help="do not open RViz")
    args = parser.parse_args()
    return run_node("demo", ViewerNode, partial(_run_demo, args))


if __name__ == "__main__":
    sys.exit(main())
