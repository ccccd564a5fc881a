//! What a maintainer suspects from the circumstances of a report, whatever its message says.

use hiparch_host::gpu::{Change, Gpu, MASKS};
use hiparch_targets::message::{Circumstance, Match, has_any, signs};
use hiparch_targets::program::Program;
use hiparch_targets::{Catalog, Fix, join};
use indexmap::IndexSet;

use crate::circumstances::holds;
use crate::coverage::{Coverage, older_than};
use crate::fixes::{self, Remedy, RemedyKind};
use crate::report::{Diagnosis, sentence};
use crate::text::{Facts, framework_program};

/// Whether the circumstances point to the targets or the set-up at all.
pub(crate) fn any(facts: &Facts, catalog: &Catalog) -> bool {
    let coverage = Coverage::of(&facts.main_gpus(), facts, catalog);
    matches!(coverage, Coverage::Gap(_) | Coverage::Depends(_))
        || facts.ignores_override
        || (obstacle(facts, catalog).or_else(|| blindness(facts, catalog)))
            .or_else(|| two_releases(facts).or_else(|| two_llvms(facts)))
            .or_else(|| mismatch(facts).or_else(|| before_support(facts, catalog)))
            .is_some()
}

/// Why a program may see no GPU at all.
pub(crate) fn blindness(facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    (other_build(facts, catalog).or_else(|| old_release(facts, catalog)))
        .or_else(|| container(facts))
}

fn container(facts: &Facts) -> Option<Diagnosis> {
    let fix = "start the container with --device /dev/kfd --device /dev/dri";
    facts.lacks_devices.then(|| Diagnosis {
        cause: "The container is started without /dev/kfd, so nothing in it can use an AMD GPU."
            .to_owned(),
        fixes: vec![Remedy::new(RemedyKind::Machine, fix)],
    })
}

/// A GPU that AMD's runtime for WSL is not made for.
pub(crate) fn not_on_wsl(facts: &Facts) -> Option<Diagnosis> {
    let gpu = older_than(&signs().oldest_on_wsl, facts).filter(|_| facts.is_wsl)?;
    let fix = "run Linux itself, or use a Vulkan or DirectML backend on Windows";
    Some(Diagnosis {
        cause: format!(
            "WSL has no /dev/kfd. AMD's runtime for WSL is made for newer Radeon cards, and does not list {}.",
            gpu.target
        ),
        fixes: vec![Remedy::new(RemedyKind::Advice, fix)],
    })
}

/// A machine whose only card is NVIDIA's.
pub(crate) fn other_vendor(facts: &Facts) -> Option<Diagnosis> {
    let gpus = facts.main_gpus();
    let fix = "install the program's CUDA build and NVIDIA's driver";
    (!gpus.is_empty() && gpus.iter().all(|it| !it.is_amd())).then(|| Diagnosis {
        cause: "The card is NVIDIA's, which a ROCm build cannot use. An installer may choose that build because the CPU has an AMD GPU.".to_owned(),
        fixes: vec![Remedy::new(RemedyKind::Install, fix)],
    })
}

/// A GPU from before Vega, which the runtime knows and does not use.
pub(crate) fn old_gpu(facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    let gpu = older_than(&signs().oldest_in_use, facts).filter(|_| !facts.is_early)?;
    let is_started = [Circumstance::GpuStarted, Circumstance::RuntimeWorks]
        .into_iter()
        .any(|it| holds(it, facts, catalog));
    let slot = match is_started {
        true => "",
        false => ", and the driver starts it for compute only in a slot with PCIe atomics",
    };
    let turn_on = Change::default().set("ROC_ENABLE_PRE_VEGA", 1);
    let log = Fix::with_command(
        "see whether the driver took the GPU",
        "sudo dmesg | grep -i kfd",
    );
    let other = format!(
        "otherwise use a Vulkan backend, or your distribution's or a community's ROCm for {}",
        gpu.target
    );
    Some(Diagnosis {
        cause: format!(
            "AMD's builds of ROCm 4 and later leave out {}{slot}.",
            gpu.target
        ),
        fixes: vec![
            Remedy::new(
                RemedyKind::Variable,
                turn_on.fix("for OpenCL and ROCm 5, turn such cards on"),
            ),
            Remedy::new(RemedyKind::Advice, log),
            Remedy::new(RemedyKind::Advice, other),
        ],
    })
}

