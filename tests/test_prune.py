"""Pruned files against real linkers, loaders, strippers, package tools and comgr."""

import filecmp
import gzip
import hashlib
import os
import resource
import shutil
import signal
import zipfile
from pathlib import Path

import pytest

from tests import comgr, fixtures, provision

KEPT, DROPPED = "gfx1100", "gfx90a:sramecc+:xnack+"
UNITS = "plain.o second.o compressed_v2.o third.o"
STRIPPERS = ["strip", "llvm-strip-22", "patchelf --set-rpath /a/long/path/that/needs/more/room"]


@pytest.fixture(scope="module", autouse=True)
def tools():
    provision.apt("binutils", "patchelf", "unzip", "zip", "zstd", "xz-utils", "bzip2")
    provision.apt("libamdhip64-5", "python3-wheel", *fixtures.PACKAGES)


@pytest.fixture
def llvm(tmp_path):
    """Runs an LLVM tool in a copy of the fixtures."""
    shutil.copytree(fixtures.build(), tmp_path, dirs_exist_ok=True)
    (tmp_path / "main.c").write_text("int main(void) { return 0; }\n")
    return lambda line: fixtures.llvm(22, line, tmp_path)


def link(llvm, inputs, output, flags=""):
    runtime = f"{comgr.stand_in()} -Wl,--allow-shlib-undefined"
    llvm(f"clang {flags} main.c {inputs} {runtime} -o {output}")


def assert_loads_alike(original, pruned, kept=KEPT, dropped=DROPPED):
    before = comgr.registered(original, kept)
    assert before and all(before)
    assert comgr.registered(pruned, kept) == before
    assert any(comgr.registered(original, dropped))
    assert not any(comgr.registered(pruned, dropped))
    return before


def assert_survives_stripping(run, pruned, expected, device=KEPT):
    for stripper in STRIPPERS:
        copy = shutil.copy(pruned, run.folder / f"stripped-{pruned.name}")
        assert run(*stripper.split(), copy).stderr == ""
        assert comgr.registered(copy, device) == expected


@pytest.mark.parametrize(
    "linker",
    ["bfd", "gold", "lld", "lld -Wl,-z,pack-relative-relocs", "bfd -Wl,-z,pack-relative-relocs"],
)
@pytest.mark.parametrize("kind", ["-shared", "-pie", "-no-pie"])
def test_linked_files_get_shorter_and_still_run(hiparch, run, llvm, linker, kind):
    name = "lib.so" if kind == "-shared" else "program"
    link(llvm, UNITS, name, f"{kind} -fuse-ld={linker}")
    original, pruned = run.folder / name, run.folder / "out" / name
    report = hiparch.json("prune", name, "--keep", KEPT, "-o", "out/")
    assert [file["action"] for file in report["files"]] == ["cut"]
    assert report["after"] == pruned.stat().st_size <= original.stat().st_size - 5 * 4096
    assert run("readelf", "-a", pruned).stderr == ""
    hiparch("verify", pruned, "--for", KEPT, "--exact")
    assert_survives_stripping(run, pruned, assert_loads_alike(original, pruned))


def test_pruning_in_two_steps_gives_a_working_file(hiparch, run, llvm):
    link(llvm, "plain.o third.o", "lib.so", "-shared")
    hiparch("prune", "lib.so", "--keep", KEPT, "gfx942", "-o", "one.so")
    assert (
        hiparch.json("prune", "one.so", "--keep", KEPT, "-o", "two.so")["files"][0]["action"]
        == "cut"
    )
    assert_loads_alike(run.folder / "lib.so", run.folder / "two.so")


def test_a_library_that_auditwheel_repaired_gets_shorter(hiparch, run, llvm):
    link(llvm, UNITS, "lib.so", "-shared")
    run("patchelf", "--set-soname", "lib-0123abcd.so", "--set-rpath", "$ORIGIN/../a.libs", "lib.so")
    original = run.folder / "lib.so"
    # patchelf 0.19 leaves this byte, and Debian's older one does not.
    original.write_bytes(original.read_bytes() + b"\0")
    report = hiparch.json("prune", "lib.so", "--keep", KEPT, "-o", "out.so")
    assert report["files"][0]["action"] == "cut"
    assert_loads_alike(original, run.folder / "out.so")


