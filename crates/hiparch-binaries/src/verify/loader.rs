//! The choice that a runtime makes among the code objects of one bundle.

use hiparch_targets::fit::{Fit, Lookup, Mismatch, Runtime, Spirv, fit_as_reported};
use hiparch_targets::{Catalog, TargetId, Vendor};

use crate::{Bundle, Entry, Format, Payload};

/// One code object that a loader could pick.
#[derive(Clone, Copy)]
pub(crate) struct Offer<'a> {
    pub bundle: &'a Bundle,
    pub entry: &'a Entry,
}

impl<'a> Offer<'a> {
    /// Everything in `bundles`.
    pub fn all(bundles: impl IntoIterator<Item = &'a Bundle>) -> Vec<Self> {
        let offers = |bundle: &'a Bundle| {
            let entries = bundle.entries.iter();
            entries.map(move |entry| Self { bundle, entry })
        };
        bundles.into_iter().flat_map(offers).collect()
    }

    /// Whether the code has to go through the linker before it can be loaded.
    pub fn is_unlinked(&self) -> bool {
        match &self.entry.payload {
            Payload::Bitcode => true,
            Payload::CodeObject(code) if !code.linked => true,
            _ => self.bundle.format == Format::Sections,
        }
    }

    /// Whether every loader treats the two lists alike.
    pub fn are_alike(these: &[Self], those: &[Self]) -> bool {
        let seen = |Self { bundle, entry }: &Self| {
            (
                bundle.format,
                &entry.id,
                &entry.target,
                &entry.payload,
                entry.record_end,
            )
        };
        these.iter().map(seen).eq(those.iter().map(seen))
    }
}

/// What becomes of a bundle on a device. Greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    No(Obstacle),
    Unknown(Doubt),
    /// The right code is there, and still has to be linked.
    Unlinked,
    /// It runs, but without the tuning data that other GPUs have.
    Untuned,
    Runs(Fit),
}

impl Outcome {
    /// All the code is for another vendor's GPUs, so it says nothing about this one.
    pub const FOREIGN: Self = Self::No(Obstacle::Target(Mismatch::Vendor));
    /// Nothing is for this processor.
    pub const ABSENT: Self = Self::No(Obstacle::Target(Mismatch::Processor));

    pub fn runs(self) -> bool {
        self >= Self::Untuned
    }
}

/// Why code is not loaded. Greater is a nearer miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    Target(Mismatch),
    NoArchive,
    NotInArchive,
    NoIndex,
    NoKernelFiles,
    Misnamed,
    Empty,
    Spelling,
    HeaderModes,
    LateRecord,
    Compressed(u16),
    Kpack,
    Spirv,
    Generic,
    CodeObjectVersion(u8),
    GenericVersion,
}

/// Why it cannot be told whether code is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    Opaque,
    Payload,
    KernelFile,
    Manifest,
    Shadowed,
    Compressed(u16),
}

/// A device in one mode, under any of some runtimes.
#[derive(Clone, Copy)]
pub(crate) struct Loader<'a> {
    pub catalog: &'a Catalog,
    /// As the device reports itself.
    pub device: &'a TargetId,
    /// With none, only the targets count, and not how the code is stored.
    pub runtimes: &'a [Runtime],
}

impl<'a> Loader<'a> {
    /// One loader for each of `devices`.
    pub fn each(
        catalog: &'a Catalog,
        devices: &'a [TargetId],
        runtimes: &'a [Runtime],
    ) -> Vec<Self> {
        let loader = |device| Self {
            catalog,
            device,
            runtimes,
        };
        devices.iter().map(loader).collect()
    }

    /// How code for `target` suits the device.
    pub fn fit(&self, target: &TargetId) -> Fit {
        fit_as_reported(self.catalog, target, self.device)
    }

    /// Whether code for `target` suits the device in this mode or another.
    pub fn is_near(&self, target: &TargetId) -> bool {
        self.fit(target) > Fit::No(Mismatch::Processor)
    }

