"""`resolve` beside CMake running TheRock's file, and its growth with the catalog."""

from pathlib import Path

from bench import harness
from tests import provision


def main(scratch: Path) -> None:
    provision.apt("cmake")
    resolve: list[str | Path] = [provision.hiparch(), "resolve", "--no-config"]
    reference = provision.shared("reference/therock_amdgpu_targets.cmake")
    oracle = provision.shared("reference/select.cmake")
    cmake = harness.measure(
        ["cmake", "-DTHEROCK_AMDGPU_FAMILIES=gfx110X-all", "-P", oracle], runs=100
    )

    cases: list[tuple[str, list[str | Path], str]] = [
        ("a family", ["gfx110X-all"], "4x"),
        ("a family of TheRock's file", ["gfx110X-all", "--catalog", reference], "4x"),
        ("a product", ["RX 7900 XT"], ""),
    ]
    for work, arguments, goal in cases:
        ours = harness.measure(resolve + arguments, runs=300, warmup=20)
        harness.compare(f"resolve {work}", ours, "cmake -P", cmake, goal)

    forms = {
        "cmake": 'therock_add_amdgpu_target(x{0} "X" FAMILY lab lab{1} EXCLUDE_TARGET_PROJECTS p{1})\n',
        "toml": '[[target]]\nname = "x{0}"\nfamilies = ["lab", "lab{1}"]\nexclude.p{1} = ""\n',
    }
    for form, row in forms.items():
        for size in (1_000, 10_000):
            catalog = scratch / f"catalog.{form}"
            catalog.write_text("".join(row.format(n, n // 10) for n in range(size)))
            timing = harness.measure(
                [*resolve, "lab", "--project=p1", "--catalog", catalog], runs=20
            )
            harness.figure(
                f"resolve {size:,} targets, {form}", harness.duration(timing.wall), "linear"
            )
