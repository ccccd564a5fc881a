"""The command line and the drop-in against TheRock's own file, run by CMake."""

import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import provision

REFERENCE = provision.shared("reference/therock_amdgpu_targets.cmake")
ORACLE = provision.shared("reference/select.cmake")
FLAGS = {
    "THEROCK_AMDGPU_FAMILIES": "--families",
    "THEROCK_AMDGPU_TARGETS": "--targets",
    "THEROCK_DIST_AMDGPU_FAMILIES": "--dist-families",
    "THEROCK_DIST_AMDGPU_TARGETS": "--dist-targets",
    "THEROCK_TEST_AMDGPU_FAMILIES": "--test-families",
    "THEROCK_TEST_AMDGPU_TARGETS": "--test-targets",
    "THEROCK_AMDGPU_DIST_BUNDLE_NAME": "--bundle-name",
}
BUNDLE = "THEROCK_AMDGPU_DIST_BUNDLE_NAME"
BUILD = ("THEROCK_AMDGPU_FAMILIES", "THEROCK_AMDGPU_TARGETS")
CALLS = re.findall(
    r'(?m)^therock_add_amdgpu_target\((\w+) ".*" FAMILY ([^)\n]*)', REFERENCE.read_text()
)
TARGETS = [target for target, _ in CALLS]
FAMILIES = sorted({family for _, families in CALLS for family in families.split()})
UNKNOWN = ["gfx9999", "gfx120X-dgpu"]

# Prints every global property that the reference documents.
PROPERTIES = """
cmake_minimum_required(VERSION 3.25)
include("${REGISTRY}")
therock_add_amdgpu_target(gfx9999 "Lab; \\"one\\" \\${x}" FAMILY lab dgpu-all EXCLUDE_TARGET_PROJECTS rccl)
macro(show name)
  get_property(value GLOBAL PROPERTY THEROCK_AMDGPU_${name})
  message(STATUS "${name}=${value}")
endmacro()
show(TARGET_FAMILIES)
foreach(name IN LISTS value)
  show(TARGET_FAMILY_${name})
  show(TARGET_NAME_${name})
  therock_get_amdgpu_target_name(label ${name})
  message(STATUS "${label}")
endforeach()
foreach(name rccl rccl-tests hipBLASLt hipSPARSELt composable_kernel rocWMMA rocprofiler-compute)
  show(PROJECT_TARGET_EXCLUDES_${name})
endforeach()
show(TARGETS)
"""


@pytest.fixture
def drop_in(prefix):
    return prefix / "lib/cmake/hiparch/therock_amdgpu_targets.cmake"


@pytest.fixture
def select(run):
    """The variables that a registry file leaves behind, or None if it stops."""

    def variables(registry, settings, *options):
        defines = [f"-D{name}={';'.join(words)}" for name, words in settings.items()]
        done = run("cmake", f"-DREGISTRY={registry}", *defines, *options, "-P", ORACLE, code=None)
        return (
            None
            if done.returncode
            else dict(re.findall(r"(?m)^-- (THEROCK_\w+)=(.*)$", done.stdout))
        )

    return variables


def random_settings(seed):
    rng = random.Random(seed)
    settings = {}
    for name in FLAGS:
        if name == BUNDLE:
            if rng.random() < 0.5:
                settings[name] = [rng.choice(["custom", "gfx94X-dcgpu", "two words"])]
        elif rng.random() < (0.6 if name in BUILD else 0.3):
            pool = FAMILIES + TARGETS if name.endswith("FAMILIES") else TARGETS
            words = rng.choices(pool, k=rng.choice([0, 1, 1, 1, 2, 4]))
            if rng.random() < 0.04:
                words.insert(0, rng.choice(UNKNOWN))
            if words and rng.random() < 0.1:
                words.append(words[0])
            settings[name] = words
    return settings


def expected(select, settings):
    """The reference's answer, with the two deliberate differences that exact names can meet."""
    loose = settings.get("THEROCK_DIST_AMDGPU_TARGETS", []) + settings.get(
        "THEROCK_TEST_AMDGPU_TARGETS", []
    )
    if set(loose) & set(UNKNOWN):
        return None
    seen = set()
    once = {
        name: [w for w in settings.get(name, []) if not (w in seen or seen.add(w))]
        for name in BUILD
    }
    return select(REFERENCE, settings | once)


