//! Text as people paste and save it.

use serde_json::json;

use crate::column;
use crate::support::{Run, Scratch};

const ROCMINFO: &str = "\x1b[37mROCk module is loaded\x1b[0m
HSA Agents
*******
Agent 1
*******
  Name:                    AMD EPYC 7543 32-Core Processor
  Uuid:                    CPU-XX
  Node:                    0
  Device Type:             CPU
  ISA Info:
*******
Agent 2
*******
  Name:                    gfx90a
  Uuid:                    GPU-XX
  Marketing Name:          AMD Instinct MI210
  Vendor Name:             AMD
  Node:                    1
  Device Type:             GPU
  Chip ID:                 29711(0x740f)
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
*******
Agent 3
*******
  Name:                    gfx1030
  Node:                    2
  Device Type:             GPU
  Chip ID:                 29679(0x73ef)
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx1030
    ISA 2
      Name:                    amdgcn-amd-amdhsa--gfx10-3-generic
*******
Agent 4
*******
  Name:                    aie2
  Node:                    3
  Device Type:             DSP
*** Done ***
";

fn pasted(text: impl AsRef<[u8]>) -> Run {
    let scratch = Scratch::new();
    scratch.write("paste", text);
    scratch.run("gpus --json --from paste")
}

#[test]
fn a_tool_that_saw_no_gpu_gives_an_empty_list() {
    for text in [
        "gfx000\n",
        "ROCk module is NOT loaded, possibly no GPU devices\n",
    ] {
        assert_eq!(pasted(text).json(0)["gpus"], json!([]));
    }
}

#[test]
fn rocminfo_shows_the_real_chip_under_an_override() {
    let saved_on_windows = format!("\u{feff}{}", ROCMINFO.replace('\n', "\r\n"));
    for text in [ROCMINFO, &saved_on_windows] {
        let report = pasted(text).json(0);
        assert_eq!(
            column(&report, "gpus", "target"),
            json!(["gfx90a", "gfx1032"])
        );
        let effective = json!(["gfx90a:sramecc+:xnack-", "gfx1030"]);
        assert_eq!(column(&report, "gpus", "effective_id"), effective);
    }
}

#[test]
fn tools_that_give_only_names_are_read() {
    for (text, targets) in [
        (
            "  Platform Name    NVIDIA CUDA\n  Device Name    gfx90a:xnack-\n\
             Device Name    cpu-AMD EPYC 7543\n    Device Name    gfx90a:xnack-\n",
            json!(["gfx90a"]),
        ),
        (
            "GPU0:\n\tdeviceName = AMD Radeon Graphics (RADV RENOIR)\n\
             GPU1:\n\tdeviceName = llvmpipe (LLVM 15.0.7, 256 bits)\n",
            json!(["gfx90c"]),
        ),
        (
            "ggml_vulkan: Found 2 Vulkan devices:\n\
             ggml_vulkan: 0 = AMD Radeon RX 9070 (RADV GFX1201) (radv) | uma: 0\n\
             ggml_vulkan: 1 = AMD Radeon RX 6950 XT (AMD proprietary driver) | uma: 0\n",
            json!(["gfx1201", "gfx1030"]),
        ),
        (
            "Name\r\nIntel(R) UHD Graphics 770\r\nAMD Radeon RX 7800 XT  \r\n",
            json!(["gfx1101"]),
        ),
        (
            "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-1)\n",
            json!(["sm_90"]),
        ),
        (
            "GPU[0] : Card series: Strix [Radeon 880M / 890M]\n",
            json!(["gfx1150"]),
        ),
        (&ROCMINFO.repeat(2), json!(["gfx90a", "gfx1032"])),
    ] {
        let report = pasted(text).json(0);
        assert_eq!(column(&report, "gpus", "target"), targets, "{text}");
    }
    pasted("AMD Radeon(TM) Graphics\nAMD Radeon RX 7800 XT\n").says(1, &["no known target"]);
    pasted("OpenGL renderer string: AMD Radeon RX 6600\n").says(0, &["may be more GPUs"]);
    pasted("NVIDIA driver not found\n").says(2, &["names no GPU"]);
}

#[test]
fn early_silicon_is_no_override() {
    let report = pasted("Name: gfx940\nChip ID: 29856(0x74a0)\n").json(0);
    assert_eq!(column(&report, "gpus", "target"), json!(["gfx940"]));
}

