"""The commands' results. Each field is a key of `--json`; the schemas describe them.

Written by tools/python_reports.py. Do not edit.
"""

from dataclasses import dataclass
from typing import Optional


@dataclass(frozen=True)
class Dropped:
    """A target that was left out."""

    target: str
    reason: str
    lists: list[str]


@dataclass(frozen=True)
class Cover:
    """A target that replaces several and runs wherever they do."""

    target: str
    replaces: list[str]
    gives_up: Optional[str]
    needs_rocm: Optional[str]


@dataclass(frozen=True)
class Selection:
    """The targets to build, distribute and test, and an account of every one that is missing."""

    build: list[str]
    dist: list[str]
    test: list[str]
    bundle: Optional[str]
    origins: dict[str, list[str]]
    products: list[str]
    dropped: list[Dropped]
    covers: list[Cover]
    notes: list[str]


@dataclass(frozen=True)
class Arguments:
    """What to pass to a consumer."""

    consumer: str
    version: Optional[str]
    args: list[str]
    env: dict[str, str]
    cache: dict[str, str]
    notes: list[str]
    source: str


@dataclass(frozen=True)
class Gpu:
    """One GPU, or one partition of a GPU."""

    node: int
    target: str
    effective: str
    visible: bool
    target_id: str
    effective_id: str
    modes_reported: bool
    device: Optional[int]
    hidden_by: Optional[str]
    overridden_by: Optional[str]
    name: Optional[str]
    product: Optional[str]
    integrated: bool
    pci_address: Optional[str]
    partition: Optional[int]
    uuid: Optional[str]


@dataclass(frozen=True)
class Finding:
    """One result of a check."""

    severity: str
    rule: str
    message: str
    fix: str
    command: Optional[str]


@dataclass(frozen=True)
class Machine:
    """The GPUs of one machine."""

    gpus: list[Gpu]
    preferred: Optional[str]
    sources: list[str]
    rocm: Optional[str]
    findings: list[Finding]


@dataclass(frozen=True)
class Code:
    """One target's code objects in one file."""

    count: int
    bytes: int
    missing_from: int
    payloads: dict[str, int]
    kernels: Optional[int]
    without_kernels: Optional[list[int]]


@dataclass(frozen=True)
class KpackReference:
    """Where a host file's device code went."""

    kernel_name: str
    search_paths: list[str]
    indexes: list[int]


@dataclass(frozen=True)
class Kernel:
    """A kernel in one file."""

    name: str
    only: Optional[list[str]]


@dataclass(frozen=True)
class File:
    """One file's device code."""

    path: str
    size: int
    host: str
    bundles: int
    stored_bytes: int
    formats: dict[str, int]
    targets: dict[str, Code]
    near_link_limit: Optional[int]
    data: Optional[str]
    kpack: Optional[KpackReference]
    kernels: Optional[list[Kernel]]


@dataclass(frozen=True)
class Tally:
    """A number of code objects or files, and their size."""

    count: int
    bytes: int


@dataclass(frozen=True)
class DataFiles:
    """A directory in which a library keeps files for each target."""

    path: str
    layout: str
    library: str
    targets: dict[str, Tally]


@dataclass(frozen=True)
class Unknown:
    """A file whose device code cannot be told."""

    path: str
    reason: str


@dataclass(frozen=True)
class Problem:
    """Damage, or input that could not be read."""

    path: str
    offset: int
    message: str
    kind: str


@dataclass(frozen=True)
class Inventory:
    """The device code in files, directories and packages."""

    files: list[File]
    data: list[DataFiles]
    unknown: list[Unknown]
    objects_near_link_limit: Optional[int]
    unfollowed: list[str]
    dangling: list[str]
    problems: list[Problem]


@dataclass(frozen=True)
class Rocm:
    """Some ROCm releases."""

    first: str
    last: Optional[str]
    text: str
    runtime: Optional[str]


@dataclass(frozen=True)
class GpuVerdict:
    """The overall verdict for one GPU."""

    name: str
    target: str
    mode: str
    runs: bool
    danger: Optional[str]
    blocked_by: list[str]
    failing_modes: list[str]
    needs_rocm: Optional[str]
    rocm: Optional[Rocm]
    workaround: Optional[str]
    caution: Optional[str]


@dataclass(frozen=True)
class Cell:
    """The verdict for one row and one GPU."""

    verdict: str
    bundles: int
    running: int
    cause: Optional[str]
    reason: Optional[str]
    remedy: Optional[str]


@dataclass(frozen=True)
class Package:
    """The verdicts for a wheel, or for a conda, Debian or RPM package."""

    name: str
    version: str
    cells: list[Cell]