def test_a_thousand_random_settings_agree(select, hiparch, drop_in):
    def check(seed):
        settings = random_settings(seed)
        truth = expected(select, settings)
        assert select(drop_in, settings) == truth, settings

        flags = [f"{FLAGS[name]}={';'.join(words)}" for name, words in settings.items()]
        if truth is None:
            hiparch("resolve", *flags, code=2)
            return False
        report = hiparch.json("resolve", *flags)
        for key, infix in [("build", ""), ("dist", "DIST_"), ("test", "TEST_")]:
            assert report[key] == truth[f"THEROCK_{infix}AMDGPU_TARGETS_SPACES"].split(), settings
        assert report["bundle"] == (truth[BUNDLE] or None), settings
        return True

    with ThreadPoolExecutor(2) as pool:
        accepted = sum(pool.map(check, range(1000)))
    assert 400 < accepted < 800


def test_the_deliberate_differences(select, drop_in, hiparch):
    unknown = {BUILD[0]: ["gfx942"], "THEROCK_DIST_AMDGPU_TARGETS": ["gfx9999"]}
    assert select(REFERENCE, unknown) and not select(drop_in, unknown)
    hiparch("resolve", "all", "--project=in", "--catalog", REFERENCE, code=2)
    for words in (["gfx942", "gfx942"], ["MI300X"], ["GFX942"]):
        assert select(REFERENCE, {BUILD[0]: words}) is None
        assert select(drop_in, {BUILD[0]: words}) == select(REFERENCE, {BUILD[0]: ["gfx942"]})


def test_the_drop_in_sets_the_same_properties(run, tmp_path, drop_in):
    (tmp_path / "show.cmake").write_text(PROPERTIES)
    ours, theirs = (
        run("cmake", f"-DREGISTRY={file}", "-P", "show.cmake").stdout
        for file in (drop_in, REFERENCE)
    )
    assert ours == theirs
    assert "TARGET_FAMILY_lab=gfx9999" in ours


def test_custom_targets_take_part(select, hiparch, run, tmp_path, drop_in):
    custom = tmp_path / "therock_custom_amdgpu_targets.cmake"
    custom.write_text('therock_add_amdgpu_target(gfxLab "Lab" FAMILY gfx120X-all gfx942)\n')
    copy = shutil.copy(REFERENCE, tmp_path)
    for settings in ({BUILD[0]: ["gfx120X-all"]}, {BUILD[0]: ["gfx942"]}, {BUILD[1]: ["gfx942"]}):
        truth = select(REFERENCE, settings, f"-DCMAKE_MODULE_PATH={tmp_path}")
        assert "gfxLab" in truth["THEROCK_TEST_AMDGPU_TARGETS"]
        assert select(drop_in, settings, f"-DCMAKE_MODULE_PATH={tmp_path}") == truth
        both = [f"-DCMAKE_MODULE_PATH={tmp_path}", f"-DHIPARCH_CATALOGS={copy}"]
        assert select(drop_in, settings, *both) == truth
        ((name, (word,)),) = settings.items()
        for catalog in (copy, custom):
            report = hiparch.json("resolve", FLAGS[name], word, "--catalog", catalog)
            assert report["build"] == truth["THEROCK_AMDGPU_TARGETS"].split(";")

    custom.write_text('therock_add_amdgpu_target(gfx942 "Again")\n')
    done = run(
        "cmake", f"-DREGISTRY={drop_in}", f"-DCMAKE_MODULE_PATH={tmp_path}", "-P", ORACLE, code=1
    )
    assert "gfx942 is already defined" in done.stderr


def test_the_built_in_registry_is_the_reference(hiparch):
    def registry(*flags):
        rows = hiparch.json("list", *flags)["targets"]
        for exclusion in (exclusion for row in rows for exclusion in row["exclusions"]):
            del exclusion["revision"]
        return rows

    assert registry() == registry("--catalog", REFERENCE)
    assert [row["target"] for row in registry()] == TARGETS
    assert len(TARGETS) == 27
