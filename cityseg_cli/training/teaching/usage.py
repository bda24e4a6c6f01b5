"""The command that applies a taught model."""

import os
import shlex
import subprocess
from collections.abc import Sequence

from cityseg_cli.inference.options import SegmentOptions


def segment_command(arguments: Sequence[str], options: SegmentOptions) -> str:
    """As this system's shell takes it. The options' labels are a tuple."""
    words = [
        "cityseg",
        "segment",
        *arguments,
        "--model",
        str(options.model),
        "--labels",
        ",".join(options.labels or ()),
    ]
    for name in ("units", "z_units", "crs", "up", "columns"):
        if value := getattr(options.reading, name):
            words.append(f"--{name.replace('_', '-')}={value if isinstance(value, str) else ','.join(value)}")
    words += ["--no-picture"] * (not options.picture) + [f"--votes={options.votes}"] * (options.votes > 1)
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
