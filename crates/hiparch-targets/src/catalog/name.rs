//! What a NAME means: a family, a target, a product or a keyword.

use indexmap::IndexSet;

use super::keyword::{ALL, KEYWORDS, NATIVE};
use super::product::is_one_of;
use super::typed::{
    Candidates, LONGEST_NAME, isa_target, may_be_older, override_target, plain_text,
};
use super::{Catalog, Product, product};
use crate::fixed::gpu_names::{
    BOARD_LINES, CARD_WORDS, LAPTOP_SUFFIXES, LAPTOP_WORDS, LEADING_BRANDS, OLD_LINES,
    OTHER_FUNCTIONS, OTHER_VENDORS,
};
use crate::overrides::GfxVersion;
use crate::{Feature, NvidiaArch, Suggestions, TargetId, TargetIdError, Vendor, join};

/// A NAME that the catalog has understood.
#[derive(Clone, Debug, PartialEq)]
pub struct Name<'a> {
    /// The canonical spelling. For a product, that is its target.
    pub spelling: String,
    /// What it selects. Empty for `none`, and for `native`, which only a machine can answer.
    pub targets: Vec<TargetId>,
    /// The product that was named.
    pub product: Option<&'a Product>,
}

/// A name that selects nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// The ID is malformed.
    #[error(transparent)]
    Syntax(#[from] TargetIdError),
    /// No family, processor or product has the name.
    #[error("unknown name {0:?}{1}")]
    Unknown(String, Suggestions),
    /// No project has the name.
    #[error("unknown project {0:?}{1}")]
    Project(String, Suggestions),
    /// The processor cannot be built with that feature set.
    #[error("{0} is invalid: {processor} has no {1} setting; did you mean {valid}?", processor = .0.processor, valid = .2)]
    Feature(TargetId, Feature, TargetId),
    /// Products with several processors have the name.
    #[error("{0:?} is ambiguous; name one of {candidates}", candidates = .1.join(", "))]
    Ambiguous(String, Vec<String>),
    /// An old card has the name too.
    #[error("{0:?} is also the name of a card from before ROCm; for the newer card, write {1:?}")]
    Reused(String, String),
    /// The name is of a line of cards that the catalog leaves out.
    #[error(
        "{0:?} is older than the cards that hiparch knows, and than those that ROCm supports; \
         if a compiler has a target for it, name that, such as gfx600"
    )]
    Old(String),
    /// The name is another vendor's.
    #[error("{0:?} is not a GPU of AMD or NVIDIA")]
    OtherVendor(String),
    /// A chip's name stands beside a card, where it may be a board maker's name for that card.
    #[error(
        "{0:?} is both a chip and a line of boards; leave it out for the {1} alone, or put a comma between the two"
    )]
    BoardLine(String, String),
}

impl Name<'_> {
    /// Whether this is `native`.
    pub fn is_native(&self) -> bool {
        self.spelling == NATIVE
    }

    fn of(target: TargetId) -> Self {
        Self {
            spelling: target.to_string(),
            targets: vec![target],
            product: None,
        }
    }
}

impl Catalog {
    /// One target ID in canonical form, checked against the hardware.
    pub fn target(&self, text: &str) -> Result<TargetId, NameError> {
        let id = self
            .canonical(text.parse()?)
            .ok_or_else(|| self.unknown(text))?;
        self.check_features(&id)?;
        Ok(id)
    }

    /// The target that `word` names if it has the form of an AMD processor or generic target, and
    /// the catalog has none of that name. It may be a new chip, or a typing error.
    pub fn newer_target(&self, word: &str) -> Option<TargetId> {
        let id: TargetId = word.parse().ok()?;
        let is_number = |text: &str| text.parse::<u8>().is_ok();
        let is_well_formed = match id.processor.strip_suffix("-generic") {
            Some(family) => family.strip_prefix("gfx")?.split('-').all(is_number),
            None => GfxVersion::of(&id.processor)? != GfxVersion::NONE,
        };
        let is_unknown = matches!(self.target(word), Err(NameError::Unknown(..)));
        (is_well_formed && is_unknown).then_some(id)
    }

    /// The targets of the NAMEs in `text`, each once. `native` and `none` give none.
    pub fn expand(&self, text: &str) -> Result<Vec<TargetId>, NameError> {
        let targets: IndexSet<_> = self
            .names(text)?
            .into_iter()
            .flat_map(|name| name.targets)
            .collect();
        Ok(targets.into_iter().collect())
    }

