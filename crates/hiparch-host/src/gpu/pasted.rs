//! Reads the output of `rocminfo`, `rocm_agent_enumerator`, `amdgpu-arch` and `offload-arch`,
//! as people paste it: with prompts, colours, code fences or prefixes, or cut down by `grep`.

use hiparch_targets::overrides::GfxVersion;
use hiparch_targets::{Catalog, TargetId, Vendor};

use super::device::{chip, with_modes_of};
use super::{Gpu, Gpus};

/// What old enumerators print for the CPU.
const PLACEHOLDER: &str = "gfx000";

/// What the tools say when there is no GPU.
const NO_GPU: [&str; 3] = [
    "ROCk module is NOT loaded",
    "Failed to get device count",
    "No AMD GPU",
];

/// The fields of an agent that are read.
const KEYS: [&str; 6] = [
    "Name",
    "Marketing Name",
    "Device Type",
    "Node",
    "Chip ID",
    "Uuid",
];

/// The start of an ISA's name. The target ID follows the triple.
const TRIPLE: &str = "-amd-amdhsa-";

/// GPUs as a source shows them.
pub(super) struct Listing {
    pub list: Gpus,
    /// The runtime was asked, so `ROCR_VISIBLE_DEVICES` is already in the answer.
    pub from_runtime: bool,
}

impl From<Gpus> for Listing {
    fn from(list: Gpus) -> Self {
        Self {
            list,
            from_runtime: false,
        }
    }
}

/// One agent of `rocminfo`.
#[derive(Default)]
struct Agent<'a> {
    name: &'a str,
    kind: Option<&'a str>,
    isa: Option<TargetId>,
    node: Option<u32>,
    chip_id: Option<u64>,
    product: Option<&'a str>,
    uuid: Option<&'a str>,
}

impl Listing {
    /// Reads any of the tools' output, or says what is wrong with the text.
    pub fn parse(text: &str, catalog: &Catalog) -> Result<Self, String> {
        if text.contains('\0') {
            return Err("it holds NUL bytes, as UTF-16 does; save it as UTF-8".into());
        }
        let text = without_colours(text.trim_start_matches('\u{feff}'));
        let from_runtime = fields(&text).any(|(key, _)| key == "Name");
        let gpus = match from_runtime {
            true => from_rocminfo(&text, catalog)?,
            false if NO_GPU.iter().any(|message| text.contains(message)) => vec![],
            false => from_names(&text, catalog)?,
        };
        Ok(Self {
            list: Gpus {
                gpus,
                ..Gpus::default()
            },
            from_runtime,
        })
    }
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let start = parts.next().unwrap_or_default();
    let after_code = |part| str::split_once(part, char::is_alphabetic).map_or("", |(_, rest)| rest);
    std::iter::once(start)
        .chain(parts.map(after_code))
        .collect()
}

/// The keys and values of `rocminfo`, after whatever a mail, a log or `grep -n` put before them.
fn fields(text: &str) -> impl Iterator<Item = (&'static str, &str)> {
    text.lines().filter_map(|line| {
        KEYS.into_iter().find_map(|key| {
            let (lead, rest) = line.split_once(key)?;
            let word = lead.split_whitespace().next_back();
            let is_longer = word.is_some_and(|word| word.chars().all(char::is_alphabetic));
            Some((key, rest.strip_prefix(':').filter(|_| !is_longer)?.trim()))
        })
    })
}

/// The ID of a real device, which may be newer than the catalog.
fn device_id(word: &str, catalog: &Catalog) -> Option<TargetId> {
    let word = word.to_ascii_lowercase();
    let after_triple = word
        .split_once(TRIPLE)
        .and_then(|(_, rest)| rest.split_once('-'));
    let id: TargetId = after_triple.map_or(&*word, |(_, id)| id).parse().ok()?;
    let is_device = match catalog.processor(&id.processor) {
        Some(processor) => !processor.is_generic() && processor.name == id.processor,
        None if id.vendor() == Vendor::Nvidia => catalog.target(&id.processor).is_ok(),
        None => GfxVersion::of(&id.processor).is_some_and(|version| version != GfxVersion::NONE),
    };
    is_device.then_some(id)
}

