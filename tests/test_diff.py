"""`diff` on real libraries."""

import shutil

import pytest

from tests import fixtures, provision


@pytest.mark.parametrize(
    ("merged", "code"),
    [("plain.o third.o a.c b.c", 0), ("plain.o third.o a.c", 1), ("plain.o a.c b.c", 1)],
)
def test_exports_show_a_merge_of_libraries_that_share_their_kernels(
    hiparch, tmp_path, merged, code
):
    provision.apt(*fixtures.PACKAGES)
    for name in ["plain.o", "third.o"]:
        shutil.copy(fixtures.build() / name, tmp_path)
    for name in "ab":
        (tmp_path / f"{name}.c").write_text(f"void PyInit_{name}(void) {{}}\n")
    links = {"old/a.so": "plain.o third.o a.c", "old/b.so": "third.o b.c", "new/all.so": merged}
    for output, inputs in links.items():
        (tmp_path / output).parent.mkdir(exist_ok=True)
        fixtures.llvm(22, f"clang -shared {inputs} -o {output}", tmp_path)
    hiparch("diff", "old", "new", code=code)
