"""Asks AMD's own comgr library which code the HIP runtime would pick. No GPU is involved."""

import functools
import hashlib
import os
import subprocess
import sys
from pathlib import Path

from tests import provision

SOURCE = Path(__file__).parent / "runtime" / "stand_in.c"
ROCM = "6.3.3"

# comgr brings its own LLVM and C++ library, so it gets a process of its own.
PICK = """
import ctypes, sys
pick = ctypes.CDLL(sys.argv[1]).pick
pick.restype = ctypes.c_uint64
for path in sys.argv[3:]:
    bundle = open(path, "rb").read() + bytes(4096)
    print(*(pick(bundle, device.encode()) for device in sys.argv[2].split()))
"""


@functools.cache
def stand_in() -> Path:
    """The library that stands in for the runtime's registration calls."""

    def compile_into(folder: Path) -> None:
        prefix = provision.conda("comgr", f"rocm-comgr={ROCM}")
        flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        flags += ["-lamd_comgr", "-O2", "-shared", "-fPIC"]
        provision.call("cc", SOURCE, *flags, "-o", folder / "libstand_in.so")

    digest = hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:12]
    return provision.cached(f"comgr/{digest}", compile_into) / "libstand_in.so"


def picks(bundles: list[Path], devices: list[str]) -> list[list[int]]:
    """For each bundle file and device, a hash of the code that comgr picks, or 0."""
    text = provision.call(sys.executable, "-c", PICK, stand_in(), " ".join(devices), *bundles)
    return [[int(word) for word in line.split()] for line in text.splitlines()]


def registered(path: Path, device: str) -> list[int]:
    """Load a library or run a program, and return the same for each bundle that it registers."""
    load = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])"]
    command = [*load, str(path)] if ".so" in path.name else [str(path)]
    env = os.environ | {"LD_PRELOAD": str(stand_in()), "STAND_IN_DEVICE": device}
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
    return [int(line, 16) for line in done.stdout.split()]
