//! Finds the code of a library in other files, as after a merge or a split, by its symbols.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::side::{Builds, Item};
use super::symbols::Symbol;

/// Where the symbols of the two sides are.
pub(super) struct Moves<'a> {
    /// The file name of the old libraries that have a symbol, if they have one name.
    owners: HashMap<Symbol, Option<&'a String>>,
    /// The new libraries with device code that have a symbol, and did not have it before.
    arrivals: HashMap<Symbol, Vec<usize>>,
    new: &'a [Builds],
}

impl<'a> Moves<'a> {
    /// `namesakes` has the position in `new` of each old library that stays.
    pub fn new([old, new]: [&'a [Builds]; 2], namesakes: &[Option<usize>]) -> Self {
        let of = |it: &'a Builds| {
            let with_code = it.items.iter().filter(|it| it.has_code());
            HashSet::<_>::from_iter(with_code.flat_map(|it| it.symbols.all.iter().copied()))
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
        Self {
            owners,
            arrivals,
            new,
        }
    }

    /// Whether `item` had kernels of its own, and none of its own symbols has turned up.
    pub fn has_vanished(&self, item: &Item) -> bool {
        let mut own = item
            .symbols
            .all
            .iter()
            .filter(|it| self.owners[*it].is_some());
        own.clone().any(|it| matches!(it, Symbol::Kernel(_)))
            && !own.any(|it| self.arrivals.contains_key(it))
    }

    /// Whether most of the kernels that have moved from `item` did so only for other devices.
    pub fn leave_out(&self, item: &Item, device: usize) -> bool {
        let own = (item.symbols.all.iter()).filter(|it| matches!(it, Symbol::Kernel(_)));
        let own = own.filter(|it| self.owners[*it].is_some() && item.symbols.may_run(it, device));
        let (kept, missing): (Vec<_>, Vec<_>) = (own)
            .filter_map(|it| Some((it, self.arrivals.get(it)?)))
            .partition(|(kernel, holders)| {
                let mut heirs = holders.iter().flat_map(|at| &self.new[*at].items);
                heirs.any(|it| it.symbols.may_run(kernel, device))
            });
        missing.len() > kept.len()
    }

    /// For each part of `item`, the new libraries that have it. Empty unless its code has moved.
    ///
    /// Libraries share the kernels of the templates that they use, so only its own symbols show
    /// that. Exports alone do not, since they may be the CPU's version of its functions.
    pub fn of(&self, item: &Item) -> BTreeSet<&[usize]> {
        let arrived = |it: &Symbol| self.arrivals.get(it).map(Vec::as_slice);
        let (kernels, exports): (Vec<_>, Vec<_>) =
            (item.symbols.all.iter()).partition(|it| matches!(it, Symbol::Kernel(_)));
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
