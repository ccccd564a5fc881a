//! GPU names as tools print them and shops sell them.

use indexmap::IndexSet;

use super::product::{is_one_of, key, words};
use super::{Catalog, Product};
use crate::fixed::gpu_names::{
    BOARD_LINES, CPU_WORDS, FILLERS, MAKERS, NVIDIA_FILLERS, REUSED_MODELS,
};
use crate::overrides::{GfxVersion, VARIABLE};
use crate::{TargetId, Vendor};

/// No description of one GPU has more words.
pub(super) const LONGEST_NAME: usize = 16;

/// The products that a name can mean, and their processors.
#[derive(Clone, Debug, Default)]
pub(super) struct Candidates<'a> {
    pub products: Vec<&'a Product>,
    pub targets: IndexSet<&'a str>,
}

impl<'a> Candidates<'a> {
    pub(super) fn of(products: Vec<&'a Product>) -> Option<Self> {
        let targets = products.iter().flat_map(|product| &product.targets);
        let targets: IndexSet<_> = targets.map(String::as_str).collect();
        (!targets.is_empty()).then_some(Self { products, targets })
    }

    /// Keeps the processors that a second name of the same device allows, if there are any.
    pub(super) fn narrowed(mut self, other: Self) -> Self {
        if !self.targets.is_disjoint(&other.targets) {
            self.targets.retain(|it| other.targets.contains(it));
            self.products.extend(other.products);
        }
        self
    }

    /// What either of two names can mean.
    pub(super) fn joined(mut self, other: Self) -> Self {
        self.targets.extend(other.targets);
        self.products.extend(other.products);
        self
    }
}

impl Catalog {
    /// Each name that `accepts` takes, the longest at each place.
    pub(super) fn names_among(
        &self,
        mut words: &[&str],
        accepts: impl Fn(&[&str]) -> bool,
    ) -> Vec<Candidates<'_>> {
        const LONGEST_PRODUCT: usize = 7;
        let mut found = Vec::new();
        while !words.is_empty() {
            let starts = (1..=words.len().min(LONGEST_PRODUCT))
                .rev()
                .map(|n| &words[..n]);
            let first = (starts.filter(|name| accepts(name)))
                .find_map(|name| Some((self.product(name)?, name.len())));
            let (name, length) = first.unzip();
            found.extend(name);
            words = &words[length.unwrap_or(1)..];
        }
        found
    }

    /// The device that all of `text` describes.
    pub(super) fn device(&self, text: &str) -> Option<Candidates<'_>> {
        let words: Vec<_> = words(text).collect();
        let with = words.iter().position(|it| is_one_of(&["w", "with"], it));
        let whole = self.product_with_fillers(&words);
        let Some(at) = with.filter(|_| whole.is_none()) else {
            return whole;
        };
        // A CPU's name, as in `Ryzen 7 7840HS w/ Radeon 780M Graphics`. The catalog need not know
        // it, but it must not be the end of a list of other names.
        let (cpu, gpu) = (&words[..at], &words[at + 1..]);
        let known = self.product(cpu);
        let is_cpu_word = |word: &&str| {
            is_one_of(CPU_WORDS, word)
                || word.starts_with(char::is_numeric) && self.product(&[word]).is_none()
                || word.starts_with(['H', 'h']) && word[1..].parse::<u32>().is_ok()
        };
        if known.is_none() && !cpu.iter().all(is_cpu_word) {
            return None;
        }
        let gpu = self.product_with_fillers(gpu)?;
        Some(known.into_iter().fold(gpu, Candidates::narrowed))
    }

    pub(super) fn product(&self, words: &[&str]) -> Option<Candidates<'_>> {
        Candidates::of(self.products().find(&words.join(" ")))
    }

    /// The memory size goes last, since it tells the two chips of the RX 6750 GRE apart.
    fn product_with_fillers(&self, words: &[&str]) -> Option<Candidates<'_>> {
        let without = |words: &[&str], fillers: &[&str]| {
            let kept = words.iter().filter(|word| !is_one_of(fillers, word));
            self.product(&Vec::from_iter(kept.copied()))
        };
        let is_nvidia = |it: &Candidates| TargetId::bare(it.targets[0]).vendor() == Vendor::Nvidia;
        let sizeless = without_memory(words);
        let has_maker = words.iter().any(|it| is_one_of(MAKERS, it));
        let lines = if has_maker { BOARD_LINES } else { &[] };
        let fillers = [FILLERS, MAKERS, lines].concat();
        // Beside a maker, `Strix Halo` is still a chip, and `Strix` alone is none.
        let is_line = |it: &Candidates| is_one_of(lines, &it.products[0].name);
        (self.product(words))
            .or_else(|| without(words, &fillers))
            .or_else(|| without(&sizeless, &fillers))
            .or_else(|| without(&sizeless, &[FILLERS, MAKERS].concat()).filter(|it| !is_line(it)))
            .or_else(|| without(&sizeless, &[&fillers, NVIDIA_FILLERS].concat()).filter(is_nvidia))
    }

    /// The processors of a generation such as `RDNA3`, without those that never were sold.
    pub(super) fn generation(&self, text: &str) -> Option<(&str, Vec<TargetId>)> {
        let wanted = key(text, &["amd"]);
        let mut name = None;
        let members = self.processors.iter().filter(|row| {
            let mut own = row.architecture.iter().flat_map(|it| it.split('/'));
            let found = own.find(|it| key(it, &[]) == wanted);
            name = name.or(found);
            found.is_some() && self.products_of(&row.name).next().is_some()
        });
        let members: Vec<_> = members.map(|row| TargetId::bare(&row.name)).collect();
        name.zip((!members.is_empty()).then_some(members))
    }
}

