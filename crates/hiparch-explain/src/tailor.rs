//! Words a message's meaning and fixes for the machine that the rest of the log shows.

use std::collections::BTreeMap;

use hiparch_targets::Catalog;
use hiparch_targets::message::{Check, Match};

use crate::missing_library::dependency;
use crate::reasons;
use crate::suspects::real;
use crate::text::Facts;

/// `found`, with the values that its own line lacks.
pub(crate) fn tailor(found: &Match, facts: &Facts, catalog: &Catalog) -> Match {
    let mut found = found.clone();
    let Some(row) = catalog.messages().iter().find(|it| it.id == found.id) else {
        return found;
    };
    if let Some(library) = dependency(&found) {
        found.values.insert("library".to_owned(), library);
    }
    let mut values = values(&found, facts, catalog);
    let fixes = reasons::add(row, &found, &mut values, facts, catalog);
    let mut found = found.worded(row, values);
    if let (Some(framework), Some(false)) = (facts.framework, facts.is_on_framework()) {
        let is_for_it = |text: &str| framework.advice.iter().any(|it| text.starts_with(it));
        found.fixes.retain(|it| !is_for_it(&it.text));
    }
    found.fixes.extend(fixes);
    found
}

/// The values of `found`, and those that the rest of the log gives.
pub(crate) fn values(found: &Match, facts: &Facts, catalog: &Catalog) -> BTreeMap<String, String> {
    let mut more = BTreeMap::new();
    let is_amd = |name: &&str| catalog.processor(name).is_some();
    let (cards, built) = (real(&facts.main_gpus()), &facts.built);
    let gpu = match (&cards[..], &built[..]) {
        ([gpu], _) => Some(*gpu),
        ([], [gpu]) => Some(gpu.as_str()),
        _ => None,
    };
    more.extend(gpu.filter(is_amd).map(|it| ("gpu", it.to_owned())));
    if let [gpu] = &facts.gpus.gpus[..]
        && gpu.is_amd()
        && found.check == Some(Check::Code)
        && !found.values.contains_key("target")
    {
        more.insert("target", gpu.effective.clone());
    }
    let build = facts.program.and_then(|it| it.rocm_build.clone());
    more.extend(build.map(|it| ("rocm-build", it)));
    more.extend(facts.is_linux.then(|| ("sdk", "ROCm".to_owned())));
    let more = more.into_iter().map(|(name, it)| (name.to_owned(), it));
    found.values.clone().into_iter().chain(more).collect()
}