#[test]
fn rocminfo_may_be_cut_down_by_grep() {
    for pattern in ["gfx", "amdgcn", "Name"] {
        let lines: Vec<_> = ROCMINFO
            .lines()
            .filter(|line| line.contains(pattern))
            .collect();
        let report = pasted(lines.join("\n")).json(0);
        assert_eq!(
            column(&report, "gpus", "target"),
            json!(["gfx90a", "gfx1030"]),
            "{pattern}"
        );
    }
}

#[test]
fn lists_of_names_keep_duplicates_and_lose_the_placeholder() {
    let text = "```\nme@box:~$ rocm_agent_enumerator\ngfx000\ngfx90a\nGFX90A:xnack+\n```\n";
    let report = pasted(text).json(0);
    assert_eq!(
        column(&report, "gpus", "target_id"),
        json!(["gfx90a", "gfx90a:xnack+"])
    );
}

#[test]
fn quoting_and_the_prefixes_of_logs_change_nothing() {
    let clean = pasted(ROCMINFO).json(0);
    for prefix in ["> ", "0: ", "node7: ", "27:", "2025-01-02T10:00:00.123Z "] {
        let lines: String = ROCMINFO
            .lines()
            .flat_map(|line| [prefix, line, "\n"])
            .collect();
        assert_eq!(pasted(lines).json(0), clean, "{prefix}");
    }
    for text in [
        "`gfx90a`",
        "> gfx90a",
        "[me@box ~]$ amdgpu-arch\ngfx90a\n[me@box ~]$ ",
    ] {
        let report = pasted(text).json(0);
        assert_eq!(
            column(&report, "gpus", "target"),
            json!(["gfx90a"]),
            "{text}"
        );
    }
}

#[test]
fn other_text_is_trouble_and_never_no_gpu() {
    pasted("Command amdgpu-arch not found\n").says(2, &["line 1"]);
    pasted("gfx906\nhello\n").says(2, &["line 2"]);
    pasted("bash: amdgpu-arch: command not found\n").says(2, &["line 1"]);
    pasted("/usr/bin/rocm_agent_enumerator: Permission denied\n").says(2, &["line 1"]);
    pasted("Name: hiparch\nVersion: 1\n").says(2, &["line 1"]);
    pasted(b"g\0f\0x\0").says(2, &["UTF-16"]);
    pasted(vec![b' '; 17 << 20]).says(2, &["16 MiB"]);
}

