//! Guesses the xnack mode, which belongs to a process and so is not in the topology.

use std::ops::RangeInclusive;

use hiparch_targets::{Catalog, Feature, Processor};
use serde::Deserialize;

use super::Gpu;
use crate::Env;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    switchable: Vec<String>,
    never: RangeInclusive<u32>,
}

/// Sets the mode that a process would get with these GPUs. `noretry` is the driver's parameter.
pub(super) fn guess(gpus: &mut [Gpu], noretry: Option<i32>, env: &Env, catalog: &Catalog) {
    let has_xnack = |gpu: &Gpu| {
        catalog
            .processor(&gpu.target)
            .is_some_and(|p| p.takes(Feature::Xnack))
    };
    if !gpus.iter().any(has_xnack) {
        return;
    }
    let rules: Rules = toml::from_str(include_str!("xnack.toml")).expect("the rules are tested");
    let request = env.var("HSA_XNACK");
    let allows = |processor: &Processor| {
        let retries = match noretry {
            Some(0) => true,
            Some(1) => false,
            _ => processor.xnack_default,
        };
        let switched = request == Some("1") && rules.switchable.contains(&processor.name);
        (retries || switched)
            && !processor
                .kfd_version
                .is_some_and(|v| rules.never.contains(&v))
    };
    let usable = gpus.iter().filter(|gpu| gpu.visible);
    let mut processors = usable
        .filter_map(|gpu| catalog.processor(&gpu.target))
        .peekable();
    let on = request != Some("0") && processors.peek().is_some() && processors.all(allows);
    for gpu in gpus.iter_mut().filter(|gpu| has_xnack(gpu)) {
        gpu.target_id.xnack = Some(on);
        gpu.effective_id.xnack = Some(on);
    }
}