@pytest.mark.parametrize("name", ["in.zip", "in.gz", "in.zst", "in.xz"])
def test_an_archive_that_loses_little_code_does_not_grow(hiparch, run, llvm, name):
    link(llvm, UNITS, "lib.so", "-shared")
    # Megabytes of real machine code stand for the host part of a large library.
    host_code = Path("/usr/bin/python3").read_bytes()
    content = (run.folder / "lib.so").read_bytes() + host_code
    if name.endswith(".gz"):
        (run.folder / name).write_bytes(gzip.compress(content, 6))
    elif name.endswith(".zip"):
        with zipfile.ZipFile(run.folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("lib.so", content)
    else:
        (run.folder / "in").write_bytes(content)
        run(*(["zstd", "-17"] if name.endswith(".zst") else ["xz", "-9e"]), "in")
    report = hiparch.json("prune", name, "--keep", KEPT, "-o", "out")
    assert report["files"]
    assert report["after"] < report["before"]


def test_a_file_that_grows_all_the_same_gets_a_note(hiparch, run, llvm):
    link(llvm, UNITS, "in", "-shared")
    with open(run.folder / "in", "ab") as file:
        file.write(Path("/usr/bin/python3").read_bytes()[: 2 << 20])
    run("xz", "--x86", "--lzma2", "in")
    report = hiparch.json("prune", "in.xz", "--keep", KEPT, "-o", "out")
    assert report["after"] > report["before"]
    assert "it has grown" in report["notes"][0]["text"]


def test_a_linked_rdc_library(hiparch, run, llvm):
    report = hiparch.json("prune", "rdc.so", "--keep", KEPT, "-o", "out.so")
    assert report["files"][0]["action"] == "cut"
    assert_loads_alike(run.folder / "rdc.so", run.folder / "out.so")


@pytest.mark.parametrize(
    ("flags", "after", "cause"),
    [
        ("-fuse-ld=bfd -Wl,--build-id=none", "", "no program header to spare"),
        ("-fPIC peek.c", "", "relocation of unknown purpose"),
        ("-fPIC peek.c -Wl,-z,pack-relative-relocs", "", "relocation of unknown purpose"),
        ("-Wl,-z,max-page-size=0x200000", "", "alignment"),
        ("", "llvm-objcopy --strip-sections lib.so", "no section headers"),
        ("", "sh -c 'echo payload >> lib.so'", "appended"),
    ],
)
def test_an_unsafe_cut_becomes_zeros_and_says_why(hiparch, run, llvm, flags, after, cause):
    (run.folder / "peek.c").write_text(
        'static const char start[0] __attribute__((section(".hip_fatbin"), used));\n'
        "const char *peek = start;\n"
    )
    link(llvm, UNITS, "lib.so", f"-shared {flags}")
    llvm(after or "true")
    done = hiparch("prune", "lib.so", "--keep", KEPT, "-o", "out.so")
    assert "zeroed" in done.stdout and cause in done.stderr
    original, pruned = run.folder / "lib.so", run.folder / "out.so"
    assert pruned.stat().st_size == original.stat().st_size
    assert_loads_alike(original, pruned)


@pytest.mark.parametrize("make", ["ar rc in", "llvm-ar rc in", "ld -r -o in"])
def test_objects_and_archives_still_link(hiparch, run, llvm, make):
    llvm(f"{make} {UNITS}")
    report = hiparch.json("prune", "in", "--keep", KEPT, "-o", "out")
    assert report["after"] <= report["before"] - 5 * 4096
    # Members are pulled in through the symbol table, so its offsets have to be right.
    wanted = " ".join(f"-Wl,-u,store_{name.removesuffix('.o')}" for name in UNITS.split())
    for linker in ("bfd", "lld"):
        link(llvm, "in", "before", f"{wanted} -fuse-ld={linker}")
        link(llvm, "out", "after", f"{wanted} -fuse-ld={linker}")
        assert len(assert_loads_alike(run.folder / "before", run.folder / "after")) == 4


def test_the_bundler_reads_a_pruned_rdc_archive(hiparch, run, llvm):
    hiparch("prune", "rdc.a", "--keep", KEPT, "-o", "out.a")
    assert (run.folder / "out.a").stat().st_size < (run.folder / "rdc.a").stat().st_size
    unbundle = f"clang-offload-bundler --unbundle --type=a --targets=hip-amdgcn-amd-amdhsa--{KEPT}"
    llvm(f"{unbundle} --input=rdc.a --output=before.a")
    llvm(f"{unbundle} --input=out.a --output=after.a")
    assert len(run("ar", "t", "after.a").stdout.split()) == 2
    assert filecmp.cmp(run.folder / "before.a", run.folder / "after.a", shallow=False)


@pytest.mark.parametrize(
    ("name", "flags"), [("rdc.o", ""), ("new_driver.o", "--offload-new-driver")]
)
def test_rdc_objects_still_link(hiparch, run, llvm, name, flags):
    report = hiparch.json("prune", name, "--keep", KEPT, "-o", f"out/{name}")
    assert report["after"] < report["before"] and report["kept"] == []
    assert all(list(file["targets"]) == [KEPT] for file in hiparch.json("inspect", "out")["files"])
    driver = f"clang --hip-link -fgpu-rdc -nogpulib -no-hip-rt {flags} {fixtures.ONE} -shared"
    llvm(f"{driver} {name} -o before.so")
    llvm(f"{driver} out/{name} -o after.so")
    expected = comgr.registered(run.folder / "before.so", KEPT)
    assert expected and all(expected)
    assert comgr.registered(run.folder / "after.so", KEPT) == expected


@pytest.mark.parametrize("version", [19, 22])
def test_clang_reads_pruned_bundle_files(hiparch, run, llvm, version):
    source = f"-x hip -nogpulib -nogpuinc -c {fixtures.KERNELS / 'store.hip'} -DNAME=k"
    flags = f"{fixtures.THREE} --cuda-device-only --offload-compress"
    fixtures.llvm(version, f"clang {source} {flags} -o packed.hipfb", run.folder)
    for name in ("bundle.hipfb", "packed.hipfb"):
        hiparch("prune", name, "--keep", KEPT, "-o", "out.hipfb", "--force")
        assert (run.folder / "out.hipfb").read_bytes()[:8] == (run.folder / name).read_bytes()[:8]
        unbundle = (
            f"clang-offload-bundler --unbundle --type=o --targets=hipv4-amdgcn-amd-amdhsa--{KEPT}"
        )
        llvm(f"{unbundle} --input={name} --output=before")
        llvm(f"{unbundle} --input=out.hipfb --output=after")
        assert filecmp.cmp(run.folder / "before", run.folder / "after", shallow=False)


def test_windows_objects_and_libraries_still_link(hiparch, run, llvm):
    llvm("llvm-lib /out:in.lib windows.obj")
    lld = "lld-link /dll /noentry /nodefaultlib /force:unresolved /opt:noref /debug /include:store_windows"
    for name in ("windows.obj", "in.lib"):
        report = hiparch.json("prune", name, "--keep", KEPT, "-o", f"out/{name}")
        assert report["files"][0]["action"] == "cut"
        llvm(f"{lld} out/{name} /out:linked.dll")
        hiparch("verify", "linked.dll", "--for", KEPT, "--exact")


def test_a_signed_windows_program_runs_under_wine_and_can_be_signed_again(hiparch, run, llvm):
    provision.apt("wine", "wine64", "osslsigncode", "openssl")
    clang = "clang --target=x86_64-pc-windows-msvc -c"
    source = f"-x hip -nogpulib -nogpuinc {fixtures.KERNELS / 'store.hip'} {fixtures.THREE}"
    for name in "abc":
        llvm(f"{clang} {source} -DNAME={name} -o {name}.obj")
    llvm(f"{clang} {comgr.SOURCE.with_name('windows.c')} -o main.obj")
    llvm("lld-link /entry:start /subsystem:console /nodefaultlib /debug main.obj a.obj b.obj c.obj")
    llvm("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem")
    sign = "osslsigncode sign -certs cert.pem -key key.pem"
    llvm(f"{sign} -in main.exe -out in.exe")

    # Clang sorts a bundle's entries by name, so gfx942 is the last.
    done = hiparch("prune", "in.exe", "--keep", "gfx942", "-o", "out.exe")
    assert " cut " in done.stdout and "signature" in done.stderr
    llvm(f"{sign} -in out.exe -out signed.exe")
    llvm("osslsigncode verify -CAfile cert.pem -in signed.exe")
    assert "main.pdb" in run("llvm-readobj-22", "--coff-debug-directory", "out.exe").stdout
    wine = {"WINEPREFIX": run.folder / "wine", "WINEDEBUG": "-all"}
    expected = run("wine", "in.exe", code=None, env=wine).returncode
    assert expected >= 100
    run("wine", "out.exe", code=expected, env=wine)
    run("wineserver", "--wait", env=wine)
    shutil.rmtree(wine["WINEPREFIX"])


def windows_picks(run, path, device):
    """What comgr picks where each wrapper of a PE image points, going by LLVM's reader."""
    dump = run("llvm-readobj-22", "--file-headers", "--sections", path).stdout

    def fields(name):
        return [line.split()[1] for line in dump.splitlines() if f" {name}: " in line]

    columns = map(fields, ["Name", "VirtualAddress", "PointerToRawData", "RawDataSize"])
    rows = {name: [int(word, 0) for word in row] for name, *row in zip(*columns, strict=True)}
    base = int(fields("ImageBase")[0], 0)
    image, (address, start, size) = path.read_bytes(), rows[".hip_fat"]
    wrappers = image[rows[".hipFatB"][1] :][: rows[".hipFatB"][2]]
    found = []
    for at in range(0, len(wrappers.rstrip(b"\0")), 24):
        offset = int.from_bytes(wrappers[at + 8 : at + 16], "little") - base - address
        found.append(run.folder / f"{at}.hipfb")
        found[-1].write_bytes(image[start + offset : start + size][: 8 << 20])
    return [row[0] for row in comgr.picks(found, [device])]


def test_a_real_windows_library(hiparch, run):
    with zipfile.ZipFile(provision.artifact("hip_quant")) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith(".pyd"))
        original = Path(wheel.extract(name, run.folder))
    report = hiparch.json("prune", original, "--keep", KEPT, "-o", "out.pyd")
    assert report["after"] < report["before"] / 4
    expected = windows_picks(run, original, KEPT)
    assert len(expected) == 32 and all(expected)
    assert windows_picks(run, run.folder / "out.pyd", KEPT) == expected
    tables = ["llvm-readobj-22", "--coff-imports", "--coff-exports", "--coff-basereloc"]
    assert (
        run(*tables, "out.pyd").stdout.splitlines()[2:]
        == run(*tables, original).stdout.splitlines()[2:]
    )


