//! Notices that a list of GPUs is only a part of what the tool printed.

use std::collections::HashMap;

use hiparch_targets::fixed::gpu_tools::TARGET_KEYS;
use hiparch_targets::{Catalog, Finding};

use super::record::mentions;
use crate::gpu::device::{Hardware, UNIDENTIFIED};

const FIX: &str = "give one tool's whole output";

/// Why the `list` that was read from `text` lacks a GPU, or may.
pub(super) fn finding(text: &str, list: &Hardware, catalog: &Catalog) -> Option<Finding> {
    let listed = list.gpus.len() + list.findings.len();
    // A server's log announces each backend's devices at every start.
    let counts = HashMap::<_, _>::from_iter(text.lines().filter_map(announcement));
    let count: usize = counts.values().sum();
    if count > listed {
        let message = format!("the text announces {count} GPUs, and lists {listed}");
        return Some(Finding::error(UNIDENTIFIED, message, FIX));
    }
    let is_listed = |name| (list.gpus.iter()).any(|it| it.target == name || it.effective == name);
    let keyed = (text.lines()).filter(|line| TARGET_KEYS.iter().any(|key| line.contains(key)));
    let mut named = keyed.flat_map(|line| mentions(line, catalog));
    let last = text.lines().rev().find_map(number);
    let is_only_amds = !list
        .gpus
        .iter()
        .any(|it| it.effective_id.nvidia().is_some());
    let doubt = if let Some((_, name)) = named.find(|it| !is_listed(it.1)) {
        format!("the text also has a {name}")
    } else if let Some(number) = last.filter(|it| *it >= listed) {
        format!("the text counts up to device {number}")
    } else if text.contains("HSA Agents") && !text.contains("Done *") {
        "rocminfo's output stops before its last line".into()
    } else if text.contains("OpenGL renderer") {
        "OpenGL names only the GPU that draws".into()
    } else if text.contains("NVIDIA Corporation") && is_only_amds {
        let message = "the text also has a device of NVIDIA's, which is not counted";
        let fix = "to count it, name its target, or give the output of `nvidia-smi -L`";
        return Some(Finding::note("nvidia-not-counted", message, fix));
    } else {
        return None;
    };
    let message = format!("{doubt}, so there may be more GPUs");
    Some(Finding::warning(UNIDENTIFIED, message, FIX))
}

/// The backend and the number in llama.cpp's `found 3 ROCm devices`.
fn announcement(line: &str) -> Option<(&str, usize)> {
    let (count, rest) = line.split_once("found ")?.1.split_once(' ')?;
    let backend = rest.split_once(" device")?.0;
    matches!(backend, "ROCm" | "CUDA").then_some((backend, count.parse().ok()?))
}

/// The number in hipInfo's `device# 1` or llama.cpp's `Device 1: `.
fn number(line: &str) -> Option<usize> {
    let of_ggml = || Some(line.split_once("Device ")?.1.split_once(": ")?.0);
    let of_hip_info = line.split_once("device#").map(|it| it.1);
    of_hip_info.or_else(of_ggml)?.trim().parse().ok()
}
