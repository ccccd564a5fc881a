//! NVIDIA's rule for cubins (`sm_86`) and PTX (`compute_86`).

use super::{Fit, Mismatch};

/// A parsed name such as `sm_90a`.
struct Capability<'a> {
    ptx: bool,
    /// Ten times the major version, plus the minor.
    number: u32,
    suffix: &'a str,
}

impl<'a> Capability<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (kind, rest) = name.split_once('_')?;
        let digits = rest.trim_end_matches(char::is_alphabetic);
        Some(Self {
            ptx: kind == "compute",
            number: digits.parse().ok()?,
            suffix: &rest[digits.len()..],
        })
    }
}

/// A cubin serves later chips of its major version, and PTX serves all later chips.
/// The suffix `f` holds PTX to the major version too, and `a` holds both to one chip.
pub(super) fn fit(code: &str, device: &str) -> Fit {
    let no = Fit::No(Mismatch::Processor);
    let (Some(code), Some(device)) = (Capability::parse(code), Capability::parse(device)) else {
        return no;
    };
    let in_reach = match (code.suffix, code.ptx) {
        ("", true) => true,
        ("" | "f", _) => code.number / 10 == device.number / 10,
        _ => code.number == device.number,
    };
    // Asking for `compute_NN` is asking for PTX, which no cubin replaces.
    if !in_reach || code.number > device.number || (device.ptx && !code.ptx) {
        no
    } else if code.ptx {
        Fit::Portable
    } else if code.number == device.number {
        Fit::Exact
    } else {
        Fit::Generic
    }
}
