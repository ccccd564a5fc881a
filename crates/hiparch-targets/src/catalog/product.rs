//! The names that GPUs are sold under, and how typed text matches them.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fixed::gpu_names::{AMD_BRANDS, BRANDS, LINES, MARKS, NVIDIA_BRANDS};
use crate::{TargetId, Vendor};

/// A product, a chip's codename or a series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all(deserialize = "kebab-case"))]
#[non_exhaustive]
pub struct Product {
    /// Such as `Radeon RX 7900 XT`.
    pub name: String,
    /// Other names for it.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// What the name stands for.
    #[serde(default)]
    pub kind: ProductKind,
    /// Its processor. A name with several is ambiguous and selects nothing.
    pub targets: Vec<String>,
    /// PCI device IDs under vendor 0x1002.
    #[serde(default)]
    pub pci_ids: Vec<u16>,
    /// The sources disagree on its processor, or none confirms it.
    #[serde(default)]
    pub uncertain: bool,
}

/// What a product name stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProductKind {
    /// Something that is sold.
    #[default]
    Product,
    /// A codename.
    Chip,
    /// A group of products.
    Series,
}

/// For each degree of looseness: the words ignored in a product's name, and in the typed text.
const LOOSENESS: [(&[&str], &[&str]); 3] = [(MARKS, MARKS), (BRANDS, BRANDS), (LINES, BRANDS)];

/// Products with an index of their names.
#[derive(Debug)]
pub(super) struct Products {
    pub(super) all: Vec<Product>,
    index: HashMap<(usize, String), Vec<usize>>,
}

impl Products {
    /// A later product replaces an earlier one of the same name.
    pub(super) fn new(products: impl Iterator<Item = Product>) -> Self {
        let by_name: indexmap::IndexMap<_, _> = products
            .map(|product| (key(&product.name, MARKS), product))
            .collect();
        let all: Vec<_> = by_name.into_values().collect();
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for (position, product) in all.iter().enumerate() {
            for name in product.names() {
                // Of `Radeon RX Series`, a looser reading would leave a word that any card has.
                let degrees = if key(name, LINES).is_empty() {
                    1
                } else {
                    LOOSENESS.len()
                };
                for (degree, (ignored, _)) in LOOSENESS.iter().enumerate().take(degrees) {
                    index
                        .entry((degree, key(name, ignored)))
                        .or_default()
                        .push(position);
                }
            }
        }
        Self { all, index }
    }

    /// The products that `text` names in full, by the strictest reading that finds any.
    pub(super) fn find(&self, text: &str) -> Vec<&Product> {
        // A bare number is more likely a typing error than a Radeon PRO 450.
        if !text.contains(char::is_alphabetic) {
            return Vec::new();
        }
        let mut readings = LOOSENESS.iter().enumerate();
        let found = readings
            .find_map(|(degree, (_, ignored))| self.index.get(&(degree, key(text, ignored))));
        let mut products: Vec<_> = found
            .into_iter()
            .flatten()
            .map(|&at| &self.all[at])
            .collect();
        products.dedup();
        // A GeForce 780M is no Radeon 780M.
        products.retain(|it| !it.has_rival_in(text));
        products
    }
}

impl Product {
    /// Whether `text` has a brand of the other vendor.
    pub(super) fn has_rival_in(&self, text: &str) -> bool {
        let rivals = match self.targets.first().map(|it| TargetId::bare(it).vendor()) {
            Some(Vendor::Nvidia) => AMD_BRANDS,
            _ => NVIDIA_BRANDS,
        };
        words(text).any(|word| is_one_of(rivals, word))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name)
            .chain(&self.aliases)
            .map(String::as_str)
    }
}

/// The name without case, spacing, punctuation and the `ignored` words.
pub(super) fn key(name: &str, ignored: &[&str]) -> String {
    words(name)
        .filter(|word| !is_one_of(ignored, word))
        .collect::<String>()
        .to_lowercase()
}

/// The words of a name. Only the `+` of `Max+` is part of one.
pub(super) fn words(name: &str) -> impl Iterator<Item = &str> {
    let parts = name.split(|c: char| !c.is_alphanumeric() && c != '+');
    parts.filter(|word| !word.is_empty())
}

pub(super) fn is_one_of(list: &[&str], word: &str) -> bool {
    list.iter().any(|it| it.eq_ignore_ascii_case(word))
}
