//! GPU names as tools print them and shops sell them.

use hiparch_targets::{Catalog, Request, join, select};

fn expand(text: &str) -> String {
    let targets = Catalog::builtin().expand(text);
    targets.map_or_else(|error| error.to_string(), |targets| join(targets, " "))
}

const LSPCI: &str = "03:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI]";

#[test]
fn each_form_resolves() {
    for (text, targets) in [
        ("AMD Instinct MI325X VF", "gfx942"),
        ("AMD Instinct MI250X/MI250 OAM", "gfx90a"),
        ("AMD Radeon Pro V620 MxGPU", "gfx1030"),
        ("AMD Ryzen 7 PRO 6850U with Radeon 680M", "gfx1035"),
        ("AMD Ryzen 7 5800H with Radeon Graphics", "gfx90c"),
        ("AMD Ryzen AI 5 340 w/ Radeon 840M", "gfx1152"),
        (
            "AMD Ryzen AI 9 HX 370 w/ Radeon 890M MI300X",
            "gfx1150 gfx942",
        ),
        (
            "Sapphire PULSE AMD Radeon™ RX 7800 XT 16 GB GDDR6",
            "gfx1101",
        ),
        ("RX 6750 GRE 10GB OC", "gfx1032"),
        ("R9700", "gfx1201"),
        (
            "Radeon 7600, Radeon RX7500, RX 7800M Series",
            "gfx1102 gfx1101",
        ),
        ("Vega 10 XL/XT [Radeon RX Vega 56/64]", "gfx900"),
        ("Aldebaran/MI200 [Instinct MI210]", "gfx90a"),
        (
            "Fiji gfx908 Navi 33 [Radeon RX 7500]",
            "gfx803 gfx908 gfx1102",
        ),
        (
            "Renoir MI100 Navi 33 [Radeon RX 7500]",
            "gfx90c gfx908 gfx1102",
        ),
        ("ASUS Phoenix RX 550", "gfx803"),
        ("Gainward GeForce RTX 3080 Phoenix", "sm_86"),
        ("ASUS ROG Strix Radeon RX 6800 OC", "gfx1030"),
        ("ASUS Strix Halo", "gfx1151"),
        ("Phoenix, RX 550", "gfx1103 gfx803"),
        ("phoenix MI300X", "gfx1103 gfx942"),
        ("PowerColor Red Devil RX 9070 XT", "gfx1201"),
        ("ASUS Dual Radeon RX 7600 XT OC Edition 16GB", "gfx1102"),
        (
            "Navi 22 [Radeon RX 6700/6700 XT / 6800M] MI100",
            "gfx1031 gfx908",
        ),
        ("MI100 Strix [Radeon 880M / 890M]", "gfx908 gfx1150"),
        ("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-", "gfx90a:xnack-"),
        ("1002:744c 0x73ff 74a1", "gfx1100 gfx1032 gfx942"),
        (r"PCI\VEN_1002&DEV_7550&SUBSYS_0", "gfx1201"),
        ("rdna3", "gfx1100 gfx1101 gfx1102 gfx1103"),
        ("RDNA 4, CDNA3", "gfx1200 gfx1201 gfx942"),
        ("10.3.0 HSA_OVERRIDE_GFX_VERSION=9.0.10", "gfx1030 gfx90a"),
        ("NVIDIA H100 80GB HBM3", "sm_90"),
        ("NVIDIA A100-SXM4-80GB, Tesla T4", "sm_80 sm_75"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "sm_89"),
        ("RTX 5070 Laptop GPU", "sm_120"),
    ] {
        assert_eq!(expand(text), targets, "{text}");
    }
}

#[test]
fn mesas_name_for_a_device_is_one_name() {
    for (text, targets) in [
        ("AMD Radeon RX 6800 XT (RADV NAVI21)", "gfx1030"),
        ("AMD Radeon Graphics (RADV GFX1103_R1)", "gfx1103"),
        ("AMD Radeon RX 7600 (RADV NEWER)", "gfx1102"),
        (
            "AMD Radeon RX 6700 XT (radeonsi, navi22, LLVM 15.0.7, DRM 3.49, 6.2.0-39-generic)",
            "gfx1031",
        ),
        (
            "gfx942 AMD Radeon Graphics (radeonsi, raphael_mendocino, ACO, DRM 3.57), MI210",
            "gfx942 gfx1036 gfx90a",
        ),
        (
            "Radeon RX 7900 XTX (RADV NAVI31) AMD Radeon Graphics (RADV RENOIR)",
            "gfx1100 gfx90c",
        ),
    ] {
        assert_eq!(expand(text), targets, "{text}");
    }
    assert!(expand("Radeon RX 7900 XTX (RADV NAVI21)").contains("is ambiguous"));
    assert!(expand("Radeon RX 99999 (RADV NEWER)").contains("unknown name"));
}