fn from_names(text: &str, catalog: &Catalog) -> Result<Vec<Gpu>, String> {
    let tools = ["rocm_agent_enumerator", "amdgpu-arch", "offload-arch"];
    let is_framing = |line: &str| {
        let is_tool = |word: &str| tools.iter().any(|tool| word.ends_with(tool));
        let is_prompt = |word: &str| word.len() > 1 && word.ends_with(['$', '#', '%', '>']);
        let is_failure = line.contains("not found");
        ["$", "#", "```"]
            .iter()
            .any(|sign| line.trim_start().starts_with(sign))
            || line
                .split_whitespace()
                .any(|word| is_prompt(word) || is_tool(word) && !is_failure)
    };
    let mut gpus = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if is_framing(line) {
            continue;
        }
        let words = line.split([' ', '\t', ',', ';', '`', '>']);
        for word in words.filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case(PLACEHOLDER))
        {
            let id = device_id(word, catalog).ok_or_else(|| {
                let line: String = line.chars().take(80).collect();
                format!("line {number}, {line:?}, names no GPU, and the text is not rocminfo's")
            })?;
            gpus.push(Gpu::new(gpus.len() as u32 + 1, id, catalog));
        }
    }
    Ok(gpus)
}

fn from_rocminfo(text: &str, catalog: &Catalog) -> Result<Vec<Gpu>, String> {
    let mut agents: Vec<Agent> = Vec::new();
    for (key, value) in fields(text) {
        let is_isa = value.contains(TRIPLE);
        // A second ISA of one agent is its generic target, which is no device.
        let isa = device_id(value, catalog).filter(|_| key == "Name" && is_isa);
        let is_taken = agents.last().is_none_or(|agent| agent.isa.is_some());
        if key == "Name" && (!is_isa || isa.is_some() && is_taken) {
            agents.push(Agent {
                name: value,
                ..Agent::default()
            });
        }
        let Some(agent) = agents.last_mut() else {
            continue;
        };
        let number = || value.split('(').next().unwrap_or_default().trim();
        match key {
            "Name" if isa.is_some() => agent.isa = isa,
            "Device Type" => agent.kind = Some(value),
            "Node" => agent.node = number().parse().ok(),
            "Chip ID" => agent.chip_id = number().parse().ok(),
            "Marketing Name" if !value.is_empty() => agent.product = Some(value),
            "Uuid" if value != "GPU-XX" => agent.uuid = Some(value),
            _ => {}
        }
    }

    let mut gpus = Vec::new();
    for agent in agents
        .iter()
        .filter(|agent| agent.kind.is_none_or(|kind| kind == "GPU"))
    {
        match agent.isa.clone().or_else(|| device_id(agent.name, catalog)) {
            Some(shown) => gpus.push(agent.gpu(shown, gpus.len() as u32 + 1, catalog)),
            None if agent.kind.is_none() => {}
            None => return Err(format!("the GPU agent {:?} has no target", agent.name)),
        }
    }
    // Real output names at least a CPU, and says that it is one.
    match gpus.is_empty() && agents.iter().all(|agent| agent.kind.is_none()) {
        true => Err("it has `Name:` lines, but no agent of rocminfo's".into()),
        false => Ok(gpus),
    }
}

impl Agent<'_> {
    /// `rocminfo` shows the target after any override; the chip ID tells the real one.
    fn gpu(&self, shown: TargetId, position: u32, catalog: &Catalog) -> Gpu {
        let chip = self.chip_id.and_then(|id| chip(catalog, id));
        // Early silicon shares its chip ID with the processor that replaced it.
        let is_retired = catalog
            .processor(&shown.processor)
            .is_some_and(|p| p.llvm_last.is_some());
        let real = match chip.filter(|_| !is_retired) {
            Some((_, real)) if real != shown.processor => with_modes_of(&shown, real, catalog),
            _ => shown.clone(),
        };
        Gpu {
            overridden_by: (real != shown).then(|| "an override where rocminfo ran".to_owned()),
            effective: shown.processor.clone(),
            effective_id: shown,
            modes_reported: self.isa.is_some(),
            name: self
                .product
                .or(chip.map(|(name, _)| name))
                .map(str::to_owned),
            uuid: self.uuid.map(str::to_owned),
            ..Gpu::new(self.node.unwrap_or(position), real, catalog)
        }
    }
}
