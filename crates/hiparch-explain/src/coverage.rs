//! Whether a program is likely to have code for a GPU, when its files are not at hand.

use hiparch_host::gpu::Gpu;
use hiparch_targets::message::signs;
use hiparch_targets::overrides::GfxVersion;
use hiparch_targets::program::Builds;
use hiparch_targets::{Catalog, join};

use crate::text::{Facts, framework_program};

/// Builds for this major release of ROCm are still in use, and those for earlier ones seldom are.
const OLDEST_IN_USE: u32 = 6;

/// What is known of a program's code for a GPU, the worst first. Each text is a sentence.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coverage {
    /// It probably has none.
    Gap(String),
    /// That depends on the ROCm release of the build, which the text does not give.
    Depends(String),
    Unknown,
    /// It probably has some.
    Usual,
}

impl Coverage {
    /// The worst among `gpus`.
    pub fn of(gpus: &[&Gpu], facts: &Facts, catalog: &Catalog) -> Self {
        let amd = gpus.iter().filter(|gpu| gpu.is_amd());
        let each = amd.map(|gpu| Self::of_target(&gpu.effective, facts, catalog));
        each.min().unwrap_or(Self::Unknown)
    }

    pub fn of_target(target: &str, facts: &Facts, catalog: &Catalog) -> Self {
        if catalog.processor(target).is_none() || facts.uses_other_api {
            return Self::Unknown;
        }
        // An x stands for the rest of the name, as in gfx110X.
        let covers = |name: &String| target.starts_with(name.trim_end_matches('x'));
        if facts.built.is_empty() && !facts.packaged.is_empty() {
            let packaged = join(&facts.packaged, ", ");
            return match facts.packaged.iter().any(covers) {
                true => Self::Unknown,
                false => Self::Gap(format!(
                    "The package is for {packaged}, and the GPU needs {target}."
                )),
            };
        }
        if facts.built.is_empty() {
            return Self::of_ready_made(target, facts, catalog).unwrap_or(Self::Unknown);
        }
        // A family or a generic target may cover it.
        let is_chip = |name: &String| !name.contains('-') && catalog.processor(name).is_some();
        if facts.built.iter().any(|it| it == target) {
            Self::Usual
        } else if facts.built.iter().all(is_chip) {
            let built = join(&facts.built, ", ");
            Self::Gap(format!(
                "The build names {built}, and the GPU needs {target}."
            ))
        } else {
            Self::Unknown
        }
    }

    fn of_ready_made(target: &str, facts: &Facts, catalog: &Catalog) -> Option<Self> {
        let builds = ready_made(facts, catalog)?;
        let own = facts.program.and_then(|it| it.builds.as_ref());
        let name = match own {
            Some(_) => builds.name.clone(),
            None => "Many ready-made builds".to_owned(),
        };
        let gap = |how: String| Self::Gap(format!("{name} {how}."));
        let Some(since) = builds.since.get(target) else {
            let is_listed = facts.rocm.as_ref().is_none_or(|it| *it < builds.until);
            return is_listed.then(|| gap(format!("have no code for {target}")));
        };
        let depends = |when: String| {
            Self::Depends(format!(
                "Builds for {when} seldom have code for {target}, so check which release this one is for."
            ))
        };
        Some(match (&facts.rocm, builds.dropped.get(target)) {
            (Some(rocm), _) if *rocm >= builds.until => Self::Unknown,
            _ if own.is_some()
                && facts.is_windows
                && builds.not_on_windows.iter().any(|it| it == target) =>
            {
                Self::Gap(format!(
                    "The usual builds for Windows have no code for {target}."
                ))
            }
            (Some(rocm), _) if rocm < since => gap(format!(
                "have code for {target} only from about ROCm {since}, and this is {rocm}"
            )),
            (Some(rocm), Some(dropped)) if rocm >= dropped => gap(format!(
                "lack code for {target} from about ROCm {dropped}, and this is {rocm}"
            )),
            (None, Some(dropped)) => depends(format!("ROCm {dropped} and later")),
            (None, None) if (since.part(0), since.part(1)) > (OLDEST_IN_USE, 0) => {
                depends(format!("a ROCm before {since}"))
            }
            _ => Self::Usual,
        })
    }
}

/// The program's ready-made builds. The framework's stand in, since all follow AMD's libraries.
fn ready_made<'a>(facts: &Facts<'a>, catalog: &'a Catalog) -> Option<&'a Builds> {
    if facts.program.is_some_and(|it| it.compiled_locally)
        || facts.is_other_system()
        || facts.is_early
        || facts.has(&signs().own_builds)
    {
        return None;
    }
    let own = facts.program.and_then(|it| it.builds.as_ref());
    own.or(usual_builds(catalog))
}

/// The advice to use another ROCm release, if the builds for that one have `target`.
pub(crate) fn other_release(target: &str, facts: &Facts, catalog: &Catalog) -> Option<String> {
    let builds = ready_made(facts, catalog).filter(|_| facts.built.is_empty())?;
    let (since, rocm) = (builds.since.get(target)?, facts.rocm.as_ref());
    let release = match builds.dropped.get(target) {
        Some(dropped) if rocm.map_or(facts.program.is_some(), |it| it >= dropped) => {
            format!("a ROCm before {dropped}")
        }
        _ if rocm? < since => format!("ROCm {since} or later"),
        _ => return None,
    };
    Some(format!("use {release}, whose usual builds have {target}"))
}

/// Whether ROCm's libraries have the GPUs, whatever the program. `None` if none is known.
pub(crate) fn is_common(facts: &Facts, catalog: &Catalog) -> Option<bool> {
    let (builds, gpus) = (usual_builds(catalog)?, facts.main_gpus());
    let is_built = |gpu: &&Gpu| builds.since.contains_key(&gpu.effective);
    let is_common = facts.is_early || gpus.iter().all(is_built);
    gpus.iter().any(|it| it.is_amd()).then_some(is_common)
}

/// The first GPU, if all are older than `processor`.
pub(crate) fn older_than<'a>(processor: &str, facts: &'a Facts) -> Option<&'a Gpu> {
    let limit = GfxVersion::of(processor)?;
    let is_old = |gpu: &&Gpu| GfxVersion::of(&gpu.target).is_some_and(|it| it < limit);
    let gpus = facts.main_gpus();
    gpus.first().copied().filter(|_| gpus.iter().all(is_old))
}

/// The framework's ready-made builds.
pub(crate) fn usual_builds(catalog: &Catalog) -> Option<&Builds> {
    framework_program(catalog)?.builds.as_ref()
}
