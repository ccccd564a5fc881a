//! What `diff` tells of two trees.

use hiparch_binaries::diff::{self, Change};

use super::*;

fn compare(old: &Tree, new: &Tree, gpus: &str) -> (Vec<Change>, String, diff::Report) {
    let report = diff::artifacts(
        &Catalog::builtin(),
        &old.scanned(&[]),
        &new.scanned(&[]),
        &targets(gpus),
    );
    let changes = report.libraries.iter().map(|it| it.change).collect();
    (
        changes,
        join(report.lost.iter().map(|it| &it.target), " "),
        report,
    )
}

#[test]
fn diff_tells_what_became_of_each_library() {
    let both = &["gfx1030", "gfx1101"];
    let small = Tree::default().library("libsmall.so", &["librocblas.so.4"], both);
    let old = small
        .clone()
        .library("libbig-0123abcd.so", &[], both)
        .rocblas(both)
        .data(DATA, both);
    let without_big = old.clone().without("libbig");
    let outcome = |new: &Tree| {
        let (changes, lost, _) = compare(&old, new, "");
        (changes, lost)
    };
    let all = || String::from("gfx1030 gfx1101");
    assert_eq!(outcome(&without_big), (vec![Change::Removed], all()));
    assert_eq!(
        outcome(&without_big.clone().library("librenamed.so", &[], both)),
        (vec![Change::Removed], "".into())
    );
    assert_eq!(
        outcome(&without_big.clone().library("libbig-4567cdef.so", &[], &[])),
        (vec![Change::CpuOnly], all())
    );
    assert_eq!(
        outcome(&old.clone().without(DATA)),
        (vec![Change::LostData], all())
    );
    assert_eq!(
        outcome(&old.clone().without("rocblas")),
        (vec![Change::External; 2], "".into())
    );

    let rehashed = without_big.library("libbig-4567cdef.so", &[], &["gfx1030"]);
    assert_eq!(outcome(&rehashed), (Vec::new(), "gfx1101".into()));
    assert_eq!(compare(&old, &rehashed, "gfx1030").1, "");
}

#[test]
fn diff_reports_a_raised_floor_and_no_gain_from_the_runtime() {
    let tree = |soname, known: &[&str]| {
        let tree = Tree::default().library("libapp.so", &[soname], &["gfx942"]);
        tree.hsa_runtime("libhsa-runtime64.so.1", known)
    };
    let (old, new) = (
        tree("libamdhip64.so.6", &["gfx942"]),
        tree("libamdhip64.so.7", &["gfx942", "gfx950"]),
    );
    let (_, lost, report) = compare(&old, &new, "");
    assert!(lost.is_empty() && report.gained.is_empty() && report.targets.len() == 1);
    let floor = &report.floors[0];
    assert_eq!(format!("{} {}", floor.old, floor.new), "6.2 7.0");
    assert!(floor.causes[0].contains("libapp.so: it needs libamdhip64.so.7"));
}

#[test]
fn a_namesake_in_another_directory_is_another_library() {
    let tree = |paths: &[&str]| {
        paths.iter().fold(Tree::default(), |tree, path| {
            tree.library(path, &[], &["gfx942"])
        })
    };
    let old = tree(&["v1/_C.so", "v1/ops/_C.so"]);
    for (new, changes) in [
        (tree(&["v2/_C.so"]), vec![Change::Removed]),
        (tree(&["v2/ops/_C.so"]), vec![Change::Removed]),
        (
            tree(&["v2/_C.so"]).library("v2/ops/_C.so", &[], &[]),
            vec![Change::CpuOnly],
        ),
        (tree(&["v2/a/_C.so", "v2/b/_C.so"]), Vec::new()),
    ] {
        let (found, lost, _) = compare(&old, &new, "");
        assert_eq!((lost.is_empty(), found), (changes.is_empty(), changes));
    }
}

#[test]
fn a_file_of_kernels_that_leaves_is_a_loss_and_an_object_is_not() {
    let new = Tree::default().library("libapp.so", &[], &["gfx942"]);
    let code = bundle(&["gfx942"]);
    let object = hiparch_fixtures::object(&[(".hip_fatbin", &code)]);
    assert_eq!(
        compare(&new.clone().with("k.hipfb", code), &new, "").1,
        "gfx942"
    );
    assert_eq!(compare(&new.clone().with("k.o", object), &new, "").1, "");
}