#[test]
fn a_line_of_lspci_is_one_name() {
    for (rest, target) in [
        (
            "Navi 22 [Radeon RX 6700/6700 XT/6750 XT / 6800M/6850M XT] (rev c1)",
            "gfx1031",
        ),
        (
            "Navi 33 [Radeon RX 7700S/7600] (rev cf) (prog-if 00 [VGA controller])",
            "gfx1102",
        ),
        ("Strix [Radeon 880M / 890M] (rev c1)", "gfx1150"),
        ("Krackan [Radeon 840M / 860M Graphics]", "gfx1152"),
        ("Device [1002:7550] (rev c0)", "gfx1201"),
        ("Device 1586 (rev c1)", "gfx1151"),
        ("Phoenix1", "gfx1103"),
        ("Aqua Vanjaram [Instinct MI300X VF]", "gfx942"),
        ("Aqua Vanjaram [Instinct MI355X]", "gfx950"),
    ] {
        let text = format!("MI100 {LSPCI} {rest}\ngfx90a");
        assert_eq!(expand(&text), format!("gfx908 {target} gfx90a"), "{rest}");
    }
}

#[test]
fn no_name_resolves_to_another_chip() {
    let bridge = format!("{LSPCI} Navi 10 XL Upstream Port of PCI Express Switch (rev 10)");
    for (text, message) in [
        (bridge.as_str(), "unknown name"),
        ("RX 6800 Laptop", "did you mean gfx1031 (Radeon RX 6800M)"),
        ("GeForce 780M", "unknown name"),
        ("NVIDIA GeForce 6800 XT", "unknown name"),
        ("AMD A10", "unknown name"),
        ("Radeon 7500", "write \"Radeon RX 7500\""),
        ("AMD Radeon 7600M Series", "from before ROCm"),
        ("AMD Radeon HD 7800M Series", "is older than"),
        ("GeForce FX 5600XT", "is older than"),
        ("Intel Arc Pro A40", "not a GPU of AMD or NVIDIA"),
        ("Aqua Vanjaram", "is ambiguous"),
        ("ASUS Phoenix", "unknown name"),
        ("Phoenix RX 550", "a line of boards"),
        ("RTX 3080 Phoenix", "a line of boards"),
        ("6.0.2", "unknown name"),
        ("7480", "unknown name"),
        ("RX gfx90a", "unknown name"),
        ("RTX 6000", "is ambiguous"),
        ("RX 6750 GRE 16GB", "is ambiguous"),
        ("AMD Ryzen 9 6999HX with Radeon Graphics", "is ambiguous"),
        ("Yeston Sakura Radeon RX 9070 XT", "did you mean gfx1201"),
        ("RX 7900 XTX Sakura", "did you mean gfx1100"),
    ] {
        let error = expand(text);
        assert!(error.contains(message), "{text}: {error}");
    }
    assert!(!expand("GeForce 6800 XT").contains("gfx1030"));
}

#[test]
fn running_text_names_products_but_not_sizes() {
    let catalog = Catalog::builtin();
    let text = "Memory: 780M, job a100 in Phoenix\nGPU: amd rx6600 (and my MI210), once a 7900XTX.";
    let found = catalog.products_in(text);
    assert_eq!(
        join(found.iter().map(|it| it.1), " "),
        "gfx1032 gfx90a gfx1100"
    );
    for (text, target) in [
        ("I bought an R9700.", "gfx1201"),
        ("two W7900 in one box", "gfx1100"),
        ("it fails on the 8060S", "gfx1151"),
        ("my old Vega 56 hangs", "gfx900"),
        ("the iGPU is a 780m", "gfx1103"),
    ] {
        let found = catalog.products_in(text);
        assert_eq!(join(found.iter().map(|it| it.1), " "), target, "{text}");
    }
}

#[test]
fn a_selection_takes_pasted_lists() {
    let build = |text| {
        let selection = select(&Catalog::builtin(), &Request::of([text]), || Ok(Vec::new()));
        selection.map(|it| join(it.build, " ")).ok()
    };
    for (text, targets) in [
        ("['gfx90a', 'gfx942']", Some("gfx90a gfx942")),
        ("\"gfx90a;gfx942\"", Some("gfx90a gfx942")),
        ("“gfx11–generic”", Some("gfx11-generic")),
        (
            "ＲＸ　７９００ XTX，gfx90a：xnack−",
            Some("gfx1100 gfx90a:xnack-"),
        ),
        ("\"\"", None),
    ] {
        assert_eq!(build(text).as_deref(), targets, "{text}");
    }
}
