//! Reads the GPUs from tools' output as people paste it: with prompts, colours, code fences or
//! prefixes, or cut down by `grep`.

mod cards;
mod cut;
mod names;
mod programs;
mod record;
mod rocminfo;
mod smi;

use hiparch_targets::fixed::gpu_tools::NO_GPU;
use hiparch_targets::message::{Check, Role, without_colours};
use hiparch_targets::{Catalog, Finding, Severity};

use self::record::Record;
use super::device::{Hardware, UNIDENTIFIED};

type Reader = for<'a> fn(&'a str, &Catalog) -> Vec<Record<'a>>;

/// Each tool's reader, the most exact first, and whether that tool asks the runtime.
const READERS: [(&str, Reader, bool); 7] = [
    ("rocminfo", rocminfo::read, true),
    ("hipInfo", programs::hip_info, true),
    ("llama.cpp", programs::ggml, true),
    ("ollama", programs::ollama, true),
    ("rocm-smi", smi::read, false),
    ("lspci", programs::lspci, false),
    ("amd-smi", smi::overview, false),
];

/// Reads a text that is one tool's output, or says what is wrong with it.
pub(super) fn read(text: &str, catalog: &Catalog) -> Result<Hardware, String> {
    if text.contains('\0') {
        return Err(
            "it holds NUL bytes, as UTF-16 with no byte order mark does; save it as UTF-8".into(),
        );
    }
    let text = plain(text);
    let no_gpus = || rocminfo::has_only_cpus(&text).then(Hardware::default);
    let checked = |mut hardware: Hardware| {
        let cut = cut::finding(&text, &hardware, catalog);
        hardware.findings.extend(cut);
        hardware
    };
    if let Some(hardware) = listing(&text, catalog).or_else(no_gpus) {
        return Ok(checked(hardware));
    }
    names::read(&text, catalog).or_else(|error| {
        let cards = || list(("clinfo", cards::read, false), &text, catalog).map(checked);
        failure(&text, catalog).or_else(cards).ok_or(error)
    })
}

/// `text` without colours, a web page's no-break spaces, or other line ends than `\n`.
pub(super) fn plain(text: &str) -> String {
    let text = without_colours(text).replace("\r\n", "\n");
    text.replace('\r', "\n")
        .replace(['\u{a0}', '\u{202f}'], " ")
}

/// The first list of GPUs that any known tool wrote into `text`.
pub(super) fn listing(text: &str, catalog: &Catalog) -> Option<Hardware> {
    READERS.into_iter().find_map(|it| list(it, text, catalog))
}

/// The GPUs that one reader finds in `text`, if there are any.
fn list(reader: (&str, Reader, bool), text: &str, catalog: &Catalog) -> Option<Hardware> {
    let (tool, read, from_runtime) = reader;
    let records = Some(read(text, catalog)).filter(|it| !it.is_empty())?;
    log::debug!("the text lists {} GPUs as {tool} does", records.len());
    let mut hardware = Hardware {
        from_runtime,
        ..Hardware::default()
    };
    for (position, record) in (1..).zip(records) {
        match record.gpu(position, catalog) {
            Ok(gpu) => hardware.gpus.push(gpu),
            Err(finding) => hardware.findings.push(finding),
        }
    }
    Some(hardware)
}

/// A tool's own failure, as an empty list with the reason.
fn failure(text: &str, catalog: &Catalog) -> Option<Hardware> {
    let is_empty = NO_GPU.iter().any(|message| text.contains(message));
    let mut found = catalog.find_messages(text).into_iter();
    let found = found.find(|it| it.check == Some(Check::Machine) && it.role <= Role::Symptom);
    let (severity, rule) = match is_empty {
        true => (Severity::Warning, "kfd-missing"),
        false => (Severity::Error, UNIDENTIFIED),
    };
    let finding = found.map(|it| {
        let fix = it.fixes.first().cloned();
        let fix = fix.unwrap_or_else(|| "run `hiparch gpus` on that machine".into());
        Finding::new(
            severity,
            rule,
            format!("the tool failed with {:?}. {}", it.text, it.meaning),
            fix,
        )
    });
    (is_empty || finding.is_some()).then(|| Hardware {
        findings: Vec::from_iter(finding),
        ..Hardware::default()
    })
}
