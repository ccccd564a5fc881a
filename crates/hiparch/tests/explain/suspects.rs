//! A likely cause keeps the other suspects, and a run that went well has none.

use crate::{assert_says, from_text, machine, run};

#[test]
fn a_likely_cause_is_followed_by_the_suspects_that_it_leaves_open() {
    for (log, first, other, fix) in [
        (
            "RX 6600\nSegmentation fault",
            "Many ready-made",
            "has a bug",
            "AMD_LOG_LEVEL",
        ),
        (
            "A nightly wheel\nlibhipsparselt.so.0: cannot open shared object file",
            "libhipsparselt.so.0 was not found",
            "leaves it out",
            "stable release",
        ),
        (
            "RX 580, ZLUDA\nRuntimeError: failed",
            "AMD's HIP SDK",
            "must replace PyTorch's",
            "patch step",
        ),
        (
            "Cannot find the function: Cijk_Alik",
            "A loaded library",
            "PyTorch's own ROCm",
            "LD_DEBUG",
        ),
        (
            "/v/torch/lib/libamdhip64.so\n/opt/rocm/lib/librocblas.so\nhipErrorInvalidImage",
            "No usable",
            "two copies of ROCm",
            "one ROCm release",
        ),
        (
            "RX 580, Mesa\nclBuildProgram(): CL_BUILD_PROGRAM_FAILURE",
            "An OpenCL kernel",
            "another OpenCL platform",
            "clinfo",
        ),
        (
            "RX 6700 XT\nHSA_OVERRIDE_GFX_VERSION is invalid",
            "HSA_OVERRIDE",
            "three decimal",
            "VERSION=10.3.0",
        ),
        (
            "ggml_cuda_init: found 2 ROCm devices:\n  Device 0: AMD Instinct MI100, gfx908 (0x908), VMM: no\n  \
             Device 1: Radeon RX 7900 XTX, gfx1100 (0x1100), VMM: no\nSegmentation fault",
            "The program crashed",
            "cards with different chips",
            "NCCL_P2P_DISABLE",
        ),
    ] {
        let cause = &from_text(log)["causes"][0];
        assert!(
            cause["cause"].as_str().unwrap().starts_with(first),
            "{cause}"
        );
        assert_says(&cause["cause"], other);
        assert!(cause["fixes"].to_string().contains(fix), "{cause}");
    }
    let sure = &from_text("RX 6600\nhipErrorNoBinaryForGpu")["causes"][0]["cause"];
    assert!(!sure.to_string().contains("If that is not it"), "{sure}");
}

#[test]
fn the_check_for_each_suspect_is_printed_and_is_for_the_program_that_failed() {
    let scratch = machine(&[], &["gfx1100"]);
    scratch.write(
        "log",
        "ComfyUI runs on ROCm.\nBut onnxruntime does not use my GPU",
    );
    let text = run(&scratch, &[], "explain log").exits(0).to_owned();
    for command in ["get_available_providers", "onnxruntime-migraphx", "usermod"] {
        assert!(text.contains(command), "{text}");
    }
    assert!(!text.contains("torch"), "{text}");
}

#[test]
fn neither_a_desktop_cpu_nor_a_forms_whole_list_names_the_gpu() {
    let form = "AMD Instinct MI210, AMD Instinct MI100, AMD Radeon VII, AMD Radeon RX 7900 XT, AMD Radeon Pro W6800";
    for text in ["ROCm, Ryzen 9 9950X3D", form] {
        let report = from_text(format!("{text}\nMemory access fault by GPU node-1"));
        assert_eq!(report["gpus"].to_string(), "[]", "{text}");
    }
}

#[test]
fn a_run_that_went_well_has_at_most_a_warning() {
    let scratch = machine(&[], &["gfx1100"]);
    for log in [
        "[aiter] WARNING: balancing may cause errors on MI300X\nApplication startup complete.",
        "Device: cuda:0 AMD Radeon RX 9070\nDWPose: no device found\nPrompt executed in 9 seconds",
        "msg=\"if GPUs are not correctly discovered, unset\"\nlibrary=ROCm compute=gfx1201",
        "   12 |   printf(\"HIP error: %d\", e);\n1 warning generated when compiling for gfx1100.",
        "Test #1: rocblas_fail_cases ... Passed\n100% tests passed, 0 tests failed out of 1",
    ] {
        scratch.write("log", log);
        run(&scratch, &[], "explain log").exits(1);
        from_text(format!("{log}\nROCm error: unknown error"));
    }
    let skipped = "amdgpu is not supported\" gpu_type=gfx1036\nlibrary=rocm compute=gfx1100\n";
    assert_eq!(from_text(skipped)["causes"][0]["role"], "warning");
    let failed = from_text(format!(
        "My GPU stays idle, and I have no idea why\n{skipped}"
    ));
    assert_eq!(failed["causes"][0]["role"], "cause");
}

#[test]
fn a_bug_comes_first_only_where_nothing_points_to_targets_or_set_up() {
    for (log, is_bug) in [
        ("ROCm: the export fails\nError: bad shape", true),
        ("ROCm: the export fails", false),
        ("MI300X\nMemory access fault by GPU node-2", true),
        ("MI300X\nMIOpen Error: stoul", true),
        ("MI300X, slurm\nMIOpen Error: stoul", false),
        (
            "ROCm: the export fails on my RX 6600\nError: bad shape",
            false,
        ),
        ("ROCm: the driver fails\nError: bad shape", false),
        ("MI300X\nSegmentation fault", false),
    ] {
        let cause = from_text(log)["causes"][0]["cause"].to_string();
        assert_eq!(cause.contains("nothing in the text"), is_bug, "{cause}");
    }
}

#[test]
fn a_message_goes_before_a_hint_or_a_crash_that_says_less() {
    for (log, first) in [
        (
            "Missing gfx1030_40\nMIOpen(HIP): Warning Missing system database file: gfx1030_40.kdb",
            "miopen-no-database",
        ),
        (
            "gfx1031 is not supported\nMIOpen(HIP): Warning Missing system database file: a.kdb",
            "gpu-refused",
        ),
        (
            "gfx1030 is not supported now\nSegmentation fault",
            "segmentation-fault",
        ),
        (
            "gfx1031 is not supported now\nSegmentation fault",
            "gpu-refused",
        ),
        (
            "ROCm error: out of memory\nSegmentation fault",
            "out-of-memory",
        ),
        (
            "llama runner process has terminated\nMemory access fault by GPU node-1",
            "memory-access-fault",
        ),
    ] {
        assert_eq!(from_text(log)["causes"][0]["id"], first, "{log}");
    }
}
