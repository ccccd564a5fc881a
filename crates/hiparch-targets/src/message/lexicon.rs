//! The word lists by which a log is read.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::Version;

/// What `data/words.toml` holds.
pub(super) static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let json = include_str!(concat!(env!("OUT_DIR"), "/words.json"));
    serde_json::from_str(json).expect("the built-in data is tested")
});

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Lexicon {
    pub negations: Vec<String>,
    pub negating_pairs: Vec<(String, String)>,
    pub hedges: Vec<String>,
    pub articles: Vec<String>,
    pub class: Vec<List>,
    pub strings: Vec<List>,
    shorthand: Vec<Shorthand>,
    signs: Signs,
}

/// Words that a row can ask for by one name.
#[derive(Deserialize)]
pub(super) struct List {
    pub name: String,
    pub words: Vec<String>,
}

/// Whether `text` has one of `strings`.
pub fn has_any(text: &str, strings: &[String]) -> bool {
    strings.iter().any(|it| text.contains(it))
}

/// What a program prints once it has started, in lower case.
pub fn progress() -> &'static [String] {
    let list = LEXICON.strings.iter().find(|it| it.name == "{progress}");
    list.map_or(&[], |it| &it.words)
}

/// The ways in which people shorten a product's name.
pub fn shorthands() -> &'static [Shorthand] {
    &LEXICON.shorthand
}

/// A model number without its series or its suffix, as in "AMD 5900HX" and "RX 6650".
#[derive(Debug, Deserialize)]
pub struct Shorthand {
    /// The words that can stand before the number.
    pub after: Vec<String>,
    /// One of these must be on the line, if there are any.
    #[serde(default)]
    pub near: Vec<String>,
    digits: Vec<usize>,
    suffixes: Vec<String>,
    /// The full names, with `{}` for the number.
    series: Vec<String>,
}

impl Shorthand {
    /// The full names that `word` can stand for, where it follows `before`.
    pub fn names(&self, before: &str, word: &str) -> impl Iterator<Item = String> {
        let suffix = word.trim_start_matches(|c: char| c.is_ascii_digit());
        let fits = self.after.iter().any(|it| it == before)
            && self.digits.contains(&(word.len() - suffix.len()))
            && self.suffixes.iter().any(|it| it == suffix);
        let series = self.series.iter().filter(move |_| fits);
        series.map(move |it| it.replace("{}", word))
    }
}

/// The strings that show the circumstances of an error.
pub fn signs() -> &'static Signs {
    &LEXICON.signs
}

