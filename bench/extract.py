"""`hiparch extract` on a compressed library, beside llvm-objdump."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from bench import harness
from bench.inspect import jax_library
from tests import provision

OBJDUMP = "llvm-objdump-22"


def code_objects(paths: Iterable[Path]) -> Counter[bytes]:
    """The hashes of those files that are ELF files."""
    contents = (path.read_bytes() for path in paths)
    return Counter(hashlib.sha256(data).digest() for data in contents if data[:4] == b"\x7fELF")


def main(scratch: Path) -> None:
    provision.apt("llvm-22")
    # llvm-objdump writes beside its input.
    library, out = scratch / "library.so", scratch / "out"
    os.symlink(jax_library(), library)
    clear = f"rm -rf {out} {library}.*"

    theirs = harness.measure([OBJDUMP, "--offloading", library], runs=3, prepare=clear)
    their_objects = code_objects(scratch.glob("library.so.*"))
    extract: list[str | Path] = [provision.hiparch(), "extract", library, "-o", out]
    ours = harness.measure(extract, runs=3, prepare=clear)
    our_objects = code_objects(out.rglob("*.co"))
    harness.compare("Compressed library (JAX)", ours, OBJDUMP, theirs, "2x")
    right = (our_objects & their_objects).total()
    harness.row("Code objects written", str(our_objects.total()), OBJDUMP, str(right), "", "1215")

    provision.call("rm", "-rf", out)
    harness.figure("Peak resident memory", f"{harness.peak_megabytes(extract):.0f} MB", "300 MB")