@dataclass(frozen=True)
class Row:
    """The verdicts for one file, or for a set of files that are picked by the GPU's name."""

    path: str
    kind: str
    package: Optional[int]
    project: Optional[str]
    dependency: bool
    targets: list[str]
    extra: list[str]
    cells: list[Cell]


@dataclass(frozen=True)
class Ignored:
    """What one pattern left out."""

    pattern: str
    files: list[str]


@dataclass(frozen=True)
class Remedy:
    """A fix, with what it cures."""

    kind: str
    fix: str
    command: Optional[str]
    gpus: list[str]
    files: list[str]


@dataclass(frozen=True)
class Verification:
    """Whether some files run on some GPUs, what is wrong with the machine, and what to do."""

    passed: bool
    rocm: Optional[Rocm]
    gpus: list[GpuVerdict]
    packages: list[Package]
    files: list[Row]
    without_code: list[str]
    unchecked: list[str]
    ignored: list[Ignored]
    notes: list[str]
    problems: list[Problem]
    findings: list[Finding]
    obstacle: Optional[Finding]
    fixes: list[Remedy]

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True)
class GpuChange:
    """The support for one GPU, before and after."""

    target: str
    products: list[str]
    old: str
    new: str
    causes: list[str]


@dataclass(frozen=True)
class Bytes:
    """One target's uncompressed code and data."""

    target: str
    old: Optional[int]
    new: Optional[int]


@dataclass(frozen=True)
class LibraryChange:
    """A library, data directory or per-GPU set that lost all its device code."""

    path: str
    change: str
    into: list[str]


@dataclass(frozen=True)
class Limit:
    """A move of the oldest or the newest ROCm release that loads everything."""

    old: str
    new: str
    gpus: list[str]
    causes: list[str]


@dataclass(frozen=True)
class Family:
    """A family whose members differ. A GPU that only changes family loses no support."""

    name: str
    gained: list[str]
    lost: list[str]


@dataclass(frozen=True)
class Difference:
    """The differences from the old to the new."""

    lost: list[GpuChange]
    gained: list[GpuChange]
    unchanged: list[GpuChange]
    targets: list[Bytes]
    libraries: list[LibraryChange]
    floors: list[Limit]
    ceilings: list[Limit]
    ignored: list[Ignored]
    families: list[Family]
    notes: list[str]
    problems: list[Problem]


@dataclass(frozen=True)
class PrunedFile:
    """What happened to one file."""

    path: str
    action: str
    before: int
    after: int
    targets: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class Leftover:
    """Code that none of the GPUs would load and that stayed."""

    path: str
    targets: dict[str, int]
    reason: str


@dataclass(frozen=True)
class Note:
    """A remark on one file."""

    path: str
    text: str


@dataclass(frozen=True)
class Pruning:
    """What was removed, or in a dry run would be."""

    keep: list[str]
    output: Optional[str]
    before: int
    after: int
    targets: dict[str, int]
    files: list[PrunedFile]
    kept: list[Leftover]
    notes: list[Note]
    ignored: list[Ignored]


@dataclass(frozen=True)
class Written:
    """One code object, now a file."""

    source: str
    bundle: int
    target: str
    path: str
    bytes: int


@dataclass(frozen=True)
class Extraction:
    """What was extracted."""

    files: list[Written]
    missing: list[str]
    in_kpack: list[str]
    unknown: list[Unknown]
    problems: list[Problem]


@dataclass(frozen=True)
class LintFinding:
    """A mistake, where it stands, and what to do about it."""

    rule: str
    severity: str
    path: str
    line: int
    column: int
    end_column: int
    message: str
    help: Optional[str]
    fixable: bool
    fingerprint: str


@dataclass(frozen=True)
class Remark:
    """Something to say about a whole file."""

    path: str
    message: str


@dataclass(frozen=True)
class Lint:
    """What `lint` found."""

    findings: list[LintFinding]
    fixed: int
    known: int
    problems: list[Remark]
    notes: list[Remark]


@dataclass(frozen=True)
class Cause:
    """One known message, and why it came about."""

    id: str
    line: int
    text: str
    component: str
    role: str
    meaning: str
    cause: str
    confirmed: bool
    target: Optional[str]
    path: Optional[str]
    fixes: list[Remedy]


@dataclass(frozen=True)
class Explanation:
    """The causes of the errors in a log."""

    causes: list[Cause]
    gpus: list[str]
    rocm: Optional[str]
    checked: list[str]
    next: Optional[str]
