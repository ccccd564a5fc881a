//! Follows each library from the old to the new, and tells what it lost on the way.

use std::collections::{BTreeSet, HashMap, HashSet};

use hiparch_targets::Catalog;
use hiparch_targets::library::stem;

use super::moves::Moves;
use super::side::{Builds, Item};
use super::{Change, Library, pairs};

/// What became of the old libraries.
pub(super) struct Fates {
    /// Those that are gone, or have no device code any more.
    pub libraries: Vec<Library>,
    /// For each device: the new files that run less than before, and the old ones that it misses.
    pub losses: Vec<BTreeSet<String>>,
}

/// `needed` names the libraries that the new side needs and lacks.
pub(super) fn follow(
    catalog: &Catalog,
    [old, new]: [&[Builds]; 2],
    needed: &[String],
    devices: usize,
) -> Fates {
    // What a library's data and its code are called.
    let names = |file: &str| {
        let library = catalog.library(file).map(|it| (true, it.name.clone()));
        library.into_iter().chain([(false, stem(file).to_owned())])
    };
    let files = new.iter().filter(|it| !it.is_data).flat_map(|it| &it.items);
    let present: HashSet<_> = files.flat_map(|it| names(&it.path.file_name())).collect();
    let needed: HashSet<_> = needed.iter().flat_map(|it| names(it)).collect();
    let departure = |it: &Builds| {
        let last = it.items[0].parts.last().map_or("", String::as_str);
        let name = (
            it.is_data,
            if it.is_data { last } else { stem(last) }.to_owned(),
        );
        match () {
            () if it.is_data && present.contains(&name) => Change::LostData,
            () if needed.contains(&name) => Change::External,
            () => Change::Removed,
        }
    };

    // Symbols show where the code went that is no longer under its name.
    let namesakes = pairs::by_name(old, new);
    let moves = Moves::new([old, new], &namesakes);
    let has_left = |at: usize| match namesakes[at] {
        Some(to) => !new[to].items.iter().any(Item::has_code),
        None => departure(&old[at]) == Change::Removed,
    };
    let traces = Vec::from_iter(old.iter().enumerate().map(|(at, builds)| {
        let traceable = (builds.items.iter()).filter(|it| it.has_code() && has_left(at));
        BTreeSet::from_iter(traceable.flat_map(|it| moves.of(it)))
    }));

    // Without those, a new library may be the code of one that is gone, under another name.
    let runs = |it: &Builds| it.runs.contains(&true);
    let counts = |it: &Builds| runs(it) && !it.items[0].is_passing;
    let is_removed = |at: &usize| {
        let (it, is_gone) = (&old[*at], namesakes[*at].is_none());
        let mut with_code = it.items.iter().filter(|it| it.has_code());
        let is_open = traces[*at].is_empty() && !with_code.all(|it| moves.has_vanished(it));
        is_gone && counts(it) && has_left(*at) && is_open
    };
    let had_code = old.iter().zip(&namesakes).filter(|(it, _)| runs(it));
    let mut taken: HashSet<_> = had_code.filter_map(|(_, to)| *to).collect();
    let traced = (old.iter().zip(&traces)).filter(|(it, _)| counts(it));
    taken.extend(traced.flat_map(|(_, it)| it).copied().flatten());
    let mut added =
        Vec::from_iter((0..new.len()).filter(|at| counts(&new[*at]) && !taken.contains(at)));
    // So may one that is linked by a library that has lost its own code.
    let mut moved = HashMap::new();
    for (from, to) in namesakes.iter().enumerate() {
        let Some(host) = to
            .map(|at| &new[at])
            .filter(|it| runs(&old[from]) && !runs(it))
        else {
            continue;
        };
        let linked = host.items.iter().flat_map(|it| &it.needed);
        let is_linked = |it: &Item| {
            linked
                .clone()
                .any(|name| stem(name) == stem(&it.path.file_name()))
        };
        let backend = added
            .iter()
            .position(|at| new[*at].items.iter().any(is_linked));
        moved.extend(backend.map(|at| (from, added.remove(at))));
    }
    let removed = (0..old.len()).filter(is_removed).collect();
    moved.extend(pairs::by_gpus(old, new, [removed, added]));

    let mut fates = Fates {
        libraries: Vec::new(),
        losses: vec![BTreeSet::new(); devices],
    };
    for (at, builds) in old.iter().enumerate() {
        let successor = moved.get(&at).copied().or(namesakes[at]);
        let others = successor.map_or(&[][..], |at| &new[at].items);
        let ran = |it: &&Item| (0..devices).any(|device| it.runs_on(device));
        for item in builds.items.iter().filter(ran) {
            if !traces[at].is_empty() && !item.is_passing {
                fates.add_moved(item, &traces[at], new);
                for device in
                    (0..devices).filter(|it| item.runs_on(*it) && moves.leave_out(item, *it))
                {
                    fates.losses[device].insert(item.path.to_string());
                }
                continue;
            }
            let same = same_build(item, builds, others);
            let mut heirs = Vec::from_iter(same.map_or(others, std::slice::from_ref));
            heirs.retain(|it| it.has_code());
            let change = match () {
                () if namesakes[at].is_none() => Some(departure(builds)),
                () if heirs.is_empty() && item.is_data => Some(Change::LostData),
                () if heirs.is_empty() || moved.contains_key(&at) => Some(Change::CpuOnly),
                () if same.is_none() && builds.items.len() > 1 => Some(Change::Superseded),
                () => None,
            };
            fates.add(item, &heirs, change);
        }
    }
    fates.libraries.sort_by(|a, b| a.path.cmp(&b.path));
    fates
}

