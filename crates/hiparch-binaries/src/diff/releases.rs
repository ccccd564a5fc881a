//! How the range of ROCm releases that serve a GPU has shrunk.

use std::collections::BTreeMap;

use hiparch_targets::{Catalog, Version};

use super::Limit;
use crate::verify::{self, Report, Request, Rocm};
use crate::{Installation, Location};

/// The verdicts of the old and the new side, and the new side itself.
pub(super) struct Ranges<'a> {
    pub catalog: &'a Catalog,
    pub reports: [&'a Report; 2],
    pub new: &'a Installation,
}

/// One end of a range before and after, and the release just outside it.
type Move<'a> = (&'a Version, &'a Version, Option<&'a Version>);

impl<'a> Ranges<'a> {
    /// The GPUs that now need a later ROCm.
    pub fn floors(&self) -> Vec<Limit> {
        self.limits(Ord::min, |was, is| {
            let below = self.versions().rfind(|it| **it < is.first);
            (was.first < is.first).then_some((&was.first, &is.first, below))
        })
    }

    /// The GPUs that now need an earlier ROCm.
    pub fn ceilings(&self) -> Vec<Limit> {
        self.limits(Ord::max, |was, is| self.lowered(was, is))
    }

    /// For each device, the files that later releases have stopped loading on it.
    pub fn stopped(&self) -> Vec<Vec<String>> {
        let mut stopped = vec![Vec::new(); self.reports[1].gpus.len()];
        let mut by_release = BTreeMap::<_, Vec<_>>::new();
        for device in 0..stopped.len() {
            let range = self.range(device);
            if let Some((.., above)) = range.and_then(|(was, is)| self.lowered(was, is)) {
                by_release.entry(above).or_default().push(device);
            }
        }
        for (release, devices) in by_release {
            for (at, path, _) in self.failing(&devices, release) {
                stopped[at].push(path.to_string());
            }
        }
        stopped
    }

    /// A range that has moved as a whole, or that comes with its runtime, has cut nobody off.
    fn lowered(&self, was: &'a Rocm, is: &'a Rocm) -> Option<Move<'a>> {
        let old = was.last.as_ref().or(self.versions().next_back())?;
        let new = is
            .last
            .as_ref()
            .filter(|it| (&was.first..old).contains(it))?;
        let above = self.versions().find(|it| *it > new);
        is.runtime.is_none().then_some((old, new, above))
    }

    fn versions(&self) -> impl DoubleEndedIterator<Item = &'a Version> + use<'a> {
        self.catalog.releases().iter().map(|it| &it.since)
    }

    fn range(&self, device: usize) -> Option<(&'a Rocm, &'a Rocm)> {
        let [was, is] = self.reports.map(|it| it.gpus[device].rocm.as_ref());
        was.zip(is)
    }

    /// The devices for which an end has `moved`, by where it is now.
    fn limits(
        &self,
        wider: fn(Version, Version) -> Version,
        moved: impl Fn(&'a Rocm, &'a Rocm) -> Option<Move<'a>>,
    ) -> Vec<Limit> {
        let mut limits = BTreeMap::<_, Limit>::new();
        for (device, gpu) in self.reports[1].gpus.iter().enumerate() {
            let Some((was, is)) = self.range(device) else {
                continue;
            };
            let Some((old, new, outside)) = moved(was, is) else {
                continue;
            };
            let limit = limits.entry(new).or_insert_with(|| {
                let runtime = is.runtime.iter();
                let runtime = runtime.map(|it| format!("{it}: this runtime is of {}", is.text));
                let files = self.failing(&[device], outside).into_iter();
                let files = files.map(|(_, path, reason)| format!("{path}: {reason}"));
                Limit {
                    old: old.clone(),
                    new: new.clone(),
                    gpus: Vec::new(),
                    causes: runtime.chain(files).collect(),
                }
            });
            limit.old = wider(limit.old.clone(), old.clone());
            limit.gpus.push(gpu.target.without_features());
            limit.gpus.dedup();
        }
        limits.into_values().collect()
    }

    /// The new files that fail on `devices` under `rocm`, each with the device and the reason.
    fn failing(&self, devices: &[usize], rocm: Option<&Version>) -> Vec<(usize, Location, String)> {
        let gpus = (devices.iter()).map(|at| self.reports[1].gpus[*at].target.clone());
        let request = Request {
            rocm: rocm.cloned(),
            ..Request::of(&Vec::from_iter(gpus))
        };
        let mut failing = Vec::new();
        for row in verify::verify(self.catalog, self.new, &request).files {
            let cells = (devices.iter().zip(row.cells)).filter(|(_, it)| it.verdict.fails());
            failing.extend(cells.filter_map(|(at, it)| Some((*at, row.path.clone(), it.reason?))));
        }
        failing
    }
}
