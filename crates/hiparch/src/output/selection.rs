//! A selection for people and for other tools.

use hiparch_targets::{List, SelectError, Selection, join};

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
    for line in selection.account() {
        super::note(line);
    }
}

/// Says where the targets went when none is left.
pub fn explain_failure(error: &SelectError) {
    if let SelectError::Empty(selection) = error {
        explain(selection);
    }
}
