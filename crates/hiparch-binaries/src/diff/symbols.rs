//! The kernels and exported names of a library.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hiparch_targets::TargetId;

use crate::{File, Linkage};

/// A name in a file, as a hash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    Kernel(u64),
    Export(u32),
}

/// The names in a library. There are none unless the scan was asked for kernels.
pub(super) struct Symbols {
    pub all: HashSet<Symbol>,
    /// For each target: whether each device runs its code, and its kernels if those are known.
    code: Vec<(Vec<bool>, Option<HashSet<Symbol>>)>,
}

impl Symbols {
    pub fn new<'a>(
        files: impl Iterator<Item = &'a File>,
        linkage: Option<&Linkage>,
        devices_of: impl Fn(&TargetId) -> Vec<bool>,
    ) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let mut by_target = HashMap::<_, Option<HashSet<_>>>::new();
        for entry in files.flat_map(File::entries) {
            let known = by_target.entry(&entry.target).or_default();
            if let Some(names) = &entry.kernels {
                let kernels = names.iter().map(|it| Symbol::Kernel(hasher.hash_one(it)));
                known.get_or_insert_default().extend(kernels);
            }
        }
        let mut all = HashSet::from_iter(by_target.values().flatten().flatten().copied());
        if all.is_empty() {
            by_target.clear();
        }
        let exports = linkage.into_iter().flat_map(|it| &it.exports);
        all.extend(exports.copied().map(Symbol::Export));
        let code = by_target.into_iter().map(|(id, it)| (devices_of(id), it));
        Self {
            all,
            code: code.collect(),
        }
    }

    /// Whether `device` runs code that has `kernel`, or whose kernels are not known.
    pub fn may_run(&self, kernel: &Symbol, device: usize) -> bool {
        let mut code = self.code.iter().filter(|(devices, _)| devices[device]);
        code.any(|(_, known)| known.as_ref().is_none_or(|it| it.contains(kernel)))
    }
}
