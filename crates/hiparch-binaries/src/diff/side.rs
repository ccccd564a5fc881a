//! One side of a comparison, as files that can be followed to the other side.

use std::collections::{BTreeMap, HashMap, HashSet};

use hiparch_targets::fit::fit_as_reported;
use hiparch_targets::{Catalog, TargetId, Vendor};

use super::symbols::Symbols;
use super::{Support, names};
use crate::installation::Role;
use crate::verify::{Cell, Kind, Report, Verdict};
use crate::{Container, Host, Installation, Location, layout};

/// A file or data directory, with or without device code.
pub(super) struct Item {
    pub path: Location,
    /// The path below the input. Data ends in the name of its library.
    pub parts: Vec<String>,
    pub is_data: bool,
    /// Whether it may leave unmissed: objects come and go with source files, a cache is filled
    /// again, and a file that merely links a compiler may never have had kernels.
    pub is_passing: bool,
    /// The libraries that it links.
    pub needed: Vec<String>,
    pub symbols: Symbols,
    /// One for each device. Empty without device code.
    pub standings: Vec<Standing>,
}

/// How an item does on one device.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub level: Support,
    running: usize,
    failing: usize,
    is_optional: bool,
}

/// The builds of one library, such as `libk_rocm64.so` and `libk_rocm70.so`. Mostly there is one.
pub(super) struct Builds {
    /// What their `parts` share.
    pub parts: Vec<String>,
    pub is_data: bool,
    pub items: Vec<Item>,
    /// For each device, whether any of them runs there.
    pub runs: Vec<bool>,
}

impl Item {
    pub fn has_code(&self) -> bool {
        !self.standings.is_empty()
    }

    pub fn runs_on(&self, device: usize) -> bool {
        (self.standings.get(device)).is_some_and(|it| it.level > Support::None)
    }
}

impl Standing {
    fn of(cell: &Cell) -> Self {
        let has_code = cell.verdict.is_code() || cell.verdict == Verdict::Unlinked;
        Self {
            level: match cell.verdict {
                _ if has_code => Support::Full,
                _ if cell.running == 0 => Support::None,
                Verdict::No | Verdict::Unknown => Support::Partial,
                _ => Support::Full,
            },
            running: cell.running,
            failing: cell.bundles - cell.running,
            is_optional: cell.verdict == Verdict::Optional,
        }
    }

    /// For a file that has no verdict of its own.
    fn presumed(runs: bool) -> Self {
        Self {
            level: if runs { Support::Full } else { Support::None },
            running: runs.into(),
            failing: 0,
            is_optional: false,
        }
    }

    /// Bundles come and go with source files, so one count alone shows no loss.
    pub fn is_worse_than(self, old: Self) -> bool {
        let has_fewer = self.running < old.running && self.failing > old.failing;
        !self.is_optional && (self.level < old.level || has_fewer)
    }
}

