//! Finds the code of a library in other files, as after a merge or a split, by its symbols.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::side::{Builds, Item};
use crate::{File, Linkage};

/// A name in a file, as a hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    Kernel(u64),
    Export(u32),
}

/// The symbols of `files`, which are none unless the scan was asked for kernels.
pub(super) fn symbols<'a>(
    files: impl IntoIterator<Item = &'a File>,
    linkage: Option<&Linkage>,
) -> HashSet<Symbol> {
    let entries = files.into_iter().flat_map(File::entries);
    let kernels = entries.flat_map(|it| it.kernels.as_deref()).flatten();
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let kernels = kernels.map(|name| Symbol::Kernel(hasher.hash_one(name)));
    let exports = linkage.into_iter().flat_map(|it| &it.exports);
    (kernels.chain(exports.copied().map(Symbol::Export))).collect()
}

/// Where the symbols of the two sides are.
pub(super) struct Moves<'a> {
    /// The file name of the old libraries that have a symbol, if they have one name.
    owners: HashMap<Symbol, Option<&'a String>>,
    /// The new libraries with device code that have a symbol, and did not have it before.
    arrivals: HashMap<Symbol, Vec<usize>>,
}

impl<'a> Moves<'a> {
    /// `namesakes` has the position in `new` of each old library that stays.
    pub fn new([old, new]: [&'a [Builds]; 2], namesakes: &[Option<usize>]) -> Self {
        let of = |it: &'a Builds| {
            let with_code = it.items.iter().filter(|it| it.has_code());
            HashSet::<_>::from_iter(with_code.flat_map(|it| it.symbols.iter().copied()))
        };
        let (mut owners, mut arrivals) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        let mut stayed = HashSet::new();
        for (builds, namesake) in old.iter().zip(namesakes) {
            let name = builds.parts.last();
            for symbol in of(builds) {
                owners
                    .entry(symbol)
                    .or_insert(name)
                    .take_if(|it| Some(*it) != name);
                stayed.extend(namesake.map(|at| (at, symbol)));
            }
        }
        for (at, builds) in new.iter().enumerate() {
            for symbol in of(builds) {
                if !builds.items[0].is_passing && !stayed.contains(&(at, symbol)) {
                    arrivals.entry(symbol).or_default().push(at);
                }
            }
        }
        Self { owners, arrivals }
    }

    /// Whether `item` had kernels of its own, and none of its own symbols has turned up.
    pub fn has_vanished(&self, item: &Item) -> bool {
        let mut own = item.symbols.iter().filter(|it| self.owners[*it].is_some());
        own.clone().any(|it| matches!(it, Symbol::Kernel(_)))
            && !own.any(|it| self.arrivals.contains_key(it))
    }

    /// For each part of `item`, the new libraries that have it. Empty unless its code has moved.
    ///
    /// Libraries share the kernels of the templates that they use, so only its own symbols show
    /// that. Exports alone do not, since they may be the CPU's version of its functions.
    pub fn of(&self, item: &Item) -> BTreeSet<&[usize]> {
        let arrived = |it: &Symbol| self.arrivals.get(it).map(Vec::as_slice);
        let (kernels, exports): (Vec<_>, Vec<_>) =
            (item.symbols.iter()).partition(|it| matches!(it, Symbol::Kernel(_)));
        let most_of_own = |symbols: &[Symbol]| {
            let own = symbols.iter().filter(|it| self.owners[*it].is_some());
            let found = Vec::from_iter(own.clone().filter_map(arrived));
            (2 * found.len() > own.count()).then_some(found)
        };
        let has_kernels = kernels.is_empty() || kernels.iter().any(|it| arrived(it).is_some());
        let found = most_of_own(&kernels).or_else(|| most_of_own(&exports).filter(|_| has_kernels));
        found.into_iter().flatten().collect()
    }
}
