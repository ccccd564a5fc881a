//! What a log says about the machine that it comes from.

use std::cell::RefCell;
use std::collections::HashMap;

use hiparch_host::Env;
use hiparch_host::gpu::{Gpu, Gpus, MASKS};
use hiparch_targets::message::{Check, Circumstance, has_any, signs};
use hiparch_targets::overrides::{GfxVersion, VARIABLE};
use hiparch_targets::program::{Framework, Program};
use hiparch_targets::{Catalog, TargetId, Version};
use indexmap::IndexSet;

use super::framework::{framework, other_build};
use super::{Log, gpus, releases, settings};

/// The circumstances of an error.
pub(crate) struct Facts<'a> {
    /// The text that these facts come from, in lower case.
    pub lower: String,
    /// The GPUs, under the overrides that the log shows.
    pub gpus: Gpus,
    /// Whether a tool listed them, so that their numbers are known.
    pub is_listed: bool,
    /// Whether it speaks of an integrated GPU, and does not only name a CPU that has one.
    pub names_igpu: bool,
    /// The targets that the messages say there is no code for.
    pub failing: Vec<String>,
    /// The override variables that the log sets.
    pub env: Env,
    pub rocm: Option<Version>,
    pub program: Option<&'a Program>,
    pub framework: Option<&'a Framework>,
    /// The directory of Python packages that the failing code was installed in.
    pub packages: Option<String>,
    /// The visibility masks that the log sets.
    pub masks: Env,
    /// The targets that the log's build commands name.
    pub built: Vec<String>,
    /// The targets and families in the names of the packages and indexes that it installs.
    pub packaged: Vec<String>,
    /// The releases of the ROCm installations that its paths lead into.
    pub installations: Vec<String>,
    /// The release that a package was built for, and the other release that is installed.
    pub mismatch: Option<(String, String)>,
    /// Whether it has the whole command that starts a container, and never mentions the GPU's devices.
    pub lacks_devices: bool,
    /// Whether it has a sign of a fault that missing code does not cause.
    pub shows_other_fault: bool,
    /// Whether it is about a way to use the GPU that needs no code for its target, such as Vulkan.
    pub uses_other_api: bool,
    /// What to call a framework that is not a ROCm build, such as `2.5.1+cpu`.
    pub other_build: Option<String>,
    pub is_windows: bool,
    pub is_wsl: bool,
    /// Whether it shows Linux. Many texts show neither system.
    pub is_linux: bool,
    /// Whether the log is from Windows and sets an override, which has no effect there.
    pub ignores_override: bool,
    /// Whether it shows a ROCm before 4.0.
    pub is_early: bool,
    /// The circumstances that were looked for. Many reasons ask for the same ones.
    pub circumstances: RefCell<HashMap<Circumstance, bool>>,
}

