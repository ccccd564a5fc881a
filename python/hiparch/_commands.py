"""One function per command. A keyword is the flag of the same name."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from hiparch._process import report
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
    load,
)

if TYPE_CHECKING:
    from typing_extensions import TypeAlias, Unpack

    StrPath: TypeAlias = str | os.PathLike[str]
    Names: TypeAlias = str | Sequence[str]


class CatalogOptions(TypedDict, total=False):
    """Where the catalogs and the project's settings come from."""

    catalog: StrPath | Sequence[StrPath]
    config: StrPath
    no_config: bool


class SelectionOptions(CatalogOptions, total=False):
    """The flags that shape a selection."""

    families: Names
    targets: Names
    dist_families: Names
    dist_targets: Names
    test_families: Names
    test_targets: Names
    bundle_name: str
    project: str
    exclude: Names
    fallback: Names
    allow_empty: bool
    sanitizer: bool
    cover: bool


def resolve(*names: str, **options: Unpack[SelectionOptions]) -> Selection:
    """The build, dist and test lists. With no names, `hiparch.toml` gives them."""
    data = report("resolve", names, _overriding(options))
    return load(Selection, data, dropped=[load(Dropped, row) for row in data["dropped"]])


def args(
    consumer: str,
    *names: str,
    sram_ecc: Names = (),
    reconfigure: bool = False,
    **options: Unpack[SelectionOptions],
) -> Arguments:
    """The selection, spelled for a consumer such as `"rocfft@6.2"` or `"pytorch"`."""
    flags = {"sram_ecc": sram_ecc, "reconfigure": reconfigure, **_overriding(options)}
    return load(Arguments, report("args", [consumer, *names], flags))


def gpus(
    *,
    topology: StrPath | None = None,
    from_file: StrPath | None = None,
    **options: Unpack[CatalogOptions],
) -> list[Gpu]:
    """This machine's GPUs, or recorded ones. A malformed or unsafe override raises."""
    data = report("gpus", [], {"topology": topology, "from": from_file, **options})
    return [load(Gpu, row) for row in data["gpus"]]


def inspect(*paths: StrPath, check: bool = False, **options: Unpack[CatalogOptions]) -> Inventory:
    """The device code in files, folders and packages. Unreadable or damaged input raises."""
    data = report("inspect", paths, {"check": check, **options})
    return Inventory(
        files=[load(File, row, targets=_code(row)) for row in data["files"]],
        data=[load(DataFiles, row, targets=_code(row)) for row in data["data"]],
        unknown=[load(Unknown, row) for row in data["unknown"]],
    )


def verify(
    *paths: StrPath,
    gpus: Names = (),
    exact: bool = False,
    rocm: str | None = None,
    ignore: str | Sequence[str] = (),
    **options: Unpack[CatalogOptions],
) -> Verification:
    """Whether the files run on `gpus`, which is `--for`. A no is a false result; trouble raises."""
    flags = {"for": gpus, "exact": exact, "rocm": rocm, "ignore": ignore, **options}
    data = report("verify", paths, flags, worst=1)
    return Verification(
        passed=data["pass"],
        gpus=[load(GpuVerdict, row) for row in data["gpus"]],
        files=[
            load(Row, row, cells=[load(Cell, cell) for cell in row["cells"]])
            for row in data["files"]
        ],
        without_code=data["without_code"],
        notes=data["notes"],
    )


def _code(row: dict[str, Any]) -> dict[str, Code]:
    return {target: load(Code, share) for target, share in row["targets"].items()}


def _overriding(options: SelectionOptions) -> dict[str, Any]:
    """A switch that is given as False must be passed on, to override `hiparch.toml`."""
    off = {
        name: "false"
        for name in ("allow_empty", "sanitizer", "cover")
        if options.get(name) is False
    }
    return {**options, **off}