@pytest.mark.parametrize("flags", ["", "-z", "-J", "-j", "--zstd", "--format=pax"])
def test_tarballs_keep_modes_and_links(hiparch, run, llvm, flags):
    data = run.folder / "tree" / ("long" * 30) / "miopen/db"
    data.mkdir(parents=True)
    for target in (KEPT, "gfx942"):
        (data / f"{target}.tn.model").write_text(target)
    library = Path(shutil.copy(run.folder / "plain.so", run.folder / "tree/lib.so.1"))
    library.chmod(0o750)
    os.symlink("lib.so.1", run.folder / "tree/lib.so")
    os.link(library, run.folder / "tree/twin.so")
    run("tar", "--sort=name", *flags.split(), "-cf", "in.tar", "tree")
    hiparch("prune", "in.tar", "--keep", KEPT, "-o", "out.tar")
    hiparch("prune", "tree", "--keep", KEPT, "-o", "expected")
    (run.folder / "found").mkdir()
    assert run("tar", *flags.split(), "-xpf", "out.tar", "-C", "found").stderr == ""
    run("diff", "-r", "--no-dereference", "expected", "found/tree")
    for root in (run.folder / "expected", run.folder / "found/tree"):
        assert (root / "lib.so.1").stat().st_mode & 0o777 == 0o750
        assert (root / "lib.so.1").samefile(root / "twin.so") and (root / "lib.so").is_symlink()
        assert [path.name for path in root.rglob("*.model")] == [f"{KEPT}.tn.model"]