/// The libraries of an installation, of which `report` has the verdicts on `devices`.
pub(super) fn libraries(
    catalog: &Catalog,
    installation: &Installation,
    report: &Report,
    devices: &[TargetId],
) -> Vec<Builds> {
    let tree = &installation.inventory().tree;
    let passing = installation.roles().filter(|(file, role)| {
        matches!(file.host, Host::ElfObject | Host::Coff)
            || file.path.container() == Some(Container::Ar)
            || *role == Role::Cache
    });
    let passing: HashSet<_> = passing.map(|(file, _)| tree.seen(&file.path)).collect();
    let mut files = HashMap::<_, Vec<_>>::new();
    for component in (installation.components.iter()).filter(|it| it.kind != Kind::Data) {
        for member in &component.members {
            let file = installation.file(member);
            let is_library = file.is_some_and(|it| it.host != Host::Raw);
            let path = match component.kind {
                Kind::Modules if is_library => &member.path,
                _ => &component.path,
            };
            files.entry(path).or_default().extend(file);
        }
    }
    let fits = |target: &TargetId, device| fit_as_reported(catalog, target, device).runs();
    let devices_of = |target: &TargetId| Vec::from_iter(devices.iter().map(|it| fits(target, it)));
    let item = |path: &Location, standings: Vec<_>| {
        let linkage = tree.get(path).and_then(|it| it.linkage.as_deref());
        let files = files.get(path).into_iter().flatten().copied();
        Item {
            path: path.clone(),
            parts: parts(installation, path),
            is_data: false,
            is_passing: passing.contains(path),
            needed: linkage.map_or(Vec::new(), |it| it.needed.clone()),
            symbols: Symbols::new(files, linkage.filter(|_| !standings.is_empty()), devices_of),
            standings,
        }
    };

    let mut items = Vec::new();
    // The libraries of a per-GPU set are followed one by one. Its loose kernels stay one item.
    let mut has_kernels = HashMap::<_, bool>::new();
    for set in (installation.components.iter()).filter(|it| it.kind == Kind::Modules) {
        for member in (set.members.iter()).filter(|it| !it.is_ignored && !it.is_always_loaded) {
            let library = installation.file(member).filter(|it| it.host != Host::Raw);
            *has_kernels.entry(&set.path).or_default() |= library.is_none();
            items.extend(library.map(|file| {
                let runs = |device| file.entries().any(|it| fits(&it.target, device));
                let standings = devices.iter().map(runs).map(Standing::presumed);
                item(&member.path, standings.collect())
            }));
        }
    }
    for row in report.files.iter().filter(|row| row.kind.is_product()) {
        let standing = |(cell, device): (&Cell, _)| match cell.verdict {
            // The build for another ROCm release is not judged, and may still lose a target.
            Verdict::OtherVendor => Standing::presumed(
                row.targets.iter().any(|it| fits(it, device))
                    || row.kind == Kind::RunTime && device.vendor() == Vendor::Amd,
            ),
            _ => Standing::of(cell),
        };
        let standings = row.cells.iter().zip(devices).map(standing);
        let mut item = item(&row.path, standings.collect());
        item.is_passing |= row.kind == Kind::RunTime
            && row.targets.is_empty()
            && catalog.library(&row.path.file_name()).is_none();
        if row.kind == Kind::Data {
            let library = layout::root(catalog, &row.path);
            item.is_data = true;
            item.parts.extend(library.map(|(it, _)| it.name.clone()));
            item.standings.retain(|_| !row.targets.is_empty());
        }
        if has_kernels.get(&row.path) != Some(&false) {
            items.push(item);
        }
    }
    let with_code: HashSet<_> = items.iter().map(|it| it.path.clone()).collect();
    let hosts = (tree.nodes().iter()).filter(|it| it.linkage.is_some());
    let hosts = hosts.filter(|it| !with_code.contains(&it.path));
    items.extend(hosts.map(|it| item(&it.path, Vec::new())));

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for item in items {
        let parts = Vec::from_iter(item.parts.iter().map(|it| names::without_build(it)));
        groups.entry((parts, item.is_data)).or_default().push(item);
    }
    let builds = |((parts, is_data), items): (_, Vec<Item>)| Builds {
        runs: Vec::from_iter((0..devices.len()).map(|at| items.iter().any(|it| it.runs_on(at)))),
        parts,
        is_data,
        items,
    };
    groups.into_iter().map(builds).collect()
}

/// The parts of `path` below the given directory or archive. A file that was given has its name.
fn parts(installation: &Installation, path: &Location) -> Vec<String> {
    let mut roots = installation.inventory().tree.given_directories();
    let below = (roots.find_map(|root| path.strip_prefix(root)))
        .or_else(|| path.strip_prefix(&path.disk().into()))
        .filter(|it| it.components().next().is_some())
        .unwrap_or_else(|| Location::from(&*path.file_name()));
    below.components().map(String::from).collect()
}
