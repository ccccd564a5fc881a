//! GPUs by their PCI IDs, and as `lspci` lists them.

use std::ops::Range;

use super::product::{is_one_of, words};
use super::typed::Candidates;
use super::{Catalog, ProductKind};
use crate::fixed::gpu_names::{LINES, OTHER_FUNCTIONS};

impl Catalog {
    /// The chip of a PCI ID such as `1002:744c`, `0x744c` or `PCI\VEN_1002&DEV_744C`.
    pub(super) fn pci_id(&self, word: &str) -> Option<Candidates<'_>> {
        let word = word.trim_matches(['[', ']', '(', ')']).to_ascii_lowercase();
        let after = |mark| word.split_once(mark).map(|(_, rest)| rest);
        let digits = (word.strip_prefix("1002:").or(word.strip_prefix("0x")))
            .or_else(|| after("ven_1002&dev_")?.split('&').next())
            // Four decimal digits are more likely a model number.
            .or(word.contains(char::is_alphabetic).then_some(&word))?;
        let id = u16::from_str_radix(digits, 16)
            .ok()
            .filter(|_| digits.len() == 4)?;
        Candidates::of(Vec::from_iter(self.product_by_pci_id(id)))
    }

    /// The first device that `text` lists as `lspci` does: where it stands, and what it can be.
    pub(super) fn lspci_device(
        &self,
        text: &str,
    ) -> Option<(Range<usize>, Option<Candidates<'_>>)> {
        const VENDOR: &str = "[amd/ati]";
        let lower = text.to_ascii_lowercase();
        let vendor = lower.find(VENDOR)?;
        let line = lower[..vendor].rfind('\n').map_or(0, |at| at + 1);
        let lead = &lower[line..vendor];
        let address = lead.split(' ').find(|word| is_pci_address(word));
        let start = (address
            .into_iter()
            .chain(["vga", "display", "advanced micro"]))
        .find_map(|it| lead.find(it))
        .map_or(vendor, |at| line + at);

        let rest = lower[vendor + VENDOR.len()..]
            .lines()
            .next()
            .unwrap_or_default();
        let closing = |mark| {
            rest.find(mark)
                .and_then(|at| Some(at + rest[at..].find(')')?))
        };
        let last = closing("(prog-if")
            .or_else(|| closing("(rev "))
            .or(rest.rfind(']'));
        let name = &rest[..last.map_or(rest.len(), |at| at + 1)];
        let span = start..vendor + VENDOR.len() + name.len();

        let parts: Vec<_> = words(name).collect();
        if parts.iter().any(|word| is_one_of(OTHER_FUNCTIONS, word)) {
            return Some((span, None));
        }
        let by_id = parts.windows(2).find_map(|pair| match pair {
            ["device" | "1002", id] => self.pci_id(&format!("0x{id}")),
            _ => None,
        });
        Some((span, by_id.or_else(|| self.chip(&parts))))
    }

    /// A name from the PCI database that `text` begins with, as `rocm-smi` and `inxi` print it
    /// without the vendor: `Navi 33 [Radeon RX 7600/7600 XT]`. Also gives its number of words.
    pub(super) fn pci_name(&self, text: &[&str]) -> Option<(Candidates<'_>, usize)> {
        let opens = |word: &&str| {
            word.strip_prefix('[')
                .is_some_and(|it| is_one_of(LINES, it))
        };
        let open = text.iter().take(7).position(opens)?;
        let length = open + text[open..].iter().position(|it| it.ends_with(']'))? + 1;
        let parts = |end: usize| Vec::from_iter(text[..end].iter().flat_map(|it| words(it)));
        let chip = self.chip(&parts(length))?;
        // The words before the bracket may add a variant such as `XL/XT`, but no other name.
        let mut names = self.names_among(&parts(open), |_| true).into_iter();
        let is_one = names.all(|it| !it.targets.is_disjoint(&chip.targets))
            && (text[..open].iter().skip(1)).all(|it| self.names(it).is_err());
        (is_one && open > 0).then_some((chip, length))
    }

    /// The chip comes first. The products in brackets only tell chips of one name apart, and on an
    /// unknown chip they may be namesakes.
    fn chip(&self, parts: &[&str]) -> Option<Candidates<'_>> {
        let chip = (1..=3).rev().find_map(|n| self.product(parts.get(..n)?))?;
        let is_chip = chip.products[0].kind != ProductKind::Product;
        let names = self.names_among(parts, |_| true).into_iter();
        is_chip.then(|| names.fold(chip, Candidates::narrowed))
    }
}

fn is_pci_address(word: &str) -> bool {
    let is_part = |c: char| c.is_ascii_hexdigit() || ":.".contains(c);
    word.contains(':') && word.contains('.') && word.chars().all(is_part)
}