#[test]
fn a_set_that_is_down_to_one_member_has_not_left() {
    let new = Tree::default()
        .library("libapp.so", &[], &["gfx942", "gfx1100"])
        .library("gfx942/libk.so", &[], &["gfx942"]);
    let old = new.clone().library("gfx1100/libk.so", &[], &["gfx1100"]);
    let (changes, lost, _) = compare(&old, &new, "");
    assert_eq!((changes, &*lost), (vec![Change::Superseded], "gfx1100"));
}

/// Libraries as `PATH=CODE`. `A` is for gfx906 and gfx1100, which is what a bare path has.
fn libraries(text: &str) -> Tree {
    text.split(' ').fold(Tree::default(), |tree, word| {
        let (path, code) = word.split_once('=').unwrap_or((word, "A"));
        let targets = code.replace('A', "gfx906,gfx1100");
        tree.library(path, &[], &Vec::from_iter(targets.split_terminator(',')))
    })
}

#[test]
fn each_library_is_followed_to_one_of_its_own() {
    let both = "gfx906 gfx1100";
    for (old, new, lost) in [
        ("k.fwd.so k.bwd.so", "k.fwd.so", both),
        ("k.fwd.so k.bwd.so", "k.fwd.so k.bwd.so=", both),
        ("bin/2d bin/3d", "bin/2d", both),
        ("bin/2d bin/3d", "bin/2d bin/3d= bin/4d", both),
        (
            "p/_C.so q/_C.so=gfx1100",
            "p/_C.so=gfx1100 q/_C.so",
            "gfx906",
        ),
        (
            "1/p/c.so 1/q/c.so=gfx1100",
            "x/p/c.so=gfx1100 x/q/c.so",
            "gfx906",
        ),
        ("p/_C.so q/_C.so", "p/_C.so q/_C.so= r/_C.so", both),
        ("q/_C.so", "q/_C.so= r/_C.so", both),
        ("liba libb libz", "libnew libz", both),
        ("liba libb=gfx906 libz", "libx=gfx906 liby libz", ""),
        ("liba libz", "libnew=gfx906 libz", "gfx1100"),
        ("cpu/c.so= hip/c.so z", "lib/cpu/c.so= lib/rocm/c.so z", ""),
        ("c.cpython-311-x86_64.so z", "c.abi3.so= y z", both),
        (
            "a/k2.so a/k3.so=gfx906",
            "b/k2.so=gfx906 b/k3.so",
            "gfx1100",
        ),
        ("b_rocm63.so b_rocm64.so", "b_rocm64.so b_rocm70.so", ""),
        ("b_rocm63.so b_rocm64.so", "b_rocm64.so", ""),
        (
            "b_rocm63.so b_rocm64.so=gfx906",
            "b_rocm64.so=gfx906",
            "gfx1100",
        ),
        (
            "b_rocm64.so b_rocm70.so",
            "b_rocm64.so=gfx906 b_rocm70.so",
            "gfx1100",
        ),
        ("b_rocm64.so b_rocm70.so", "b_rocm64.so= b_rocm70.so", both),
        ("libk.so libk.so.1 z", "libk.so.2 z", ""),
        (
            "gfx906/a=gfx906 gfx906/b=gfx906 gfx1100/a=gfx1100",
            "gfx906/a=gfx906 gfx906/b= gfx1100/a=gfx1100",
            "gfx906",
        ),
        (
            "k_gfx1100.so=gfx1100 k_gfx1101.so=gfx1101",
            "k.so=gfx11-generic",
            "",
        ),
    ] {
        let sides = [old, new].map(libraries);
        assert_eq!(compare(&sides[0], &sides[1], "").1, lost, "{old} -> {new}");
        let roots = sides.each_ref().map(Tree::written);
        let [before, after] = roots.each_ref().map(|it| read(it.path()));
        let report = diff::artifacts(&Catalog::builtin(), &before, &after, &[]);
        let on_disk = join(report.lost.iter().map(|it| &it.target), " ");
        assert_eq!(on_disk, lost, "{old} -> {new}, on disk");
    }
}

