"""Choose AMD GPU targets, spell them for a build, and check the binaries.

A thin layer over the `hiparch` program. Each function is the command of the same name.

>>> import hiparch
>>> hiparch.resolve("gfx120X-all").build
['gfx1200', 'gfx1201']
"""

from hiparch._commands import SelectionOptions, args, gpus, inspect, resolve, verify
from hiparch._process import HiparchError, HiparchWarning, binary
from hiparch._reports import (
    Arguments,
    Cell,
    Code,
    DataFiles,
    Dropped,
    File,
    Gpu,
    GpuVerdict,
    Inventory,
    Row,
    Selection,
    Unknown,
    Verification,
)

__all__ = [
    "Arguments",
    "Cell",
    "Code",
    "DataFiles",
    "Dropped",
    "File",
    "Gpu",
    "GpuVerdict",
    "HiparchError",
    "HiparchWarning",
    "Inventory",
    "Row",
    "Selection",
    "SelectionOptions",
    "Unknown",
    "Verification",
    "args",
    "binary",
    "gpus",
    "inspect",
    "resolve",
    "verify",
]
