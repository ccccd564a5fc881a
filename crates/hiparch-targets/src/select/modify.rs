//! The modifiers `sanitizer` and `cover`.

use indexmap::{IndexMap, IndexSet};

use super::{Cover, List, Selection};
use crate::{Catalog, Feature, TargetId};

/// TheRock's rule: only bare IDs change, and only for the processors that it sanitizes.
pub(super) fn sanitize(catalog: &Catalog, selection: &mut Selection) {
    let sanitized = |target: &TargetId| {
        let wanted = catalog
            .processor(&target.processor)
            .is_some_and(|row| row.sanitizer_xnack);
        let xnack = (wanted && *target == target.without_features()).then_some(true);
        TargetId {
            xnack: xnack.or(target.xnack),
            ..target.clone()
        }
    };
    for list in List::ALL {
        let targets: IndexSet<_> = selection.list(list).iter().map(sanitized).collect();
        *selection.list_mut(list) = targets.into_iter().collect();
    }
}

/// Merges each list's targets that share a generic target, or a processor.
pub(super) fn cover(catalog: &Catalog, selection: &mut Selection) {
    // The account is of the list that this stage builds.
    let explained = if selection.build.is_empty() {
        List::Dist
    } else {
        List::Build
    };
    for list in List::ALL {
        let mut groups: IndexMap<String, Vec<TargetId>> = IndexMap::new();
        for target in std::mem::take(selection.list_mut(list)) {
            let generic = catalog
                .processor(&target.processor)
                .and_then(|row| row.generic.as_ref());
            groups
                .entry(generic.unwrap_or(&target.processor).clone())
                .or_default()
                .push(target);
        }
        for (generic, group) in groups {
            let cover = merge(catalog, &generic, group);
            selection.list_mut(list).push(cover.target.clone());
            if list == explained && cover.replaces.len() > 1 {
                selection.covers.push(cover);
            }
        }
    }
}

/// The most specific target that runs wherever any of `group` does.
fn merge(catalog: &Catalog, generic: &str, group: Vec<TargetId>) -> Cover {
    let first = &group[0];
    let one_processor = group
        .iter()
        .all(|target| target.processor == first.processor);
    let mut target = TargetId::bare(if one_processor {
        &first.processor
    } else {
        generic
    });
    let facts = catalog.processor(&target.processor);
    for feature in Feature::ALL {
        let agreed = group
            .iter()
            .all(|other| other.feature(feature) == first.feature(feature));
        if agreed && facts.is_none_or(|facts| facts.takes(feature)) {
            *target.feature_mut(feature) = first.feature(feature);
        }
    }
    Cover {
        target,
        gives_up: facts.and_then(|facts| facts.gives_up.clone()),
        replaces: group,
    }
}