/// Libraries as `PATH:KERNELS` or `PATH:KERNELS:TARGET`, with a letter for each kernel.
fn with_kernels(text: &str) -> Installation {
    let tree = text.split(' ').fold(Tree::default(), |tree, word| {
        let parts = Vec::from_iter(word.split(':'));
        let kernels = Vec::from_iter(parts[1].split_inclusive(|_| true));
        let entry = |target: &&str| {
            let flags = u32::from_le_bytes(code_object(target)[48..52].try_into().unwrap());
            let code = hiparch_fixtures::code_object_with(6, flags as usize, &kernels);
            (format!("hipv4-amdgcn-amd-amdhsa--{target}"), code)
        };
        let targets = parts.get(2..3).unwrap_or(&["gfx906", "gfx1100"]);
        let code = match kernels[..] {
            [] => Vec::new(),
            _ => hiparch_fixtures::bundle_of(&Vec::from_iter(targets.iter().map(entry))),
        };
        tree.with(parts[0], shared_library(parts[0], &[], &code))
    });
    let options = ReadOptions {
        kernels: true,
        ..ReadOptions::default()
    };
    Installation::read(&Catalog::builtin(), &[tree.written().path()], options)
}

#[test]
fn kernels_show_where_the_code_of_a_library_went() {
    let both = "gfx906 gfx1100";
    for (old, new, lost) in [
        ("a:a b:b", "all:ab", ""),
        ("a:a b:b z:z", "a:ab z:z", ""),
        ("a:a b:b z:z", "a:ab b: z:z", ""),
        ("all:abc z:z", "a:a b:bc z:z", ""),
        ("a:a b:b z:z", "all:ab:gfx906 z:z", "gfx1100"),
        ("all:abc z:z", "a:ab b:c:gfx906 z:z", "gfx1100"),
        (
            "a:a b:b z:z",
            "k_gfx906:a:gfx906 k_gfx1100:ab:gfx1100 z:z",
            "gfx906",
        ),
        ("a:a b:b c:c", "all:ab", both),
        ("all:ab c:c z:z", "a:a b:b z:z", both),
        ("a:astu b:bstu z:z", "all:astu z:z", both),
        ("a:abc b:d z:z", "all:ad z:z", both),
        ("p/k:a q/k:a", "p/k:a", both),
        ("old:abcs z:s", "new:ades z:s", ""),
        ("old:abcs z:s", "new:defs z:s", both),
    ] {
        let sides = [old, new].map(with_kernels);
        let report = diff::artifacts(&Catalog::builtin(), &sides[0], &sides[1], &[]);
        let found = join(report.lost.iter().map(|it| &it.target), " ");
        assert_eq!(found, lost, "{old} -> {new}");
    }
}

#[test]
fn a_gpu_that_later_releases_stop_serving_is_lost() {
    let new = libraries("libk.so=gfx9-generic,gfx11-generic");
    let (_, lost, report) = compare(&libraries("libk.so"), &new, "");
    let ceiling = &report.ceilings[0];
    assert_eq!((&*lost, join(&ceiling.gpus, " ")), ("gfx906", lost.clone()));
    assert!(ceiling.new.to_string() == "6.4" && ceiling.causes[0].contains("libk.so"));

    let linking = |soname| Tree::default().library("libk.so", &[soname], &["gfx942"]);
    let [old, new] = ["libamdhip64.so.7", "libamdhip64.so.6"].map(linking);
    assert_eq!(compare(&old, &new, "").1, "");
}

#[test]
fn a_generic_target_stands_for_its_gpus() {
    let [old, new] = ["libk.so", "libk.so=gfx906"].map(libraries);
    assert_eq!(compare(&old, &new, "gfx11-generic").1, "gfx1100");
}

#[test]
fn linking_a_compiler_is_neither_code_to_lose_nor_a_stand_in() {
    let linking = |needed| libraries("liba libz").library("glue.so", needed, &[]);
    let (plain, with_compiler) = (linking(&[]), linking(&["libhiprtc.so.7"]));
    assert_eq!(compare(&with_compiler, &plain, "gfx1100").1, "");
    let new = with_compiler.without("liba");
    assert_eq!(compare(&plain, &new, "gfx1100").1, "gfx1100");
}

#[test]
fn chips_that_were_never_sold_are_no_loss_to_code_that_is_compiled_at_run_time() {
    let linking = |soname| Tree::default().library("libMIOpen.so.1", &[soname], &[]);
    let [old, new] = ["libhiprtc.so.6", "libhiprtc.so.7"].map(linking);
    assert_eq!(compare(&old, &new, "").1, "");
}

#[test]
fn code_may_move_into_a_library_that_is_linked() {
    let old = libraries("libk.so");
    let split = |backend| libraries(backend).library("libk.so", &["libk-hip.so.1"], &[]);
    let (changes, lost, _) = compare(&old, &split("libk-hip.so.1.2"), "");
    assert_eq!((changes, &*lost), (vec![Change::CpuOnly], ""));
    assert_eq!(compare(&old, &split("libk-hip.so=gfx906"), "").1, "gfx1100");
}
