"""The speed of every interface and of the baselines, in one run.

Usage: python benchmarks/interfaces.py
"""

import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for name in ("speed.py", "node.py", "command.py", "evaluation.py", "analysis.py"):
        print(f"\n# {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(name)], check=True)