/// Strings to look for in a log or a report.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Signs {
    /// What can stand before a ROCm release, the surest first. A wheel brings its own ROCm.
    pub before_release: Vec<String>,
    /// The words that can stand between `rocm` and its release, in this order.
    pub after_rocm: Vec<String>,
    /// What a log from Windows has.
    pub windows_marks: Vec<String>,
    /// What a log from Linux has. A report may mention the other system too.
    pub linux_marks: Vec<String>,
    /// What a log from WSL has.
    pub wsl_marks: Vec<String>,
    /// What only a command for Linux has.
    pub linux_commands: Vec<String>,
    /// The libraries whose DLLs have the release in their names, as `hiprtc0507.dll` has.
    pub numbered_dlls: Vec<String>,
    /// What shows that a line reports no fault, as a form's check box or a traceback's frame does not.
    pub not_statements: Vec<String>,
    /// The brands that people join to a model number, as in "AMD6950XT".
    pub brands: Vec<String>,
    /// The signs that an AMD GPU is meant, where the text names only an NVIDIA card.
    pub amd_gpu_words: Vec<String>,
    /// The brands of CPUs.
    pub cpu_brands: Vec<String>,
    /// The processors that only desktop CPUs have. Their owners nearly always have a card too.
    pub desktop_igpus: Vec<String>,
    /// The oldest processor that AMD's builds of the runtime use unasked.
    pub oldest_in_use: String,
    /// The oldest processor that AMD lists for WSL.
    pub oldest_on_wsl: String,
    /// AMD's first release for each processor that earlier runtimes see and run badly.
    pub supported_since: BTreeMap<String, Version>,
    /// The file that a library misses when it finds no data for the GPU.
    pub data_indexes: Vec<String>,
    /// The heading under which it then lists the data files that it has.
    pub data_headings: Vec<String>,
    /// How the names of those files start.
    pub data_files: Vec<String>,
    /// What to do where they are lost.
    pub data_advice: String,
    /// What stands before a target that a tool has found in the machine.
    pub detections: Vec<String>,
    /// What stands before the major version in the name of LLVM's shared library.
    pub llvm_libraries: Vec<String>,
    /// What a tool's name for a desktop CPU has.
    pub cpu_names: Vec<String>,
    /// The signs of a crash.
    pub crashes: Vec<String>,
    /// The signs that the program runs on ROCm.
    pub backends: Vec<String>,
    /// These compile for the GPU while the program runs.
    pub other_apis: Vec<String>,
    /// With one of these, PyTorch's CPU or CUDA build is installed on purpose.
    pub adapters: Vec<String>,
    /// The words for an integrated GPU.
    pub igpu_words: Vec<String>,
    /// The signs of a CPU that has no AMD GPU, unless its name says so.
    pub other_cpus: Vec<String>,
    /// The heading of a form's list of GPUs.
    pub gpu_fields: Vec<String>,
    /// The commands that start a container.
    pub container_starts: Vec<String>,
    /// What gives a container the GPU, or shows that it has it.
    pub device_grants: Vec<String>,
    /// The exceptions of a program's own bugs, and the signs that it sometimes works.
    pub other_faults: Vec<String>,
    /// A line with one of these names targets of a build, and not a device.
    pub build_words: Vec<String>,
    /// Products that people name without a GPU's model number.
    pub machines: Vec<String>,
    /// How the options that take a list of targets end.
    pub target_options: Vec<String>,
    /// What the name of a package or an index for chosen GPUs has.
    pub package_names: Vec<String>,
    /// What stands before `rocm` where it names the release that a package was built for.
    pub before_build: Vec<String>,
    /// What a report from a container has.
    pub containers: Vec<String>,
    /// The output of a tool that needs only the driver.
    pub driver_works: Vec<String>,
    /// The output of a tool that has opened the GPU through the runtime.
    pub runtime_works: Vec<String>,
    /// The tools that list GPUs through the runtime.
    pub tools: Vec<String>,
    /// How a reporter says that a tool lists the GPU.
    pub success: Vec<String>,
    /// What such a remark has where no "but" follows it, unlike "rocminfo shows this error".
    pub listings: Vec<String>,
    /// How a reporter says that it does not.
    pub denials: Vec<String>,
    /// What the kernel's log has once the driver has started a GPU for compute.
    pub gpu_started: Vec<String>,
    /// What ends a clause, beside the end of a sentence.
    pub contrasts: Vec<String>,
    /// How a reporter says that another version works.
    pub other_version_works: Vec<String>,
    /// The names of ROCm builds, beside the framework's.
    pub rocm_builds: Vec<String>,
    /// How a reporter says that the program is no ready-made build.
    pub own_builds: Vec<String>,
    /// The signs of a ROCm before 4.0, whose builds had the GPUs from before Vega.
    pub early_releases: Vec<String>,
    /// The paths of the ROCm libraries that a wheel brings.
    pub bundled_libraries: Vec<String>,
    /// The paths of the system's ROCm libraries.
    pub system_libraries: Vec<String>,
    /// The signs that several cards work together.
    pub several_cards: Vec<String>,
    /// An unknown error with one of these may well be about the set-up.
    pub set_up_words: Vec<String>,
    /// The signs of a build.
    pub building: Vec<String>,
    /// What a program prints once it has done some of its work.
    pub results: Vec<String>,
    /// What a run that went well never has: a failure, or a reporter's own words.
    pub troubles: Vec<String>,
    /// The signs that the user may open the devices.
    pub has_access: Vec<String>,
}
