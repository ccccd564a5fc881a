"""Times commands with hyperfine and prints each beside its peer, as Markdown."""

import json
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests import provision

# A string is run by bash; a sequence is run directly.
Command = str | Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    """Seconds per run: the median wall time, and the mean CPU time of all threads."""

    wall: float
    cpu: float


def measure(
    command: Command,
    *,
    runs: int = 10,
    warmup: int = 1,
    prepare: Command | None = None,
    cwd: Path | None = None,
    code: int = 0,
) -> Timing:
    """Time a command that must exit with `code`. `prepare` runs untimed before each run."""
    with tempfile.NamedTemporaryFile(suffix=".json") as export:
        options = [
            "-N",
            "-i",
            f"--runs={runs}",
            f"--warmup={warmup}",
            f"--export-json={export.name}",
        ]
        if prepare:
            options.append(f"--prepare={_line(prepare)}")
        provision.call("hyperfine", *options, _line(command), cwd=cwd)
        result = json.load(export)["results"][0]
    if set(result["exit_codes"]) != {code}:
        raise RuntimeError(f"{_line(command)} exited with {set(result['exit_codes'])}, not {code}")
    return Timing(result["median"], result["user"] + result["system"])


def peak_megabytes(command: Command, cwd: Path | None = None) -> float:
    """The largest resident size during one run."""
    with tempfile.NamedTemporaryFile("r") as log:
        words = ["/usr/bin/time", "-f%M", "-o", log.name, *shlex.split(_line(command))]
        subprocess.run(
            words, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False
        )
        return int(log.read().split()[-1]) * 1024 / 1e6


def compare(work: str, ours: Timing, peer: str, theirs: Timing, goal: str = "") -> float:
    """Print one row, and return how many times faster hiparch was."""
    ratio = theirs.wall / ours.wall
    row(work, duration(ours.wall), peer, duration(theirs.wall), f"{ratio:.1f}x", goal)
    return ratio


def figure(work: str, value: str, goal: str = "") -> None:
    """Print a row that has no peer."""
    row(work, value, "", "", "", goal)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _line(command: Command) -> str:
    return shlex.join(["bash", "-c", command] if isinstance(command, str) else map(str, command))
