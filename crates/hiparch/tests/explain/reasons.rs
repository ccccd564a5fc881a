//! The order of the suspects behind a vague message.

use crate::{assert_says, from_text};

#[test]
fn the_text_ranks_and_cuts_the_reasons_why_no_gpu_is_seen() {
    for (text, first, absent, command) in [
        ("", "the user may not", "container", "sudo usermod"),
        (
            "Win11, RX 6800",
            "AMD's Windows driver",
            "/dev/kfd",
            "hipInfo",
        ),
        (
            "in a Docker image",
            "the container",
            "the user may not",
            "docker run --device",
        ),
        (
            "docker run --device='/dev/kfd' app",
            "the program's user in the container",
            "lacks",
            "stat -c",
        ),
        (
            "clinfo shows the card, but I get",
            "the program loads another",
            "driver",
            "export AMD_LOG",
        ),
        (
            "it fails even with sudo",
            "the amdgpu driver",
            "/dev/kfd",
            "sudo dmesg",
        ),
        (
            "RX 6800, ROCm 6.2\n== Concise Info ==",
            "the user may not",
            "release",
            "sudo usermod",
        ),
        (
            "Name: amdgcn-amd-amdhsa--gfx1100",
            "the program loads another",
            "driver",
            "export AMD_LOG",
        ),
        (
            "HIP_VISIBLE_DEVICES=2",
            "HIP_VISIBLE_DEVICES hides",
            "WSL",
            "unset HIP_VISIBLE",
        ),
    ] {
        let cause = &from_text(format!("{text}\nhipErrorNoDevice"))["causes"][0];
        assert_says(&cause["cause"], &format!("no GPU: {first}"));
        assert!(!cause["cause"].to_string().contains(absent), "{cause}");
        assert_says(&cause["fixes"][0]["command"], command);
    }
}

