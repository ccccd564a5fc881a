//! What one release gained and lost against another: of two artifacts, or of two catalogs.

mod artifacts;
mod catalogs;
mod libraries;
mod moves;
mod names;
mod pairs;
mod releases;
mod side;
mod symbols;

use hiparch_targets::{Catalog, TargetId, Version};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::artifacts::artifacts;
pub use self::catalogs::catalogs;
use crate::{Ignored, Location, Problem};

/// The differences from the old to the new.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The GPUs that the new one supports less.
    pub lost: Vec<Gpu>,
    /// The GPUs that it supports more.
    pub gained: Vec<Gpu>,
    /// The GPUs that both support, and equally.
    pub unchanged: Vec<Gpu>,
    /// Of artifacts: every target that either holds.
    pub targets: Vec<Bytes>,
    /// Of artifacts: the libraries that had device code, and are gone or have none now.
    pub libraries: Vec<Library>,
    /// Of artifacts: the GPUs that need a later ROCm than before. That is no loss by itself.
    pub floors: Vec<Limit>,
    /// Of artifacts: the GPUs that later ROCm releases no longer serve.
    pub ceilings: Vec<Limit>,
    /// What each pattern of `--ignore` left out.
    pub ignored: Vec<Ignored>,
    /// Of catalogs: the families whose members differ.
    pub families: Vec<Family>,
    /// The files whose device code cannot be told, and why.
    pub notes: Vec<String>,
    /// Damage and unreadable input, which make the rest unreliable.
    pub problems: Vec<Problem>,
}

/// The support for one GPU, before and after.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Gpu {
    /// The processor, with a mode where its modes fare differently.
    pub target: TargetId,
    /// The products that have it.
    pub products: Vec<String>,
    /// In the old one.
    pub old: Support,
    /// In the new one.
    pub new: Support,
    /// The files that stopped running on it, or the projects that began or ceased to exclude it.
    /// Where support is new and partial, those that fall short.
    pub causes: Vec<String>,
}

/// How much of an artifact runs on a GPU, or of a catalog's projects is built for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    /// Nothing.
    None,
    /// Some of it.
    Partial,
    /// All of it.
    Full,
}

/// A library, data directory or per-GPU set that lost all its device code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Library {
    /// Where it was.
    pub path: Location,
    /// What became of it.
    pub change: Change,
    /// The files that have its code now, if that has moved.
    pub into: Vec<Location>,
}

/// What became of a library's device code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// The library is gone. That is a loss, unless a new file of its own runs on the same GPUs.
    Removed,
    /// Its code is in other files now. That is a loss on the GPUs that those do not run on.
    Moved,
    /// This build of the library is gone. That is a loss on the GPUs that no other build runs on.
    Superseded,
    /// The library is gone and still needed, so the machine has to have it. That is no loss.
    External,
    /// The library is still there, without device code. That is a loss, unless it links a new
    /// library that runs on the same GPUs.
    CpuOnly,
    /// The library is still there, without its data files.
    LostData,
}

/// A move of the oldest or the newest ROCm release that loads everything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Limit {
    /// The oldest or newest release that served any of these GPUs before.
    pub old: Version,
    /// The one that does now.
    pub new: Version,
    /// The GPUs.
    pub gpus: Vec<TargetId>,
    /// The files that the release just beyond `new` does not load, each with the reason.
    pub causes: Vec<String>,
}

/// One target's uncompressed code and data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Bytes {
    /// The target.
    pub target: TargetId,
    /// Its bytes in the old artifact, if that has it.
    pub old: Option<u64>,
    /// Its bytes in the new one.
    pub new: Option<u64>,
}

/// A family whose members differ. A GPU that only changes family loses no support.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Family {
    /// Its name.
    pub name: String,
    /// The targets that joined.
    pub gained: Vec<TargetId>,
    /// The targets that left.
    pub lost: Vec<TargetId>,
}

/// `gpus`, and the GPUs that each generic target among them stands for.
fn with_members(catalog: &Catalog, gpus: &[TargetId]) -> Vec<TargetId> {
    let members = gpus.iter().flat_map(|gpu| {
        catalog.members(&gpu.processor).map(|it| TargetId {
            processor: it.name.clone(),
            ..gpu.clone()
        })
    });
    gpus.iter().cloned().chain(members).collect()
}

impl Report {
    /// Whether a loss may be a move, which only shows in a comparison of installations that were
    /// read with [`ReadOptions::kernels`](crate::ReadOptions::kernels).
    pub fn needs_kernels(&self) -> bool {
        let has_left = |it: &Library| matches!(it.change, Change::Removed | Change::CpuOnly);
        self.libraries.iter().any(has_left)
    }
}

impl Gpu {
    fn new(
        catalog: &Catalog,
        target: TargetId,
        [old, new]: [Support; 2],
        causes: Vec<String>,
    ) -> Self {
        Self {
            products: catalog.sold_as(&target.processor).cloned().collect(),
            target,
            old,
            new,
            causes,
        }
    }
}
