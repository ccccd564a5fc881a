//! Reads the tools that give little more than a card's name, such as `clinfo` and `vulkaninfo`.

use std::collections::HashSet;

use hiparch_targets::Catalog;
use hiparch_targets::fixed::gpu_tools::{CARD_BRANDS, CARD_KEYS};

use super::record::{Record, device_id};

/// Each name once, since these tools list a GPU again for each driver and each query.
pub(super) fn read<'a>(text: &'a str, catalog: &Catalog) -> Vec<Record<'a>> {
    let mut seen = HashSet::new();
    let values = text.lines().filter_map(value).filter(|it| seen.insert(*it));
    let records = Vec::from_iter(values.filter_map(|it| record(it, catalog)));
    // Any text may have a line that starts with a brand.
    match records.iter().any(|it| it.shown.is_some()) {
        true => records,
        false => Vec::new(),
    }
}

/// What follows a key and the device's number, or a whole line that starts with a brand.
fn value(line: &str) -> Option<&str> {
    let line = line.trim();
    let keyed = CARD_KEYS.iter().find_map(|key| line.split_once(key));
    let unbranded = line.trim_start_matches("AMD ");
    let is_name = CARD_BRANDS.iter().any(|it| unbranded.starts_with(it));
    let rest = is_name.then_some(line).or(keyed.map(|it| it.1))?;
    let name = rest.trim_start_matches(|c: char| !c.is_alphabetic());
    name.split(" | ").next()
}

/// None for a CPU, or another vendor's GPU.
fn record<'a>(value: &'a str, catalog: &Catalog) -> Option<Record<'a>> {
    // Remarks in brackets follow the name. Mesa's tells the chip, and the others must go.
    let shorter = value.rmatch_indices(" (").map(|(at, _)| &value[..at]);
    let known = [value].into_iter().chain(shorter).take(4).find_map(|name| {
        let named = || match &catalog.expand(name).ok()?[..] {
            [target] => device_id(&target.to_string(), catalog),
            _ => None,
        };
        Some((name, device_id(name, catalog).or_else(named)?))
    });
    let (name, shown) = known.unzip();
    let is_card = shown.is_some() || CARD_BRANDS.iter().any(|it| value.contains(it));
    is_card.then(|| Record {
        shown,
        product: name.or(Some(value)).filter(|it| !it.starts_with("gfx")),
        ..Record::default()
    })
}