#[test]
fn other_tools_lists_are_read_as_utf_8_and_utf_16() {
    let lspci = "Advanced Micro Devices, Inc. [AMD/ATI]";
    let cases = [
        "device#  0\nName:  AMD Radeon(TM) Graphics\ngcnArchName:  gfx1036\n\
         device#  1\nName:  AMD Radeon RX 7800 XT\nisIntegrated: 0\ngcnArchName:  gfx1101\n"
            .to_owned(),
        "ggml_cuda_init: found 2 ROCm devices:\n  Device 0: AMD Radeon Graphics, gfx1036 (0x1036), VMM: no\n\
         Device 1: AMD Radeon RX 7800 XT, compute capability 11.0, VMM: no\n"
            .repeat(2),
        "GPU[0]\t: Card Series: \tN/A\nGPU[0]\t: Card Model: \t0x747e\nGPU[0]\t: Node ID: \t2\n\
         GPU[0]\t: GFX Version: \tgfx11001\nGPU[1]\t: Card series: \tRaphael\nGPU[1]\t: Node ID: \t1\n"
            .to_owned(),
        r#"{"card0": {"Device Name": "Raphael", "Device ID": "0x164e"}, "card1": {"Card Series": "Navi 32 [Radeon RX 7700 XT / 7800 XT]"}}"#
            .to_owned(),
        r#"{"card0":{"Card Series":"N/A","Card Model":"0x164e"},"card1":{"GFX Version":"gfx1101"}}"#.to_owned(),
        r#"[{"gpu":0,"asic":{"device_id":"0x164e"}},{"gpu":1,"asic":{"rev_id":3,"device_id":"0x747e"}}]"#.to_owned(),
        "[\n {\n  \"gpu\": 0,\n  \"asic\": {\n   \"device_id\": \"0x164e\"\n  }\n },\n\
         {\n  \"gpu\": 1,\n  \"asic\": {\n   \"market_name\": \"Radeon RX 7800 XT\",\n  }\n }\n]\n"
            .to_owned(),
        r#"[{"asic":{"device_id":"0x164e"},"gpu":0},{"asic":{"device_id":"0x747e"},"gpu":1}]"#.to_owned(),
        "device,Card Series,Card Model\ncard0,N/A,0x164e\ncard1,N/A,0x747e\n".to_owned(),
        "00:02.0 0300: 8086:4680\n01:00.0 0604: 1002:1478 (rev 11)\n0000:02:00.0 0380: 1002:164e\n\
         03:00.0 \"0300\" \"1002\" \"747e\" -rc8\n03:00.1 0403: 1002:ab30\n"
            .to_owned(),
        "| BDF                        GPU-Name | Mem-Uti |\n| GPU  HIP-ID  OAM-ID | GFX-Uti |\n\
         | 0000:03:00.0 ...Radeon RX 7800 XT | 0 % |\n|   0       1     N/A | 0 % |\n|----+----|\n\
         | 0000:12:00.0              Raphael | N/A |\n|   1       0     N/A | N/A |\n"
            .repeat(2),
        "me@box:~$ amdgpu-arch gfx1036\ngfx1101 me@box:~$ ".to_owned(),
        "$ rocminfo | grep gfx  Name: gfx1036\n  Name: gfx1101\n".to_owned(),
        "[_CudaDeviceProperties(gcnArchName='gfx1036'), _CudaDeviceProperties(gcnArchName='gfx1101')]"
            .to_owned(),
        "02:00.0 Class 0380: Device 1002:164e\n03:00.0 0300: 1002:747e\n".repeat(2),
        "```gfx1036\n$ gfx1101```".to_owned(),
        "gpu,device_id\n0,0x164e\n1,0x747e\n".to_owned(),
        "== Concise Hardware Info ==\nGPU  NODE  DID  GUID\n0  1  0x164e  9\n1  2  0x747e  4\n".to_owned(),
        "> GPU: 0\n>   DEVICE_ID: 0x164e\n> GPU: 1\n>   DEVICE_ID: 0x747e\n".to_owned(),
        "Device 0: A, gfx90c\nDevice 1: B, gfx90a\nDevice 2: C, gfx906\n\
         Device 0: , gfx1036\nDevice 1: , gfx1101\n"
            .to_owned(),
        "==== Concise Info ====\nDevice  Node  IDs  Temp\n  (DID,  GUID)  (Edge)\n\
         0  2  0x747e,  4211  41.0°C\n1  1  0x164e,  907  38.0°C\n"
            .to_owned(),
        "GPU: 0\n  ASIC:\n    MARKET_NAME: Raphael\n    DEVICE_ID: 0x164e\n\
         GPU: 1\n  ASIC:\n    TARGET_GRAPHICS_VERSION: gfx1101\n"
            .to_owned(),
        format!(
            "00:02.0 VGA compatible controller: Intel Corporation UHD Graphics 770\n\
             01:00.0 PCI bridge: {lspci} Navi 10 XL Upstream Port of PCI Express Switch (rev 11)\n\
             02:00.0 Display controller: {lspci} Raphael (rev c1)\n\
             03:00.0 VGA compatible controller [0300]: {lspci} Device [1002:747e] (rev c8)\n\
             03:00.1 Audio device: {lspci} Navi 31 HDMI/DP Audio\n"
        ),
    ];
    for text in cases {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            let targets = column(&pasted(bytes).json(0), "gpus", "target");
            assert_eq!(targets, json!(["gfx1036", "gfx1101"]), "{text}");
        }
    }
}

#[test]
fn no_gpu_of_a_list_is_dropped_silently() {
    for unknown in [
        "Card model: 0x8877",
        "GFX Version: gfx1399",
        "Card Series: N/A",
    ] {
        let report = pasted(format!("GPU[0]: Device ID: 0x747e\nGPU[1]: {unknown}\n")).json(1);
        assert_eq!(
            column(&report, "findings", "rule"),
            json!(["gpu-unidentified"])
        );
    }
    let log = "msg=\"inference compute\" id=0 library=ROCm compute=gfx1100\n\
               msg=\"inference compute\" id=0 library=CUDA compute=8.9\n";
    let targets = column(&pasted(log).json(0), "gpus", "target");
    assert_eq!(targets, json!(["gfx1100", "sm_89"]));
}