#[test]
fn the_text_orders_the_suspects_of_a_vague_failure() {
    for (log, first, absent, fix) in [
        (
            "RX 7900 XT, Ryzen 9 7950X, ROCm: the tests hang",
            "order: the program picks up the integrated",
            "IOMMU",
            "hide the integrated",
        ),
        (
            "RX 7800 XT and an integrated GPU\nSegmentation fault",
            "order: the program picks up the integrated",
            "Windows",
            "hide the integrated",
        ),
        (
            "Device 0: AMD Radeon RX 6800, compute capability 10.3\n\
             Device 1: AMD Radeon Graphics, compute capability 10.3\nSegmentation fault",
            "order: the program picks up the integrated",
            "Windows",
            "hide the integrated",
        ),
        (
            "MI300X, ROCm: a copy hangs",
            "order: the Linux kernel",
            "integrated",
            "HSA_ENABLE_SDMA=0",
        ),
        (
            "AMD-Vi: Event logged [IO_PAGE_FAULT]\nMemory access fault by GPU node-1",
            "order: the IOMMU",
            "Windows",
            "iommu=pt",
        ),
        (
            "MI250, tensor parallel\nMemory access fault by GPU node-2",
            "order: direct transfers",
            "IOMMU",
            "NCCL_P2P_DISABLE",
        ),
        (
            "JAX on an RX 7900 XTX, in rocm/jax\nPyTorch sees the GPU, but JAX lists\n[CpuDevice(id=0)]",
            "no GPU: its ROCm backend does not load",
            "PyTorch",
            "JAX_PLATFORMS=rocm",
        ),
        (
            "TensorFlow does not use my RX 580",
            "GPU: its CPU or CUDA build",
            "import torch",
            "list_physical_devices",
        ),
        (
            "ROCm: rocminfo enumerates the card correctly, but the server says no GPU found",
            "GPU: its CPU or CUDA build",
            "usermod",
            "ROCm build",
        ),
        (
            "ollama does not use my RX 7600, and the last version works\nHSA_OVERRIDE_GFX_VERSION=11.0.0",
            "GPU: this version's ROCm backend",
            "usermod",
            "OLLAMA_DEBUG",
        ),
        (
            "RX 580, ROCm 2.1\nkfd kfd: added device 1002:67df\nrocminfo: hsa_init failed",
            "start: the user may not",
            "atomics",
            "sudo rocminfo",
        ),
        (
            "RX 580, ROCm 2.1\nrocminfo: hsa_init failed",
            "start: the driver skipped",
            "ROCm 4",
            "PCI rejects atomics",
        ),
        (
            "The miner fails on my Radeon",
            "that ROCm's OpenCL",
            "integrated",
            "clinfo",
        ),
        (
            "spack: the HIP build fails",
            "order: the package's recipe",
            "this shell",
            "update the recipes",
        ),
        (
            "The HIP build fails",
            "order: this version",
            "recipe",
            "whole log",
        ),
        (
            "llama.cpp\nrocblaslt error: Cannot read T.dat",
            "hipBLASLt has no data",
            "TORCH_BLAS",
            "LIBPATH",
        ),
        (
            "Radeon 780M and RX 7600: please support gfx1103",
            "",
            "hide the",
            "",
        ),
        (
            "RX 7900 XT, Intel Core i7\nSegmentation fault",
            "order: the program and the ROCm libraries",
            "integrated",
            "unset LD_LIBRARY_PATH",
        ),
        (
            "AMDGPU.jl on an MI100\nSegmentation fault",
            "order: the program and the ROCm libraries",
            "no code",
            "AMD_LOG_LEVEL",
        ),
        (
            "AdaptiveCpp fails on a Ryzen 5 5600G with ROCm",
            "AMD does not support gfx90c",
            "PyTorch",
            "override",
        ),
        (
            "ROCm\n$ clinfo\nSegmentation fault",
            "order: the runtime itself",
            "Windows",
            "dmesg",
        ),
        (
            "ROCm: clinfo hangs",
            "a first copy",
            "Windows",
            "HSA_ENABLE_SDMA",
        ),
        (
            "ROCm: failed building wheel\n/tmp/pip-build-env-1/torch",
            "order: pip builds",
            "recipe",
            "--no-build-isolation",
        ),
        (
            "darktable does not use my RX 6600 on Windows 11",
            "GPU: the OpenCL of AMD's driver",
            "/dev/kfd",
            "darktable-cltest",
        ),
        (
            "sbatch job.sh\nhipErrorNoDevice",
            "GPU: the job",
            "container",
            "srun",
        ),
        (
            "under QEMU\nhipErrorNoDevice",
            "GPU: the virtual machine",
            "container",
            "dmesg",
        ),
        (
            "RX 9070, HIP version: 6.2.41134\nSegmentation fault",
            "this is 6.2",
            "pytorch.org",
            "ROCm 6.3",
        ),
        (
            "tensorflow-rocm, RX 6700 XT\nNum GPUs Available: 0",
            "no code for gfx1031. The framework",
            "PyTorch is",
            "10.3.0",
        ),
        (
            "RX 6800, torch from https://example.org/v2/gfx110X-all/\nHIP error: invalid device function",
            "package is for gfx110x, and the GPU needs gfx1030",
            "integrated",
            "device-gfx1030",
        ),
        (
            "RX 7600, torch from https://example.org/v2/gfx110X-all/\nSegmentation fault",
            "The program crashed",
            "package is for",
            "AMD_LOG_LEVEL",
        ),
        (
            "SGLang fails on my RX 7800 XT",
            "SGLang's kernels have no code for gfx1101",
            "seldom",
            "vLLM",
        ),
        (
            "vLLM fails on my RX 6800",
            "images have no code for gfx1030",
            "seldom",
            "rebuild vllm",
        ),
        (
            "onnxruntime-rocm falls back to CPU",
            "GPU: its ROCm backend",
            "CUDA",
            "get_available_providers",
        ),
        (
            "in docker\nno compatible GPUs were discovered",
            "the container lacks",
            "PyTorch",
            "ollama-rocm",
        ),
        (
            "Windows 11: the HIP build fails",
            "order: on Windows",
            "recipe",
            "-G Ninja",
        ),
        (
            "ROCm with two GPUs gives gibberish",
            "order: direct transfers",
            "Windows",
            "one GPU alone",
        ),
        (
            "ROCm: the second GPU gives\nSegmentation fault",
            "order: if there is a second card",
            "Windows",
            "each card alone",
        ),
        (
            "ROCm 2.7 hangs on Hawaii",
            "order: Hawaii",
            "Windows",
            "ROCm 1.9",
        ),
        (
            "JAX on an MI250\nSegmentation fault",
            "order: JAX's plugin",
            "PyTorch",
            "LLVM_PATH",
        ),
    ] {
        let cause = &from_text(log)["causes"][0];
        assert_says(&cause["cause"], first);
        let fixes = cause["fixes"].to_string();
        assert!(
            fixes.contains(fix) && cause["fixes"].as_array().unwrap().len() <= 7,
            "{fixes}"
        );
        assert!(
            !(fixes + cause["cause"].as_str().unwrap()).contains(absent),
            "{cause}"
        );
    }
}
