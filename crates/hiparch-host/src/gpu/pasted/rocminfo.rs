//! Reads `rocminfo`.

use std::collections::HashSet;

use hiparch_targets::{Catalog, isa_target};

use super::record::{Record, device_id, field};

/// The fields of an agent that are read.
const KEYS: [&str; 6] = [
    "Name",
    "Marketing Name",
    "Device Type",
    "Node",
    "Chip ID",
    "Uuid",
];

/// The agents that are GPUs.
pub(super) fn read<'a>(text: &'a str, catalog: &Catalog) -> Vec<Record<'a>> {
    let fields = (text.lines()).filter_map(|line| {
        KEYS.into_iter()
            .find_map(|key| Some((key, field(line, key)?)))
    });
    let mut agents: Vec<(Option<&str>, Record)> = Vec::new();
    for (key, value) in fields {
        let is_isa = isa_target(value).is_some();
        // A second ISA of one agent is its generic target, which is no device.
        let id = device_id(value, catalog).filter(|_| key == "Name");
        let has_isa = agents.last().is_none_or(|(_, agent)| agent.has_modes);
        if key == "Name" && (!is_isa || id.is_some() && has_isa) {
            agents.push(Default::default());
        }
        let Some((kind, agent)) = agents.last_mut() else {
            continue;
        };
        let number = || value.split('(').next().unwrap_or_default().trim();
        match key {
            "Name" if id.is_some() => (agent.shown, agent.has_modes) = (id, is_isa),
            "Device Type" => *kind = Some(value),
            "Node" => agent.node = number().parse().ok(),
            "Chip ID" => agent.pci_id = number().parse().ok(),
            "Marketing Name" if !value.is_empty() => agent.product = Some(value),
            "Uuid" if value != "GPU-XX" => agent.uuid = Some(value),
            _ => {}
        }
    }
    let is_gpu = |(kind, agent): &(Option<&str>, Record)| {
        kind.map_or(agent.shown.is_some(), |it| it == "GPU")
    };
    // A log may have the output twice, and a batch job has it once for each of its like nodes.
    let mut seen = HashSet::new();
    let is_new = |it: &Record| it.node.is_none() || seen.insert((it.node, it.shown.clone()));
    let gpus = agents.into_iter().filter(is_gpu).map(|(_, agent)| agent);
    gpus.filter(is_new).collect()
}

/// Whether a text in which [`read`] finds no GPU is `rocminfo`'s all the same.
pub(super) fn has_only_cpus(text: &str) -> bool {
    text.lines()
        .any(|line| field(line, "Device Type") == Some("CPU"))
}
