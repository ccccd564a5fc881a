//! The order in which targets are shown.

use hiparch_targets::TargetId;

/// A sort key that puts gfx900 before gfx1030, and sm_90 before sm_100.
pub fn by_generation(target: &TargetId) -> (&str, usize, &TargetId) {
    let name = &target.processor;
    let (family, number) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    (family, number.len(), target)
}

/// Each of `targets` once, sorted [`by_generation`].
pub fn in_order<'a>(targets: impl IntoIterator<Item = &'a TargetId>) -> Vec<&'a TargetId> {
    let mut targets = Vec::from_iter(std::collections::BTreeSet::from_iter(targets));
    targets.sort_by_key(|target| by_generation(target));
    targets
}
