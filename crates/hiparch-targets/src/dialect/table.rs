//! The built-in rows, joined with a user's.

use std::collections::{HashMap, HashSet};

use super::Dialect;

const BUILTIN: &str = include_str!("../../data/dialects.toml");
const HEADER: &str = "[[dialect]]";

/// The built-in rows and a user's, grouped by consumer with the oldest versions first.
///
/// A user's row takes its range away from the rows before it.
pub fn merged(user_rows: &[Dialect]) -> Vec<Dialect> {
    merge(builtin(|_| true), user_rows)
}

/// The rows of the consumer with this name or alias, as [`merged`] has them.
pub(super) fn rows_of(name: &str, user_rows: &[Dialect]) -> Option<Vec<Dialect>> {
    let names = user_rows.iter().flat_map(Dialect::names).chain([name]);
    let involved: HashSet<_> = names.map(key).collect();
    let rows = merge(builtin(|name| involved.contains(&key(name))), user_rows);
    let mut consumers = rows.chunk_by(|a, b| a.consumer == b.consumer);
    let found = consumers.find(|rows| rows[0].names().any(|own| key(own) == key(name)));
    found.map(<[Dialect]>::to_vec)
}

/// Parses only the wanted consumers, since the whole table takes as long as the rest of a run.
fn builtin(wanted: impl Fn(&str) -> bool) -> Vec<Dialect> {
    // A row begins with its consumer, and the consumer's first row goes on with the aliases.
    let blocks: Vec<_> = BUILTIN.split(HEADER).skip(1).map(str::trim_start).collect();
    let consumers = blocks.chunk_by(|a, b| a.lines().next() == b.lines().next());
    let chosen = consumers.filter(|blocks| {
        let naming = |line: &&str| line.starts_with("consumer") || line.starts_with("aliases");
        let lines = blocks[0].lines().take_while(naming);
        lines
            .flat_map(|line| line.split('"').skip(1).step_by(2))
            .any(&wanted)
    });
    let parse = |block: &&str| toml::from_str(block).expect("the built-in dialects are tested");
    chosen.flatten().map(parse).collect()
}

fn merge(builtin: Vec<Dialect>, user_rows: &[Dialect]) -> Vec<Dialect> {
    let mut consumers: Vec<Vec<Dialect>> = Vec::new();
    let mut index = HashMap::new();
    for mut row in builtin.into_iter().chain(user_rows.iter().cloned()) {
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

/// Packaging systems disagree on letter case, and on `_` or `-`.
fn key(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_by_blocks_gives_what_reading_the_whole_file_does() {
        let whole = crate::Layer::from_toml(BUILTIN, "built-in")
            .unwrap()
            .dialect;
        assert_eq!(merged(&[]), whole);
        for rows in whole.chunk_by(|a, b| a.consumer == b.consumer) {
            for name in rows[0].names() {
                assert_eq!(rows_of(name, &[]).as_deref(), Some(rows));
            }
        }
    }
}