@pytest.mark.parametrize(
    "how", ["zip -q in.zip", "zip -q -fz in.zip", "zip -q -0 in.zip", "zip -q - {} | cat > in.zip"]
)
def test_zips_from_info_zip(hiparch, run, llvm, how):
    names = "main.c plain.so static.a"
    run("sh", "-c", how.format(names) if "{}" in how else f"{how} {names}")
    hiparch("prune", "in.zip", "--keep", KEPT, "-o", "out.zip")
    run("unzip", "-q", "out.zip", "-d", "found")
    assert os.access(run.folder / "found/plain.so", os.X_OK)
    hiparch("verify", "found", "--for", KEPT, "--exact")


def test_a_zip_of_more_than_65535_members(hiparch, run, llvm):
    with zipfile.ZipFile(run.folder / "in.zip", "w") as archive:
        archive.write(run.folder / "plain.so", "plain.so")
        for number in range(66000):
            archive.writestr(str(number), b"")
    hiparch("prune", "in.zip", "--keep", KEPT, "-o", "out.zip")
    run("unzip", "-tq", "out.zip")
    assert len(zipfile.ZipFile(run.folder / "out.zip").namelist()) == 66001


def test_a_full_disk_leaves_nothing(hiparch, run, llvm):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    before = sorted(os.listdir(run.folder))
    for destination in (["-o", "out.so"], ["--in-place"]):
        done = hiparch("prune", "plain.so", "--keep", KEPT, *destination, code=2, preexec_fn=limit)
        assert "too large" in done.stderr
        assert sorted(os.listdir(run.folder)) == before
        assert filecmp.cmp(run.folder / "plain.so", fixtures.build() / "plain.so", shallow=False)