    /// Reads NAMEs separated by `;`, `,` or spaces. Words that together name a product are one,
    /// and so is a line of `lspci` or Mesa's name for a device.
    pub fn names(&self, mut text: &str) -> Result<Vec<Name<'_>>, NameError> {
        let mut names = Vec::new();
        while let Some((span, device)) = self.lspci_device(text).or_else(|| self.mesa_device(text))
        {
            names.extend(self.names(&text[..span.start])?);
            let line = &text[span.clone()];
            let unknown = || {
                let unknown = NameError::Unknown(line.into(), Suggestions::default());
                out_of_scope(line).unwrap_or(unknown)
            };
            names.push(self.only(line, device.ok_or_else(unknown)?)?);
            text = &text[span.end..];
        }
        names.extend(self.listed_names(text)?);
        Ok(names)
    }

    /// As [`Self::names`], for text that a person gave. A family's name may hold any character,
    /// so quotes and the like are only removed from text that cannot be read with them.
    pub(crate) fn typed_names(&self, text: &str) -> Result<Vec<Name<'_>>, NameError> {
        let names = self.names(text).or_else(|error| {
            let plain = self.names(&plain_text(text));
            plain.ok().filter(|it| !it.is_empty()).ok_or(error)
        })?;
        for name in names.iter().filter(|it| !it.targets.is_empty()) {
            let typed = name.product.map_or(&name.spelling, |it| &it.name);
            log::debug!("{typed} means {}", join(&name.targets, " "));
        }
        Ok(names)
    }

    fn listed_names(&self, text: &str) -> Result<Vec<Name<'_>>, NameError> {
        let mut names = Vec::new();
        for piece in text.split([';', ',']) {
            let words: Vec<_> = piece.split_whitespace().collect();
            let (mut at, start) = (0, names.len());
            while at < words.len() {
                let first = self.first_name(&words[at..])?;
                let (name, length) = first.ok_or_else(|| self.unknown_among(&words, at))?;
                names.push(name);
                at += length;
            }
            refuse_board_line(&names[start..])?;
        }
        Ok(names)
    }

    /// The name that `words` begins with, and how many words it takes.
    fn first_name(&self, words: &[&str]) -> Result<Option<(Name<'_>, usize)>, NameError> {
        if let Some((chip, length)) = self.pci_name(words) {
            return Ok(Some((self.only(&words[..length].join(" "), chip)?, length)));
        }
        let plain = self.word(isa_target(words[0]).unwrap_or(words[0]));
        if !matches!(plain, Ok(Some(_))) {
            if let Some(chip) = self.pci_id(words[0]) {
                return Ok(Some((self.only(words[0], chip)?, 1)));
            }
            if let Some(target) = override_target(words[0]).and_then(|it| self.target(&it).ok()) {
                return Ok(Some((Name::of(target), 1)));
            }
        }
        if let Some(name) = plain? {
            return Ok(Some((name, 1)));
        }
        for length in (1..=words.len().min(LONGEST_NAME)).rev() {
            let text = words[..length].join(" ");
            if let Some(device) = self.device(&text) {
                return Ok(Some((self.only(&text, device)?, length)));
            }
            if let Some((generation, targets)) =
                (length <= 3).then(|| self.generation(&text)).flatten()
            {
                let name = Name {
                    spelling: generation.into(),
                    targets,
                    product: None,
                };
                return Ok(Some((name, length)));
            }
        }
        Ok(None)
    }

    fn word(&self, word: &str) -> Result<Option<Name<'_>>, NameError> {
        let lower = word.to_lowercase();
        let (spelling, targets) = if lower == ALL {
            (
                lower,
                self.entries().map(|entry| entry.name.clone()).collect(),
            )
        } else if KEYWORDS.contains(&lower.as_str()) {
            (lower, Vec::new())
        } else if let Some(family) = self.registry.families.get(&lower) {
            (family.name.clone(), family.targets.clone())
        } else {
            let id = match word.parse() {
                Ok(id) => self.canonical(id),
                Err(TargetIdError::Processor(_)) => None,
                Err(error) => return Err(error.into()),
            };
            return id
                .map(|id| self.check_features(&id).map(|()| Name::of(id)))
                .transpose();
        };
        Ok(Some(Name {
            spelling,
            targets,
            product: None,
        }))
    }

    /// The one processor that `text` can mean.
    fn only<'a>(&'a self, text: &str, device: Candidates<'a>) -> Result<Name<'a>, NameError> {
        let Candidates { products, targets } = device;
        if let Some(newer) = products.first().filter(|it| may_be_older(text, it)) {
            return Err(NameError::Reused(text.into(), newer.name.clone()));
        }
        let own = |target: &str| products.iter().copied().find(|row| row.targets == [target]);
        if targets.len() == 1 {
            return Ok(Name {
                product: own(targets[0]),
                ..Name::of(self.target(targets[0])?)
            });
        }
        let describe = |target| match own(target).or(self.products_of(target).next()) {
            Some(product) => format!("{target} ({})", product.name),
            None => target.to_owned(),
        };
        let candidates = targets.iter().copied().map(describe);
        Err(NameError::Ambiguous(text.into(), candidates.collect()))
    }

    /// The error for the word at `at`. In a shop's title, it points to the product among the rest.
    fn unknown_among(&self, words: &[&str], at: usize) -> NameError {
        let rest = words[at..].iter().take(LONGEST_NAME);
        let text = join(rest.take_while(|word| self.word(word) == Ok(None)), " ");
        let around = words[at.saturating_sub(LONGEST_NAME)..at].join(" ") + " " + &text;
        if let Some(error) = out_of_scope(&text) {
            return error;
        }
        let is_model = product::words(&text)
            .next()
            .is_some_and(|it| it.contains(char::is_numeric));
        let mut near = self.products_in(&around);
        near.retain(|(it, _)| !it.has_rival_in(&text));
        match (near.last(), self.unknown(&text)) {
            (Some((product, target)), NameError::Unknown(_, similar))
                if similar.0.is_empty() || !is_model && !self.products_in(&text).is_empty() =>
            {
                // A laptop's RX 6800 is the RX 6800M, which is another chip.
                let is_laptop = product::words(&around).any(|it| is_one_of(LAPTOP_WORDS, it));
                let variant = |suffix| self.product(&[&format!("{}{suffix}", product.name)]);
                let laptops = LAPTOP_SUFFIXES
                    .iter()
                    .filter(|_| is_laptop)
                    .filter_map(variant);
                let mut meant = Vec::from_iter(laptops.map(|it| (it.products[0], it.targets[0])));
                if meant.is_empty() {
                    meant.push((product, target));
                }
                let hints = meant
                    .iter()
                    .map(|(it, target)| format!("{target} ({})", it.name));
                NameError::Unknown(text, Suggestions(hints.collect()))
            }
            (_, error) => error,
        }
    }

    fn canonical(&self, id: TargetId) -> Option<TargetId> {
        let lower = id.processor.to_lowercase();
        let processor = if let Some(known) = self.processor(&lower) {
            known.name.clone()
        } else if let Some(entry) = self.entry(&id) {
            entry.name.processor.clone()
        } else if lower == TargetId::AMD_SPIRV || NvidiaArch::parse(&lower).is_some() {
            lower
        } else {
            return None;
        };
        Some(TargetId { processor, ..id })
    }

    /// An AMD processor without hardware facts may set any feature.
    pub(super) fn check_features(&self, id: &TargetId) -> Result<(), NameError> {
        let facts = self.processor(&id.processor);
        let takes =
            |feature| facts.map_or(id.vendor() == Vendor::Amd, |facts| facts.takes(feature));
        let mut valid = id.clone();
        let mut fault = None;
        for feature in Feature::ALL {
            if !takes(feature) && valid.feature_mut(feature).take().is_some() {
                fault = Some(feature);
            }
        }
        fault.map_or(Ok(()), |feature| {
            Err(NameError::Feature(id.clone(), feature, valid))
        })
    }

    fn unknown(&self, text: &str) -> NameError {
        let families = self
            .registry
            .families
            .values()
            .map(|family| family.name.as_str());
        let processors = self.processors.iter().map(|row| row.name.as_str());
        let products = self
            .products()
            .all
            .iter()
            .flat_map(Product::names)
            .flat_map(|name| {
                let short = LEADING_BRANDS.iter().find_map(|it| name.strip_prefix(it));
                std::iter::once(name).chain(short)
            });
        let known = families.chain(processors).chain(KEYWORDS).chain(products);
        NameError::Unknown(text.into(), Suggestions::new(text, known))
    }
}

/// The error for a GPU whose number may be that of a product, which must not be suggested.
fn out_of_scope(text: &str) -> Option<NameError> {
    let has = |list| product::words(text).any(|it| is_one_of(list, it));
    match () {
        // A computer's description names more than its card.
        () if has(&["rx", "rtx"]) || has(OTHER_FUNCTIONS) => None,
        () if has(OTHER_VENDORS) => Some(NameError::OtherVendor(text.into())),
        () if has(OLD_LINES) => Some(NameError::Old(text.into())),
        () => None,
    }
}

/// `Phoenix RX 550` may be one card or two GPUs, and either guess would be silent.
fn refuse_board_line(names: &[Name]) -> Result<(), NameError> {
    let neighbours = names
        .windows(2)
        .filter_map(|it| it[0].product.zip(it[1].product));
    let is_board = |(chip, card): &(&Product, &Product)| {
        is_one_of(BOARD_LINES, &chip.name)
            && product::words(&card.name).any(|it| is_one_of(CARD_WORDS, it))
    };
    match neighbours
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .find(is_board)
    {
        Some((chip, card)) => Err(NameError::BoardLine(chip.name.clone(), card.name.clone())),
        None => Ok(()),
    }
}