impl<'a> Facts<'a> {
    /// `named` are GPUs that the user gave, which replace those of the log.
    pub fn of(log: &Log, named: &[TargetId], catalog: &'a Catalog) -> Self {
        let (text, lower) = (&log.excerpt, log.excerpt.to_ascii_lowercase());
        let count = |marks: &[String]| marks.iter().flat_map(|it| lower.matches(it)).count();
        let linux_marks = count(&signs().linux_marks);
        let is_wsl = count(&signs().wsl_marks) > 0;
        let is_windows = count(&signs().windows_marks) >= linux_marks.max(1) && !is_wsl;
        let is_linux = !is_windows && linux_marks > 0;
        let of_code = log
            .matches
            .iter()
            .filter(|it| it.check == Some(Check::Code));
        let failing: IndexSet<_> = of_code.flat_map(|it| it.targets.clone()).collect();
        // A family such as gfx110X is no GPU.
        let failing = Vec::from_iter(failing.into_iter().filter(|it| !it.ends_with('x')));
        let written = settings::numbers(text, &[VARIABLE]);
        let has_override = written.names().next().is_some();
        let env = Some(written).filter(|it| !is_windows && was_in_force(it, &failing));
        let env = env.unwrap_or_default();

        let listed = named
            .is_empty()
            .then(|| Gpus::listed_in(text, &env, catalog))
            .flatten();
        // A GPU that the list does not identify is left out, and shifts the numbers.
        let is_listed = listed.as_ref().is_some_and(Gpus::is_whole);
        let gpus = listed.unwrap_or_else(|| gpus::named_in(text, named, &failing, &env, catalog));
        let has_nvidia = gpus.gpus.iter().any(|it| !it.is_amd());
        let mentions_backend = count(&signs().backends) > 0;
        let program = program(log, &lower, catalog);
        let framework = framework(catalog);
        let is_default = is_windows && !mentions_backend;
        Self {
            gpus,
            is_listed,
            names_igpu: is_listed || count(&signs().igpu_words) > 0,
            failing,
            env,
            rocm: releases::in_use(&lower, catalog),
            program,
            framework,
            packages: settings::packages(text),
            masks: settings::numbers(text, &MASKS),
            built: settings::targets(&lower),
            packaged: settings::packaged(&lower),
            installations: releases::installations(&lower),
            mismatch: releases::mismatch(&lower, catalog),
            lacks_devices: settings::starts_container(&lower) && count(&signs().device_grants) == 0,
            shows_other_fault: count(&signs().other_faults) > 0,
            uses_other_api: count(&signs().other_apis) > 0 && !mentions_backend
                // ROCm has an OpenCL too.
                || lower.contains("opencl") && program.is_none() && !lower.contains("hip"),
            other_build: (framework.filter(|_| !has_nvidia))
                .and_then(|it| other_build(&lower, is_default, program, it)),
            is_windows,
            is_wsl,
            is_linux,
            ignores_override: is_windows && has_override,
            is_early: has_any(&lower, &signs().early_releases),
            circumstances: RefCell::default(),
            lower,
        }
    }

    /// Whether the program's row tells of its builds for Windows, and the log is from Linux.
    pub fn is_other_system(&self) -> bool {
        self.is_linux && self.program.is_some_and(|it| it.facts_for_windows)
    }

    /// Whether the text has one of `strings`, which are in lower case.
    pub fn has(&self, strings: &[String]) -> bool {
        has_any(&self.lower, strings)
    }

    /// Whether the program is the framework itself, or one that installs its wheels.
    pub fn is_framework(&self) -> bool {
        (self.program.zip(self.framework)).is_some_and(|(program, it)| program.is(it))
    }

    /// Whether the program runs on the framework. `None` if the program is not known.
    pub fn is_on_framework(&self) -> Option<bool> {
        Some(self.program?.on_framework || self.is_framework())
    }

    /// The discrete GPUs, or else the integrated ones.
    pub fn main_gpus(&self) -> Vec<&Gpu> {
        let gpus = self.gpus.gpus.iter();
        let has_discrete = gpus.clone().any(|gpu| !gpu.integrated);
        gpus.filter(|gpu| gpu.integrated != has_discrete).collect()
    }
}

/// The program that failed. A report's title and its error name that, and its body also the
/// programs that work.
fn program<'a>(log: &Log, lower: &str, catalog: &'a Catalog) -> Option<&'a Program> {
    let error = log.matches.first().map(|it| it.text.to_ascii_lowercase());
    let (title, error) = (lower.lines().next()?, error.unwrap_or_default());
    let is_named = |text: &str, it: &Program| text.contains(&it.name.to_ascii_lowercase());
    let is_apart = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let words = title.split(is_apart).chain(error.split(is_apart));
    // Any line may have `rocm` or `torch`, the packages that `install` is for.
    let is_subject = |it: &Program| {
        is_named(title, it)
            || it.install.is_none() && words.clone().any(|word| it.has_package(word))
    };
    let programs = || catalog.programs().iter();
    (programs().find(|it| it.shows_in(lower) || is_subject(it)))
        .or_else(|| programs().find(|it| is_named(lower, it)))
}

/// People list the overrides that they tried. A message that names another target shows that
/// these were not set when it was printed. A malformed one counts, since it can never help.
fn was_in_force(overrides: &Env, failing: &[String]) -> bool {
    let values = overrides.names().filter_map(|name| overrides.var(name));
    let mut loaded = values.map(|it| it.parse::<GfxVersion>().ok()?.processor());
    failing.is_empty() || loaded.any(|it| it.is_none_or(|it| failing.contains(&it)))
}
