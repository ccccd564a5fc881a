//! CMake projects as the calls that a configure run would meet, in order.

pub(crate) mod assignment;
mod placement;
mod scripts;
pub(crate) mod settings;
mod trace;

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::path::Path;

use crate::cmake::Call;
use crate::source::Source;
pub(crate) use scripts::Scripts;
pub(crate) use trace::projects;

/// The deprecated name of the list that HIP's package reads.
pub(crate) const OLD: &str = "AMDGPU_TARGETS";
/// The list that HIP's package reads.
pub(crate) const NEW: &str = "GPU_TARGETS";
/// The list that CMake's HIP language reads.
pub(crate) const LANGUAGE: &str = "CMAKE_HIP_ARCHITECTURES";
pub(crate) const LISTS: [&str; 3] = [NEW, OLD, LANGUAGE];

/// Packages whose config files load HIP's.
const HIP_PACKAGES: &str = "hip hipblas hipblaslt hipcub hipfft hiprand hipsolver hipsparse \
    miopen rccl rocalution rocblas rocfft rocprim rocrand rocsolver rocsparse rocthrust";
/// How many enclosing conditions count.
const CONDITION_LIMIT: usize = 256;

/// One top-level CMake file and all that it runs.
pub(crate) struct Project<'a> {
    pub root: &'a Source,
    pub steps: Vec<Step<'a>>,
    branches: Vec<Branch>,
    /// Its files that do not parse.
    pub unparsed: Vec<&'a Source>,
    /// The bodies of its functions and macros, by lower-case name.
    pub bodies: HashMap<String, &'a [Call<'a>]>,
    /// Whether `find_package(HIP)` means the old module, which reads no list.
    uses_find_module: bool,
}

/// One call, and how the run got there.
pub(crate) struct Step<'a> {
    pub source: &'a Source,
    pub call: &'a Call<'a>,
    /// The step that included this file or called this function.
    caller: Option<usize>,
    /// The step that opens the outermost block around this one in its file, or itself.
    pub statement: usize,
    /// The innermost arm of an `if`.
    branch: Option<usize>,
    /// How many functions and subdirectories enclose it, each with variables of its own.
    depth: usize,
    /// The innermost file that calls `project()`.
    pub scope: &'a Source,
    /// False for code that nothing visibly runs, and so may run at any time.
    pub ordered: bool,
    /// Whether it runs code that could not be found.
    pub opaque: bool,
}

/// One arm of an `if`.
pub(crate) struct Branch {
    /// The step of the `if`.
    pub chain: usize,
    /// The step of this arm's `if`, `elseif` or `else`.
    pub condition: usize,
    /// The arm before this one.
    previous: Option<usize>,
    /// The arm around the whole `if`.
    parent: Option<usize>,
}

impl<'a> Step<'a> {
    pub fn text(&self) -> &'a str {
        &self.source.text[self.call.span.clone()]
    }

    /// Whether it calls one of these commands.
    pub fn is(&self, commands: &[&str]) -> bool {
        commands.contains(&&*self.call.name)
    }

    pub fn enables_hip_language(&self) -> bool {
        let names = usize::from(self.is(&["project"]));
        self.is(&["project", "enable_language"])
            && self.call.words().skip(names).any(|word| word == "HIP")
    }
}

impl<'a> Project<'a> {
    pub fn folder(&self) -> &'a Path {
        self.root.folder()
    }

    /// Whether the step loads HIP's package, which reads the list then and there.
    pub fn finds_hip(&self, step: &Step) -> bool {
        let package = step.call.words().next().unwrap_or_default();
        let has = |options: &[&str]| step.call.words().any(|word| options.contains(&word));
        step.is(&["find_package", "find_dependency"])
            && HIP_PACKAGES
                .split(' ')
                .any(|known| known.eq_ignore_ascii_case(package))
            && !has(&["MODULE"])
            && (package != "HIP"
                || !self.uses_find_module
                || has(&["CONFIG", "NO_MODULE", "PATHS", "HINTS"]))
    }

    /// The step, then the steps that led to it, outward.
    pub fn callers(&self, step: usize) -> impl Iterator<Item = usize> {
        successors(Some(step), |&step| self.steps[step].caller)
    }

    /// The arms that a step stands in, outward.
    pub fn arms(&self, step: &Step) -> impl Iterator<Item = &Branch> {
        let indices = successors(step.branch, |&arm| self.branches[arm].parent);
        indices.take(CONDITION_LIMIT).map(|arm| &self.branches[arm])
    }

    /// Whether an `if` or `elseif` that was evaluated on the way to a step passes `test`.
    fn is_guarded(&self, step: &Step, test: impl Fn(&str) -> bool) -> bool {
        let before = |&arm: &usize| self.branches[arm].previous.or(self.branches[arm].parent);
        successors(step.branch, before)
            .take(CONDITION_LIMIT)
            .any(|arm| test(self.steps[self.branches[arm].condition].text()))
    }

    /// Whether two steps stand in different arms of one `if`.
    fn are_exclusive(&self, a: &Step, b: &Step) -> bool {
        self.arms(a).any(|a| {
            self.arms(b)
                .any(|b| a.chain == b.chain && a.condition != b.condition)
        })
    }

    /// Each file that it runs.
    pub fn files(&self) -> Vec<&'a Source> {
        let mut files: Vec<_> = self.steps.iter().map(|step| step.source).collect();
        files.dedup_by_key(|source| std::ptr::from_ref(*source));
        files.extend(&self.unparsed);
        let mut seen = HashSet::new();
        files.retain(|source| seen.insert(&source.name));
        files
    }

    /// The name that it gives `project()`.
    pub fn name(&self) -> Option<&'a str> {
        self.steps
            .iter()
            .find(|step| step.is(&["project"]))?
            .call
            .words()
            .next()
    }
}
