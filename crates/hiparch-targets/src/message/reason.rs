//! Faults that a message leaves open, with the circumstances that point to each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::MessageFix;
use super::pattern::fill;
use crate::Fix;

/// What `data/reasons.toml` holds.
static REASONS: LazyLock<Reasons> = LazyLock::new(|| {
    let json = include_str!(concat!(env!("OUT_DIR"), "/reasons.json"));
    serde_json::from_str(json).expect("the built-in data is tested")
});

#[derive(Deserialize)]
struct Reasons {
    reason: Vec<Reason>,
}

/// The faults behind vague messages, the likeliest first.
pub fn reasons() -> &'static [Reason] {
    &REASONS.reason
}

/// One possible fault.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    /// The lists that have it. A meaning asks for the list `crash` with `{why-crash}`.
    pub of: Vec<String>,
    /// The text must be about one of these programs, if there are any.
    #[serde(default)]
    pub programs: Vec<String>,
    /// The text must have one of these strings, if there are any. They are in lower case.
    #[serde(default)]
    pub near: Vec<String>,
    /// The text must have none of these strings.
    #[serde(default)]
    pub absent: Vec<String>,
    /// It is not added to a likely cause that has one of these strings, and so has named it.
    #[serde(default)]
    pub said: Vec<String>,
    /// The text must show all of these.
    #[serde(default)]
    pub when: Vec<Circumstance>,
    /// The text must show none of these.
    #[serde(default)]
    pub unless: Vec<Circumstance>,
    /// It is no fault of targets or set-up, and goes first if the text points to no other reason.
    #[serde(default)]
    pub leads: bool,
    /// Empty for a check that names no fault.
    #[serde(default)]
    text: String,
    #[serde(default)]
    fixes: Vec<MessageFix>,
}

impl Reason {
    /// Whether it is listed for something that the text shows, and not only left open.
    pub fn is_pointed_to(&self) -> bool {
        !(self.leads || self.text.is_empty() || self.near.is_empty() && self.when.is_empty())
    }

    /// Its text and its fixes. `None` if the text needs a value that is missing.
    pub fn worded(&self, values: &BTreeMap<String, String>) -> Option<(String, Vec<Fix>)> {
        let fixes = self.fixes.iter().filter_map(|it| it.worded(values));
        Some((fill(&self.text, values, str::to_owned)?, fixes.collect()))
    }
}

/// Something that a log or a report can show about its machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Circumstance {
    /// It runs Windows, and not WSL.
    Windows,
    /// It runs WSL.
    Wsl,
    /// The program is in a container.
    Container,
    /// The container is given `/dev/kfd`.
    DevicesPassed,
    /// The user may open the devices.
    HasAccess,
    /// The driver is loaded.
    DriverWorks,
    /// The driver has started the GPU for compute.
    GpuStarted,
    /// A tool or another program uses the GPU through the runtime.
    RuntimeWorks,
    /// Another version of the program or of ROCm works.
    OtherVersionWorks,
    /// The program gets some work done, or fails in its own code.
    OtherFault,
    /// The program's ROCm build is installed.
    RocmBuild,
    /// The program runs on PyTorch.
    OnTorch,
    /// There is an integrated GPU beside a card.
    IgpuBeside,
    /// It names a card, and does not rule out an integrated GPU beside it.
    IgpuPossible,
    /// It has several cards, or speaks of work that is spread over them.
    SeveralCards,
    /// A tool lists cards with different processors.
    MixedCards,
    /// Its only GPU is an integrated one.
    IgpuOnly,
    /// Its GPUs are from before Vega.
    OldGpu,
    /// The program's usual builds have code for its GPUs.
    Covered,
    /// ROCm's libraries seldom have its GPUs, and nothing is known of the program's builds.
    RareGpu,
    /// It has libraries of a wheel's own ROCm, and of the system's.
    TwoCopies,
    /// An override is in force.
    Override,
    /// The runtime of its ROCm release knows its GPUs.
    ReleaseKnowsGpu,
}