/// Whether `typed` fits a card of long ago as well as `product`, for lack of its `RX`. Drivers
/// called those cards by their series, as in `Radeon 7600M Series`.
pub(super) fn may_be_older(typed: &str, product: &Product) -> bool {
    let has = |word| words(typed).any(|it| it.eq_ignore_ascii_case(word));
    let model = product.name.strip_prefix("Radeon RX ").unwrap_or_default();
    let is_in_old_series = || {
        let number = model.trim_end_matches(" series").trim_end_matches('M');
        number.len() == 4 && number.ends_with("00")
    };
    let is_reused = has("radeon") && is_one_of(REUSED_MODELS, model);
    !typed.to_lowercase().contains("rx") && (is_reused || has("series") && is_in_old_series())
}

/// The target ID in an ISA's name such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
pub fn isa_target(word: &str) -> Option<&str> {
    let (_, after_triple) = word.split_once("-amd-amdhsa-")?;
    Some(after_triple.split_once('-')?.1)
}

/// The processor that an override such as `10.3.0` names. Numbers below 8 are ROCm releases.
pub(super) fn override_target(word: &str) -> Option<String> {
    let value = word
        .strip_prefix(VARIABLE)
        .and_then(|it| it.strip_prefix('='));
    let version: GfxVersion = value.unwrap_or(word).parse().ok()?;
    version.processor().filter(|_| version.major() >= 8)
}

/// `text` without what pasting adds: the quotes and brackets around a list, the dashes of a word
/// processor, and the full-width forms of East Asian keyboards.
pub(super) fn plain_text(text: &str) -> String {
    let plain = |c: char| match c {
        '\'' | '"' | '`' | '[' | ']' | '\u{2018}'..='\u{201f}' => ' ',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{3001}' => ',',
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - 0xfee0) as u8),
        _ => c,
    };
    text.chars().map(plain).collect()
}

/// Without `16GB`, `16 GB`, `16G`, `GDDR6` and `HBM3`.
fn without_memory<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut kept: Vec<&str> = Vec::new();
    for word in words {
        let lower = word.to_ascii_lowercase();
        let unit = lower.trim_start_matches(|c: char| c.is_ascii_digit());
        match (lower.len() - unit.len(), unit) {
            (1..=3, "g" | "gb" | "gib") => {}
            (0, "gb" | "gib") => drop(kept.pop_if(|it| it.len() <= 3 && it.parse::<u32>().is_ok())),
            (0, _) if unit.starts_with("gddr") || unit.starts_with("hbm") => {}
            _ => kept.push(word),
        }
    }
    kept
}
