//! The registry: the targets that a distribution builds, their families and exclusions.

use std::collections::HashMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::name::KEYWORDS;
use super::{CatalogError, Entry};
use crate::TargetId;

/// Why a project does not build a target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Exclusion {
    /// The project, as the registry spells it.
    pub project: String,
    /// The reason or link that the registry gives.
    pub reason: Option<String>,
    /// The registry's revision.
    pub revision: String,
}

#[derive(Debug)]
pub(super) struct Family {
    pub(super) name: String,
    pub(super) targets: Vec<TargetId>,
}

/// Both maps are keyed in lower case and keep the order of definition.
#[derive(Debug, Default)]
pub(super) struct Registry {
    pub(super) entries: IndexMap<String, Entry>,
    pub(super) families: IndexMap<String, Family>,
    pub(super) exclusions: HashMap<TargetId, Vec<Exclusion>>,
}

impl Registry {
    pub(super) fn add(&mut self, entry: Entry, revision: &str) -> Result<(), CatalogError> {
        let name = entry.name.to_string();
        let fault = |message| CatalogError::new(&entry.place, message);
        if let Some(earlier) = self.entries.get(&name.to_lowercase()) {
            let place = if earlier.place.is_empty() {
                "the built-in registry"
            } else {
                &earlier.place
            };
            return Err(fault(format!("{name} is already defined in {place}")));
        }
        for family in std::iter::once(&name).chain(&entry.families) {
            self.join(family, &entry.name).map_err(fault)?;
        }
        let exclusions = entry.exclude.iter().map(|(project, reason)| Exclusion {
            project: project.clone(),
            reason: Some(reason.clone()).filter(|reason| !reason.is_empty()),
            revision: revision.into(),
        });
        let mut exclusions: Vec<_> = exclusions.collect();
        exclusions.sort_by_cached_key(|row| row.project.to_lowercase());
        self.exclusions.insert(entry.name.clone(), exclusions);
        self.entries.insert(name.to_lowercase(), entry);
        Ok(())
    }

    fn join(&mut self, name: &str, target: &TargetId) -> Result<(), String> {
        let key = name.to_lowercase();
        if KEYWORDS.contains(&key.as_str()) {
            return Err(format!(
                "{name:?} already has a meaning in a selection; choose another name"
            ));
        }
        if name.is_empty()
            || name.contains(|c: char| ";,".contains(c) || c.is_whitespace() || c.is_control())
        {
            return Err(format!(
                "{name:?} cannot name a family: spaces, commas and semicolons separate names"
            ));
        }
        let family = self.families.entry(key).or_insert_with(|| Family {
            name: name.into(),
            targets: Vec::new(),
        });
        if family.name != name {
            return Err(format!(
                "the families {} and {name} differ only in letter case",
                family.name
            ));
        }
        if family.targets.last() != Some(target) {
            family.targets.push(target.clone());
        }
        Ok(())
    }
}
