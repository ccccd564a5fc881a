//! A selection for people and for other tools.

use hiparch_targets::{Dropped, List, SelectError, Selection, join};

pub fn text(selection: &Selection) -> String {
    let row = |name: &str, value: String| {
        vec![
            name.into(),
            if value.is_empty() { "-".into() } else { value },
        ]
    };
    let lists = List::ALL.map(|list| row(list.name(), join(selection.list(list), " ")));
    let bundle = row("bundle", selection.bundle.clone().unwrap_or_default());
    super::table(&[], lists.into_iter().chain([bundle]))
}

/// TheRock's `share/therock/dist_info.json`.
pub fn dist_info(selection: &Selection) -> serde_json::Value {
    serde_json::json!({ "dist_amdgpu_targets": join(&selection.dist, ";") })
}

/// Says what is missing from a selection, or stands in for something else.
pub fn explain(selection: &Selection) {
    for line in account(selection) {
        super::note(line);
    }
}

/// Says where the targets went when none is left.
pub fn explain_failure(error: &SelectError) {
    if let SelectError::Empty(selection) = error {
        explain(selection);
    }
}

/// One line for each reason, so that a filtered test list does not bury the rest.
pub fn account(selection: &Selection) -> Vec<String> {
    let mut groups: indexmap::IndexMap<_, Vec<_>> = indexmap::IndexMap::new();
    for Dropped {
        target,
        reason,
        lists,
    } in &selection.dropped
    {
        groups
            .entry((lists.as_slice(), reason))
            .or_default()
            .push(target);
    }
    let dropped = groups.into_iter().map(|((lists, reason), targets)| {
        let lists = join(lists.iter().copied().map(List::name), ", ");
        format!("dropped {} (from {lists}): {reason}", join(targets, " "))
    });
    let covers = selection.covers.iter().map(|cover| {
        let loss = cover.gives_up.as_deref().unwrap_or("nothing that is known");
        format!(
            "{} replaces {}; it gives up {loss}",
            cover.target,
            join(&cover.replaces, " ")
        )
    });
    dropped
        .chain(covers)
        .chain(selection.notes.iter().cloned())
        .collect()
}