/// A mask that starts beyond the GPUs that the text names.
pub(crate) fn mask(facts: &Facts) -> Option<Diagnosis> {
    let count = facts.gpus.gpus.len();
    MASKS.into_iter().filter(|_| count > 0).find_map(|name| {
        let value = facts.masks.var(name)?;
        let first: i64 = value.split(',').next()?.parse().ok()?;
        (!(0..count as i64).contains(&first)).then(|| Diagnosis {
            cause: format!("{name}={value} hides every GPU, unless the machine has more than the text names. The first GPU is number 0."),
            fixes: vec![Remedy::new(RemedyKind::Variable, Change::unset([name]).fix("remove the mask"))],
        })
    })
}

/// A target that the text has with xnack both on and off, as a bundle's list and a device's name do.
pub(crate) fn other_xnack(facts: &Facts) -> Option<Diagnosis> {
    let has = |target: &str, mode: &str| {
        let mut ids = facts.lower.split(target).skip(1);
        ids.any(|it| {
            it.split([' ', '\n', ',', ';'])
                .next()
                .is_some_and(|it| it.starts_with(':') && it.contains(mode))
        })
    };
    let gpus = facts.main_gpus();
    let gpu = gpus
        .iter()
        .find(|it| has(&it.target, "xnack+") && has(&it.target, "xnack-"))?;
    let fix = format!(
        "set HSA_XNACK to 1 for xnack+ code and to 0 for xnack- code, or build for plain {}",
        gpu.target
    );
    Some(Diagnosis {
        cause: format!(
            "The text has {} with xnack+ and with xnack-. Code for one mode does not load in the other.",
            gpu.target
        ),
        fixes: vec![Remedy::new(RemedyKind::Variable, fix)],
    })
}

/// Paths into two installations of ROCm.
pub(crate) fn two_releases(facts: &Facts) -> Option<Diagnosis> {
    let fix = "point ROCM_PATH, PATH and LD_LIBRARY_PATH at one release, and build again in an empty directory";
    (facts.installations.len() > 1).then(|| Diagnosis {
        cause: format!(
            "The text has paths into ROCm {}. Parts of different releases do not work together.",
            join(&facts.installations, " and ")
        ),
        fixes: vec![Remedy::new(RemedyKind::Variable, fix)],
    })
}

/// A backtrace through two versions of LLVM.
pub(crate) fn two_llvms(facts: &Facts) -> Option<Diagnosis> {
    let names = signs().llvm_libraries.iter();
    let rests = names.flat_map(|it| facts.lower.split(it).skip(1));
    let majors = rests.filter_map(|it| it.split(|c: char| !c.is_ascii_digit()).next());
    let majors: IndexSet<_> = majors.filter(|it| !it.is_empty()).collect();
    let fix = "use a ROCm whose comgr has LLVM linked in, as AMD's packages do, or builds of ROCm, Mesa and the program for one LLVM";
    (majors.len() > 1).then(|| Diagnosis {
        cause: format!(
            "The text has the libraries of LLVM {}. In one process they call into each other and crash.",
            join(&majors, " and ")
        ),
        fixes: vec![Remedy::new(RemedyKind::Install, fix)],
    })
}

/// A release that sees the card, and is from before AMD supported it.
pub(crate) fn before_support(facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    let rocm = facts.rocm.as_ref().filter(|_| !facts.is_windows)?;
    facts.main_gpus().into_iter().find_map(|gpu| {
        let since = signs().supported_since.get(&gpu.target)?;
        // A bare 6.4 may be any of its patch releases.
        let is_early = rocm < since && !since.parts().starts_with(rocm.parts());
        let fix = format!("use ROCm {since} or later, and a build of the program for it");
        (is_early && catalog.release(rocm).sees(&gpu.target)).then(|| Diagnosis {
            cause: format!(
                "First suspect ROCm {rocm}: AMD supports {} only from {since}.",
                gpu.target
            ),
            fixes: vec![Remedy::new(RemedyKind::Advice, fix)],
        })
    })
}

/// A library that lists no data files at all, or misses those of a GPU that its builds have.
pub(crate) fn lost_data(found: &Match, facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    let is_about_data = has_any(&found.text.to_ascii_lowercase(), &signs().data_indexes);
    if !is_about_data || facts.has(&signs().data_files) {
        return None;
    }
    let lines = Vec::from_iter(facts.lower.lines().map(str::trim));
    // Only the log's own blank line, with more of its messages after it, shows that nothing is cut.
    let component = found.component.to_ascii_lowercase();
    let is_empty = lines.windows(3).any(|it| {
        has_any(it[0], &signs().data_headings) && it[1].is_empty() && it[2].contains(&component)
    });
    let is_usual = |it: &String| Coverage::of_target(it, facts, catalog) == Coverage::Usual;
    let cause = if is_empty {
        format!(
            "{} lists no data files for any GPU, so the package left them out or they are elsewhere.",
            found.component
        )
    } else if matches!(&facts.failing[..], [it] if is_usual(it)) && facts.built.is_empty() {
        format!(
            "{} Its usual builds have them, so the package may have left them out, or they are elsewhere.",
            found.meaning
        )
    } else {
        return None;
    };
    let fix = signs().data_advice.as_str();
    Some(Diagnosis {
        cause,
        fixes: vec![Remedy::new(RemedyKind::Advice, fix)],
    })
}