/// The one of `others` whose path ends as that of `item` does, in all that tells it from its `builds`.
fn same_build<'a>(item: &Item, builds: &Builds, others: &'a [Item]) -> Option<&'a Item> {
    let differs = |at: &usize| item.parts[*at] != builds.parts[*at];
    let is_shared = |at: &usize| {
        builds
            .items
            .iter()
            .all(|it| it.parts[*at] == item.parts[*at])
    };
    let places = || 0..item.parts.len();
    let start = (places().find(|at| !is_shared(at))).or_else(|| places().rfind(differs));
    let end = &item.parts[start.unwrap_or(item.parts.len() - 1)..];
    others.iter().find(|it| it.parts.ends_with(end))
}

impl Fates {
    fn add(&mut self, item: &Item, heirs: &[&Item], change: Option<Change>) {
        if item.is_passing && heirs.is_empty() {
            return;
        }
        self.libraries.extend(change.map(|change| Library {
            path: item.path.clone(),
            change,
            into: Vec::new(),
        }));
        let culprit = match (change, heirs) {
            (Some(Change::External), _) => return,
            (None, [heir]) => heir,
            _ => item,
        };
        self.compare(item, heirs, culprit);
    }

    /// Each of the `parts` of `item` is in some of the `new` libraries, and has to run.
    fn add_moved(&mut self, item: &Item, parts: &BTreeSet<&[usize]>, new: &[Builds]) {
        let mut into = BTreeSet::new();
        for holders in parts {
            let builds = holders.iter().flat_map(|at| &new[*at].items);
            let heirs = Vec::from_iter(builds.filter(|it| it.has_code()));
            self.compare(item, &heirs, heirs[0]);
            into.extend(heirs.iter().map(|it| it.path.clone()));
        }
        self.libraries.push(Library {
            path: item.path.clone(),
            change: Change::Moved,
            into: Vec::from_iter(into),
        });
    }

    /// A device loses by `culprit` unless one of the `heirs` does as well there as `item` did.
    fn compare(&mut self, item: &Item, heirs: &[&Item], culprit: &Item) {
        for (at, losses) in self.losses.iter_mut().enumerate() {
            let is_worse = |heir: &&Item| heir.standings[at].is_worse_than(item.standings[at]);
            if item.runs_on(at) && heirs.iter().all(is_worse) {
                losses.insert(culprit.path.to_string());
            }
        }
    }
}