    /// The outcome under the runtime that does best with `offers`.
    pub fn load(&self, offers: &[Offer<'_>]) -> Outcome {
        let runtimes = self.runtimes.iter();
        let best = runtimes.map(|runtime| self.load_by(Some(runtime), offers));
        best.max().unwrap_or_else(|| self.load_by(None, offers))
    }

    /// The positions of the offers that some runtime picks, or would pick if it read the format.
    pub fn picks(&self, offers: &[Offer<'_>]) -> Vec<usize> {
        let mut picks = Vec::new();
        for runtime in self.runtimes.iter().map(Some).chain([None]) {
            let ranks: Vec<_> = self.ranks(runtime, offers).collect();
            if let Some(best) = ranks.iter().max().filter(|best| best.runs()) {
                picks.extend((0..ranks.len()).filter(|&at| ranks[at] == *best));
            }
        }
        picks
    }

    /// The first of the best entries is taken, and a bad payload is not followed by a second try.
    fn load_by(&self, runtime: Option<&Runtime>, offers: &[Offer<'_>]) -> Outcome {
        let ranked = self.ranks(runtime, offers).zip(offers);
        match ranked.min_by_key(|(rank, _)| std::cmp::Reverse(*rank)) {
            Some((rank, offer)) if rank.runs() => rank.min(self.start(runtime, offer)),
            Some((rank, _)) => rank,
            // A bundle with only its host entry is still handed to the HIP runtime.
            None if self.device.vendor() == Vendor::Nvidia => Outcome::FOREIGN,
            None => Outcome::ABSENT,
        }
    }

    /// How each offer does in the lookup, which sees the table and not the code.
    fn ranks(
        &self,
        runtime: Option<&Runtime>,
        offers: &[Offer<'_>],
    ) -> impl Iterator<Item = Outcome> {
        offers.iter().map(move |offer| {
            let fit = self.fit(&offer.entry.target);
            if let Fit::No(mismatch) = fit {
                return Outcome::No(Obstacle::Target(mismatch));
            }
            if offer.entry.payload == Payload::Empty {
                return Outcome::No(Obstacle::Empty);
            }
            let runtime = runtime.filter(|_| self.device.vendor() != Vendor::Nvidia);
            let hindrance = runtime.and_then(|runtime| self.hindrance(runtime, offer));
            hindrance.unwrap_or(Outcome::Runs(fit))
        })
    }

    /// What keeps `runtime` from finding an entry whose target fits.
    fn hindrance(&self, runtime: &Runtime, offer: &Offer<'_>) -> Option<Outcome> {
        let Offer { bundle, entry } = *offer;
        let spelling = Spelling::of(&entry.id);
        let spirv = entry.target.vendor() == Vendor::Spirv;
        let finds_spirv = || match runtime.spirv {
            Spirv::Never => false,
            Spirv::Alone => {
                bundle.format == Format::Plain
                    && spelling.environment == Some("")
                    && !bundle.entries.iter().any(|entry| self.is_generic(entry))
            }
            Spirv::Anywhere => bundle.format != Format::Kpack,
        };
        let obstacle = match bundle.format {
            _ if spirv && !finds_spirv() => Obstacle::Spirv,
            _ if !runtime.generic && self.is_generic(entry) => Obstacle::Generic,
            Format::Kpack if !runtime.kpack => Obstacle::Kpack,
            Format::Compressed { version, .. } if runtime.perhaps_compressed.contains(&version) => {
                return Some(Outcome::Unknown(Doubt::Compressed(version)));
            }
            Format::Compressed { version, .. } if !runtime.compressed.contains(&version) => {
                Obstacle::Compressed(version)
            }
            Format::Compressed { .. } if spelling.kind == "hcc" => Obstacle::Spelling,
            Format::Plain => self.plain_obstacle(runtime, entry, &spelling)?,
            _ => return None,
        };
        Some(Outcome::No(obstacle))
    }

    fn plain_obstacle(
        &self,
        runtime: &Runtime,
        entry: &Entry,
        spelling: &Spelling<'_>,
    ) -> Option<Obstacle> {
        let by_id = runtime.lookup == Lookup::Comgr || spelling.kind == "hipv4";
        let understood = match spelling.environment {
            Some("") => true,
            // The runtime asks for SPIR-V in both spellings.
            Some("unknown") => entry.target.vendor() == Vendor::Spirv,
            _ => false,
        };
        if !matches!(spelling.kind, "hip" | "hipv4" | "hcc") || (by_id && !understood) {
            return Some(Obstacle::Spelling);
        }
        if runtime.lookup == Lookup::Comgr && entry.record_end > Runtime::TABLE_WINDOW {
            return Some(Obstacle::LateRecord);
        }
        match &entry.payload {
            Payload::CodeObject(code) if !by_id && !self.fit(&code.target).runs() => {
                Some(Obstacle::HeaderModes)
            }
            _ => None,
        }
    }

    /// The best that the picked code allows.
    fn start(&self, runtime: Option<&Runtime>, offer: &Offer<'_>) -> Outcome {
        let too_new = |version| {
            let last = runtime.and_then(|runtime| runtime.last_code_object);
            last.is_some_and(|last| version > last)
        };
        match &offer.entry.payload {
            _ if offer.is_unlinked() => Outcome::Unlinked,
            Payload::CodeObject(code) if too_new(code.version) => {
                Outcome::No(Obstacle::CodeObjectVersion(code.version))
            }
            Payload::CodeObject(code)
                if code.generic_version == 0 && self.is_generic(offer.entry) =>
            {
                Outcome::No(Obstacle::GenericVersion)
            }
            Payload::CodeObject(_) | Payload::Spirv | Payload::Cubin | Payload::Ptx => {
                Outcome::Runs(Fit::Exact)
            }
            _ => Outcome::Unknown(Doubt::Payload),
        }
    }

    fn is_generic(&self, entry: &Entry) -> bool {
        let processor = self.catalog.processor(&entry.target.processor);
        processor.is_some_and(|processor| processor.is_generic())
    }
}

/// The parts of `kind-arch-vendor-os[-environment]-target` on which runtimes differ.
struct Spelling<'a> {
    kind: &'a str,
    /// For a triple of three fields this is the start of the target, which no runtime expects.
    environment: Option<&'a str>,
}

impl<'a> Spelling<'a> {
    fn of(id: &'a str) -> Self {
        let mut fields = id.split('-');
        Self {
            kind: fields.next().unwrap_or_default(),
            environment: fields.nth(3),
        }
    }
}
