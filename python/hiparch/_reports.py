"""The commands' results. Their fields are keys of the `--json` output."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")


def load(kind: type[T], data: dict[str, Any], **parts: Any) -> T:
    """A dataclass from the keys that it has. `parts` gives the fields that need converting."""
    names = (field.name for field in fields(kind))
    return kind(**{name: parts[name] if name in parts else data[name] for name in names})


@dataclass(frozen=True)
class Dropped:
    """A target that was asked for and left out."""

    target: str
    reason: str
    lists: list[str]


@dataclass(frozen=True)
class Selection:
    """The targets to build, distribute and test."""

    build: list[str]
    dist: list[str]
    test: list[str]
    bundle: str | None
    dropped: list[Dropped]
    notes: list[str]


@dataclass(frozen=True)
class Arguments:
    """What to pass to a consumer: unquoted words, and environment variables."""

    args: list[str]
    env: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Gpu:
    """A device. `effective` is its processor after any override."""

    node: int
    target: str
    effective: str
    visible: bool
    name: str | None
    integrated: bool


@dataclass(frozen=True)
class Code:
    """One target's share of a file or folder. `bytes` is the uncompressed size."""

    count: int
    bytes: int


@dataclass(frozen=True)
class File:
    """A file with device code. In its path, `!` stands before each archive member."""

    path: str
    bundles: int
    targets: dict[str, Code]


@dataclass(frozen=True)
class DataFiles:
    """A folder of per-target data, such as Tensile's."""

    path: str
    layout: str
    targets: dict[str, Code]


@dataclass(frozen=True)
class Unknown:
    """A file that may hold device code which cannot be listed."""

    path: str
    reason: str


@dataclass(frozen=True)
class Inventory:
    """The device code in files, folders and packages."""

    files: list[File]
    data: list[DataFiles]
    unknown: list[Unknown]


@dataclass(frozen=True)
class GpuVerdict:
    """Whether everything runs on one GPU."""

    name: str
    target: str
    runs: bool
    failing_modes: list[str]
    workaround: str | None


@dataclass(frozen=True)
class Cell:
    """Whether one file runs on one GPU."""

    verdict: str
    reason: str | None
    remedy: str | None


@dataclass(frozen=True)
class Row:
    """One file, with a cell for each GPU. `extra` is the code that none of them could use."""

    path: str
    targets: list[str]
    extra: list[str]
    cells: list[Cell]


@dataclass(frozen=True)
class Verification:
    """The GPU-by-file grid. It is true if it passed."""

    passed: bool
    gpus: list[GpuVerdict]
    files: list[Row]
    without_code: list[str]
    notes: list[str]

    def __bool__(self) -> bool:
        return self.passed
