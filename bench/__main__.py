"""`python3 -m bench [TOPIC...]` runs the benchmarks. Each topic is a module with a `main`."""

import importlib
import sys
import tempfile
from pathlib import Path

from bench import harness
from tests import provision

modules = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
topics = sys.argv[1:] or [name for name in modules if name != "harness"]
provision.apt("hyperfine", "time")
for topic in topics:
    print(f"\n### {topic}\n")
    harness.row("Work", "hiparch", "Peer", "Its time", "Ratio", "Goal")
    harness.row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as scratch:
        importlib.import_module(f"bench.{topic}").main(Path(scratch))
