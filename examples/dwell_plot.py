"""Plot each person's dwell time on each target.

Usage: python examples/dwell_plot.py VIDEO TARGETS.yaml PLOT.png
"""

import sys

import gaze_ros

video_path, targets_path, plot_path = sys.argv[1:]
summary = gaze_ros.analyze_recording(video_path, targets=targets_path).summary
dwell_times = summary.pivot(index="target", columns="person", values="dwell_time")
axes = dwell_times.plot.bar(ylabel="dwell time (s)", rot=0)
axes.figure.savefig(plot_path)