def kept_by_the_oracle(truth, path, processor):
    """By file, a hash of each of `processor`'s code objects, and the other targets found."""
    hashes, others = [], set()
    data = path.read_bytes()
    for _, _, _, entries in truth.containers(data, truth.host_layout(data)[1]):
        for entry, code in entries:
            target = truth.split_id(entry)[1]
            if target.split(":")[0] == processor:
                hashes.append((target, hashlib.sha1(code).digest()))
            elif target:
                others.add(target)
    return hashes, others


CORPUS = {
    "hip_quant": "gfx1201",
    "jax_rocm7_pjrt": "gfx942",
    "jax_rocm7_plugin": "gfx1030",
    "librocrand1": "gfx90a",
    "librocsparse0": "gfx1030",
    "onnxruntime": "gfx90a",
    "sglang": "gfx1100",
    "tensorflow": "gfx906",
}


@pytest.mark.outside
def test_the_list_above_is_the_whole_corpus():
    with_code = [artifact["path"] for artifact in provision.corpus() if artifact["members"]]
    assert sorted(map(provision.artifact, CORPUS)) == sorted(with_code)


@pytest.mark.parametrize(("prefix", "gpu"), CORPUS.items())
@pytest.mark.outside
def test_the_corpus(hiparch, run, truth, prefix, gpu):
    source = provision.artifact(prefix)
    (artifact,) = (row for row in provision.corpus() if row["path"] == source)
    before, after = run.folder / "before", run.folder / "after"
    if source.suffix == ".deb":
        assert "unpack it" in hiparch("prune", source, "--keep", gpu, "--dry-run", code=2).stderr
        run("dpkg-deb", "-x", source, before)
        hiparch("prune", before, "--keep", gpu, "-o", after)
        hiparch("verify", after, "--for", gpu, "--exact")
    else:
        hiparch("prune", source, "--keep", gpu, "-o", ".")
        hiparch("verify", source.name, "--for", gpu, "--exact")
        run("/usr/bin/python3", "-m", "wheel", "unpack", source.name, "-d", "unpacked")
        (after,) = (run.folder / "unpacked").iterdir()
        with zipfile.ZipFile(source) as wheel:
            wheel.extractall(before, artifact["members"])

    for member, facts in artifact["members"].items():
        name = member.split("!")[-1]
        expected, _ = kept_by_the_oracle(truth, before / name, gpu)
        assert len(expected) >= facts["bundles"]
        assert kept_by_the_oracle(truth, after / name, gpu) == (expected, set())
        if source.suffix == ".deb":
            device = {"gfx90a": DROPPED}.get(gpu, gpu)
            picks = assert_loads_alike(before / name, after / name, device, "gfx803")
            assert len(picks) == facts["wrappers"]
            assert_survives_stripping(run, after / name, picks, device)
            assert prefix != "librocsparse0" or (after / name).stat().st_size <= 210e6
    shutil.rmtree(run.folder)
