"""`hiparch verify`, which decodes all the code, beside LLVM's lister."""

from pathlib import Path

from bench import harness
from bench.inspect import READOBJ, jax_library, rocsparse_library
from tests import provision


def main(_scratch: Path) -> None:
    provision.apt("llvm-22")
    for work, library, goal in [
        ("Compressed library (JAX)", jax_library(), "3x"),
        ("Plain library (rocSPARSE)", rocsparse_library(), ""),
    ]:
        verify: list[str | Path] = [provision.hiparch(), "verify", library, "--for", "gfx1030"]
        theirs = harness.measure([READOBJ, "--offloading", library], runs=5)
        harness.compare(work, harness.measure(verify), READOBJ, theirs, goal)
        harness.figure("Its peak memory", f"{harness.peak_megabytes(verify):.0f} MB")