#[test]
fn a_list_that_may_lack_a_gpu_says_so() {
    let two = "Device 0: A, gfx90a\nDevice 1: B, gfx90a\n";
    pasted(format!("found 3 ROCm devices:\n{two}")).says(1, &["announces 3 GPUs, and lists 2"]);
    let both = format!(
        "found 3 ROCm devices:\nfound 2 ROCm devices:\n{two}\
         found 1 CUDA devices:\nDevice 0: NVIDIA L4, compute capability 8.9, VMM: yes\n"
    );
    let targets = column(&pasted(both).json(0), "gpus", "target");
    assert_eq!(targets, json!(["gfx90a", "gfx90a", "sm_89"]));
    for end in ["Agent 2", "Agent 3"] {
        pasted(ROCMINFO.split(end).next().unwrap()).says(0, &["may be more GPUs"]);
    }
    for text in [
        "Device 0: A, gfx90a\nDevice 2: C, gfx90a\n",
        "device# 0\ngcnArchName: gfx90a\ndevice# 1\n",
        "msg=\"inference compute\" id=1 compute=gfx1030\nDevice 0: A, gfx90a\n",
    ] {
        pasted(text).says(0, &["may be more GPUs"]);
    }
    let wrapped =
        "03:00.0 0300: 1002:747e\n12:00.0 Display controller: Advanced Micro Devices,\nInc.";
    pasted(wrapped).says(1, &["no known target for GPU 2"]);
    pasted("gfx90a\ngfx1030me@box:~$ ").says(1, &["gfx1030 is not counted"]);
    pasted("$ amdgpu-arch | grep -v gfx1036\ngfx90a\n").says(0, &["gfx1036 is not counted"]);
    pasted("03:00.0 0300: 1002:fffe").says(1, &["PCI ID fffe"]);
}

#[test]
fn a_products_name_shows_an_override() {
    let report = pasted("Device 0: AMD Radeon 780M, gfx1100 (0x1100), VMM: no\n").json(1);
    assert_eq!(column(&report, "gpus", "target"), json!(["gfx1103"]));
    assert_eq!(
        column(&report, "findings", "rule"),
        json!(["override-unsafe"])
    );
}

#[test]
fn a_tools_failure_gives_its_cause_and_no_list() {
    let denied = "ROCk module is loaded\nUnable to open /dev/kfd read-write: Permission denied\n";
    pasted(denied).says(1, &["may not open /dev/kfd", "usermod"]);
    let unknown =
        "03:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] Device fffe";
    pasted(unknown).says(1, &["no known target"]);
}

#[test]
fn hiparch_toml_and_catalogs_may_be_utf_16() {
    let scratch = Scratch::new();
    for (name, text) in [
        (
            "hiparch.toml",
            "catalogs = ['lab.toml']\r\n[select]\r\nnames = ['lab']\r\n",
        ),
        (
            "lab.toml",
            "[[target]]\r\nname = 'gfx1399'\r\nfamilies = ['lab']\r\n",
        ),
    ] {
        let units = format!("\u{feff}{text}").encode_utf16().collect::<Vec<_>>();
        scratch.write(
            name,
            Vec::from_iter(units.into_iter().flat_map(u16::to_be_bytes)),
        );
    }
    assert_eq!(scratch.run("resolve --list build").exits(0), "gfx1399\n");
}

#[test]
fn an_empty_file_is_no_list() {
    pasted(" \n").says(2, &["is empty"]);
}

#[test]
fn a_web_page_changes_no_line_of_lspci() {
    let line = |address, chip| {
        format!(
            "{address} VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] {chip} (rev c8)"
        )
    };
    let (card, integrated) = (line("03:00.0", "Navi 31"), line("12:00.0", "Raphael"));
    let gpus = |text: String| pasted(text).json(0)["gpus"].clone();
    let plain = gpus(format!("{card}\n{integrated}\n"));
    assert_eq!(plain.as_array().unwrap().len(), 2);
    for text in [
        format!("{}\n{integrated}\n", card.replace(' ', "\u{a0}")),
        format!("{card}\r{integrated}\r"),
        format!("\"{card}\n**{integrated}**\n"),
    ] {
        assert_eq!(gpus(text), plain);
    }
}

#[test]
fn an_override_that_harms_only_the_integrated_gpu_has_it_hidden() {
    let scratch = Scratch::new();
    scratch.write("paste", "gfx1036\ngfx1100\n");
    let mut command = scratch.command();
    command.env("HSA_OVERRIDE_GFX_VERSION", "11.0.0");
    let report = Run::of(command.args(["gpus", "--json", "--from", "paste"])).json(1);
    let findings = report["findings"].as_array().unwrap();
    let finding = findings.iter().find(|it| it["rule"] == "override-unsafe");
    assert!(finding.unwrap().to_string().contains("_VISIBLE_DEVICES=1"));
}