/// A package that was built for another release than the installed one.
pub(crate) fn mismatch(facts: &Facts) -> Option<Diagnosis> {
    let (built, installed) = facts
        .mismatch
        .as_ref()
        .filter(|_| !facts.shows_other_fault)?;
    let fix =
        format!("install the package's build for ROCm {installed}, or use ROCm {built} throughout");
    Some(Diagnosis {
        cause: format!(
            "A package is built for ROCm {built}, and the text also names ROCm {installed}. Libraries of two releases often fail together."
        ),
        fixes: vec![Remedy::new(RemedyKind::Install, fix)],
    })
}

/// The command that installs `program` for the log's GPUs.
pub(crate) fn package(
    program: Option<&Program>,
    facts: &Facts,
    catalog: &Catalog,
) -> Option<Remedy> {
    fixes::install(program?, &real(&facts.main_gpus()), catalog)
}

/// An override in the log that is malformed or unsafe.
pub(crate) fn obstacle(facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    let finding = facts.gpus.obstacle()?;
    // Whoever set an override most likely lacks code for the GPU itself.
    let package = package(facts.program, facts, catalog);
    Some(Diagnosis {
        cause: sentence(&finding.message),
        fixes: [Remedy::of_finding(finding)]
            .into_iter()
            .chain(package)
            .collect(),
    })
}

/// A build of the framework for the CPU or for CUDA, beside an AMD GPU.
fn other_build(facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    let (version, program) = (facts.other_build.as_deref()?, framework_program(catalog)?);
    let name = &program.name;
    let cause = format!("{name} {version} is not a ROCm build");
    let for_any_gpu = || {
        let text =
            format!("install {name}'s ROCm build; this prints what to install from AMD's index");
        let command = format!("hiparch args {} native", program.install.as_ref()?.consumer);
        Some(Remedy::new(
            RemedyKind::Install,
            Fix::with_command(text, command),
        ))
    };
    no_framework(&format!("{cause}."), facts, catalog).or_else(|| {
        Some(Diagnosis {
            cause: format!("{cause}, so it cannot use an AMD GPU."),
            fixes: Vec::from_iter(package(Some(program), facts, catalog).or_else(for_any_gpu)),
        })
    })
}

/// Adds to `cause` that there is no build of the framework to install for the GPU, if that is so.
pub(crate) fn no_framework(cause: &str, facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    let [target] = real(&facts.main_gpus())[..] else {
        return None;
    };
    let fix =
        "look for a build on an older ROCm, or use a program with a Vulkan or DirectML backend";
    let is_lacking = catalog.processor(target).is_some()
        && package(framework_program(catalog), facts, catalog).is_none();
    is_lacking.then(|| Diagnosis {
        cause: format!("{cause} AMD's index has no ROCm build for {target}."),
        fixes: vec![Remedy::new(RemedyKind::Advice, fix)],
    })
}

/// A ROCm release that does not know the GPUs.
pub(crate) fn old_release(facts: &Facts, catalog: &Catalog) -> Option<Diagnosis> {
    let release = catalog.release(
        facts
            .rocm
            .as_ref()
            .unwrap_or(&catalog.releases().last()?.since),
    );
    let gpus = facts.main_gpus();
    // A name that the catalog lacks may be a family or a typo.
    let is_unknown = |gpu: &&Gpu| {
        gpu.is_amd() && catalog.processor(&gpu.effective).is_some() && !release.sees(&gpu.effective)
    };
    let gpu = gpus.first().filter(|_| gpus.iter().all(is_unknown))?;
    let releases = catalog.releases_where(|it| it.sees(&gpu.effective));
    let package = package(facts.program, facts, catalog);
    let newer = Remedy::new(
        RemedyKind::Install,
        format!("use {releases}, and a build of the program for that release"),
    );
    Some(Diagnosis {
        cause: format!(
            "ROCm {} does not know {}, so it sees no GPU.",
            release.since, gpu.effective
        ),
        fixes: package.into_iter().chain([newer]).collect(),
    })
}

pub(crate) fn real<'a>(gpus: &[&'a Gpu]) -> Vec<&'a str> {
    let targets: IndexSet<_> = gpus.iter().map(|gpu| gpu.target.as_str()).collect();
    targets.into_iter().collect()
}
