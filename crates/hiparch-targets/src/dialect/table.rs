//! The built-in rows, joined with a user's.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Dialect;

const BUILTIN: &str = include_str!("../../data/dialects.toml");
const HEADER: &str = "[[dialect]]";

#[derive(Deserialize)]
struct Rows {
    dialect: Vec<Dialect>,
}

/// The built-in rows and a user's, grouped by consumer with the oldest versions first.
///
/// A user's row takes its range away from the rows before it.
pub fn merged(user_rows: &[Dialect]) -> Vec<Dialect> {
    let builtin: Rows = toml::from_str(BUILTIN).expect("the built-in dialects are tested");
    let mut consumers: Vec<Vec<Dialect>> = Vec::new();
    let mut index = IndexMap::new();
    for mut row in builtin.dialect.into_iter().chain(user_rows.iter().cloned()) {
        let at = *index.entry(key(&row.consumer)).or_insert(consumers.len());
        for alias in &row.aliases {
            index.entry(key(alias)).or_insert(at);
        }
        let Some(rows) = consumers.get_mut(at) else {
            consumers.push(vec![row]);
            continue;
        };
        // The oldest row holds the aliases, and may be about to go.
        let mut aliases = std::mem::take(&mut rows[0].aliases);
        aliases.append(&mut row.aliases);
        row.consumer.clone_from(&rows[0].consumer);
        *rows = rows.iter().flat_map(|old| outside(old, &row)).collect();
        rows.insert(rows.partition_point(|old| old.since < row.since), row);
        rows[0].aliases = aliases;
    }
    consumers.concat()
}

/// What is left of `old` below and above the range of `new`.
fn outside(old: &Dialect, new: &Dialect) -> impl Iterator<Item = Dialect> + use<> {
    let below = new
        .since
        .clone()
        .filter(|since| old.since.as_ref() < Some(since));
    let below = below.map(|since| Dialect {
        before: old.before.clone().into_iter().chain([since]).min(),
        ..old.clone()
    });
    let above = new
        .before
        .clone()
        .filter(|end| old.before.as_ref().is_none_or(|own| end < own));
    let above = above.map(|before| Dialect {
        since: old.since.clone().max(Some(before)),
        ..old.clone()
    });
    below.into_iter().chain(above)
}

/// One consumer's built-in rows. Parsing the whole table would take as long as the rest of a run.
pub(super) fn builtin_rows(name: &str) -> Vec<Dialect> {
    let quoted = format!("{:?}", name.to_lowercase());
    let blocks = BUILTIN.split(HEADER).skip(1).map(str::trim_start);
    // A row begins with its consumer, and the consumer's first row goes on with the aliases.
    let names = |line: &&str| line.starts_with("consumer") || line.starts_with("aliases");
    let named = |block: &&str| {
        block
            .lines()
            .take_while(names)
            .any(|line| line.contains(&quoted))
    };
    let Some(consumer) = blocks
        .clone()
        .find(named)
        .and_then(|block| block.lines().next())
    else {
        return Vec::new();
    };
    blocks
        .filter(|block| block.starts_with(consumer))
        .map(|block| toml::from_str(block).expect("the built-in dialects are tested"))
        .collect()
}

/// Packaging systems disagree on letter case, and on `_` or `-`.
pub(super) fn key(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_reads_the_same_rows_as_the_whole_table() {
        for rows in merged(&[]).chunk_by(|a, b| a.consumer == b.consumer) {
            for name in rows[0].names() {
                assert_eq!(builtin_rows(name), rows);
            }
        }
    }
}
