//! Reads `rocm-smi` and `amd-smi`: their tables, `key: value` lines, JSON and CSV.

use std::collections::{BTreeMap, BTreeSet};

use hiparch_targets::fixed::gpu_tools::SMI_TABLES;
use hiparch_targets::{Catalog, TargetId};

use super::record::{Record, field, pci_address};
use crate::gpu::device::chip;

/// A GPU's number. In JSON with sorted keys each number follows its GPU, so the first has none.
type Index = Option<u32>;

/// The GPUs in the runtime's order, where the text gives their nodes.
pub(super) fn read<'a>(text: &'a str, catalog: &Catalog) -> Vec<Record<'a>> {
    let mut records = BTreeMap::<Index, Record>::new();
    // A GPU that the text describes is listed, even if nothing in the description is known.
    let mut described = BTreeSet::new();
    for (index, key, value) in pairs(text).chain(csv(text)) {
        if take(records.entry(index).or_default(), key, value, catalog) {
            described.insert(index);
        }
    }
    records.retain(|index, _| described.contains(index));
    let is_title = |it: &str| SMI_TABLES.iter().any(|title| it.contains(title));
    let table = text.lines().skip_while(|it| !is_title(it));
    for (index, row) in table.filter_map(table_row) {
        let record = records.entry(Some(index)).or_default();
        (record.pci_id, record.node) = (row.pci_id, row.node);
    }
    let says_any = |it: &Record| it.pci_id.is_some() || it.shown.is_some() || it.product.is_some();
    if !records.values().any(says_any) {
        return Vec::new();
    }
    let mut records = Vec::from_iter(records.into_values());
    records.sort_by_key(|record| record.node);
    records
}

/// The table of a plain `amd-smi`, in HIP's order. Each GPU has a row with its address and the end
/// of its name, and below that a row with its number and HIP's.
pub(super) fn overview<'a>(text: &'a str, catalog: &Catalog) -> Vec<Record<'a>> {
    // `watch` and logs repeat the table.
    let table = text.rsplit_once("GPU-Name").map_or("", |it| it.1);
    let rows = table.lines().take_while(|it| !it.contains("Processes:"));
    let cells = Vec::from_iter(rows.filter_map(|it| Some(it.rsplit('|').nth(2)?.trim())));
    let device = |(at, cell): (usize, &&'a str)| {
        let (address, name) = cell.split_once(' ')?;
        let mut record = Record {
            pci_address: Some(pci_address(address)?),
            ..Record::default()
        };
        take(
            &mut record,
            "market name",
            name.trim_matches([' ', '.']),
            catalog,
        );
        let hip_id = cells
            .get(at + 1)
            .and_then(|it| it.split_whitespace().nth(1));
        Some((
            hip_id.and_then(|it| it.parse().ok()).unwrap_or(u32::MAX),
            record,
        ))
    };
    let mut devices = Vec::from_iter(cells.iter().enumerate().filter_map(device));
    devices.sort_by_key(|it| it.0);
    devices.into_iter().map(|it| it.1).collect()
}

/// Each key and value in lines of text or in JSON, with the index of its GPU.
fn pairs(text: &str) -> impl Iterator<Item = (Index, &str, &str)> {
    let mut current = text.contains("\"asic\":").then_some(None);
    // JSON comes on one line too.
    let pieces = text.lines().flat_map(|it| it.split_inclusive(['{', '}']));
    pieces
        .flat_map(|it| it.split("\","))
        .filter_map(move |piece| {
            current = heading(piece).map(Some).or(current);
            // A bracket ends a list in JSON, or a name such as `Strix [Radeon 890M]`.
            let mut parts = piece.rsplit(':').map(|it| {
                it.trim_matches(|c| "\",} \t".contains(c) || c == ']' && !it.contains('['))
            });
            let (value, key) = (parts.next()?, parts.next()?);
            Some((
                current?,
                key.trim_start_matches(|c: char| !c.is_alphabetic()),
                value,
            ))
        })
}

/// The same in CSV. A row with a comma inside a value has other columns, and gives none.
fn csv(text: &str) -> impl Iterator<Item = (Index, &str, &str)> {
    let mut keys = Vec::new();
    text.lines().flat_map(move |line| {
        let cells = Vec::from_iter(line.split(',').map(str::trim));
        if matches!(cells[0], "device" | "gpu") {
            keys.clone_from(&cells);
        }
        let Ok(index) = cells[0].trim_start_matches("card").parse() else {
            return Vec::new();
        };
        let is_aligned = cells.len() == keys.len();
        let values = cells
            .into_iter()
            .map(|it| if is_aligned { it } else { "N/A" });
        Vec::from_iter(
            keys.iter()
                .zip(values)
                .map(|(key, it)| (Some(index), *key, it)),
        )
    })
}

/// The index in `GPU[0]`, `"card0":`, `"gpu": 0` or `GPU: 0`.
fn heading(line: &str) -> Option<u32> {
    let number_after = |mark| {
        let rest = line.split_once(mark)?.1.trim_start();
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    };
    let marks = ["GPU[", "\"card", "\"gpu\":"];
    (marks.into_iter().find_map(number_after)).or_else(|| field(line, "GPU")?.parse().ok())
}

/// `0  1  0x744c,  62766  45.0°C ...`: index, node and device ID. Old versions show no ID.
fn table_row(line: &str) -> Option<(u32, Record<'_>)> {
    let words: Vec<_> = line.split_whitespace().take(5).collect();
    let at = words.iter().position(|it| it.contains("0x"))?;
    let record = Record {
        pci_id: Some(hex(words[at]).filter(|_| at == 2)?),
        node: words[1].parse().ok(),
        ..Record::default()
    };
    Some((words[0].parse().ok()?, record))
}

/// Notes one value. Returns whether its key is one that says what a GPU is.
fn take<'a>(record: &mut Record<'a>, key: &str, value: &'a str, catalog: &Catalog) -> bool {
    let known_id = hex(value).filter(|&id| chip(catalog, id).is_some());
    match key.to_ascii_lowercase().replace('_', " ").as_str() {
        "device id" | "gpu id" => record.pci_id = hex(value).or(record.pci_id),
        // By version, these hold the device ID, a board's ID or a name.
        "card series" | "card model" if value.starts_with("0x") => {
            record.pci_id = record.pci_id.or(known_id)
        }
        "card series" | "device name" | "market name" if value != "N/A" => {
            record.product = value.split('[').next().map(str::trim);
            let whole = catalog.expand(value).ok().filter(|it| it.len() == 1);
            let part = || Some(TargetId::bare(catalog.products_in(value).first()?.1));
            let named = whole.and_then(|mut it| it.pop()).or_else(part);
            record.shown = record
                .shown
                .take()
                .or(named.filter(|_| record.pci_id.is_none()));
        }
        // Some versions print the kernel's decimal number, as in gfx9010, which names nothing.
        "gfx version" | "target graphics version" if catalog.processor(value).is_some() => {
            record.shown = Some(TargetId::bare(value));
        }
        "card series"
        | "device name"
        | "market name"
        | "gfx version"
        | "target graphics version" => {}
        "node id" => {
            record.node = value.parse().ok();
            return false;
        }
        _ => return false,
    }
    true
}

fn hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word.trim_end_matches(',').strip_prefix("0x")?, 16).ok()
}
