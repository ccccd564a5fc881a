//! One file that is no archive: find each magic number, validate it, jump over the payload.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use super::payloads::Payloads;
use super::place::Place;
use super::search::{self, Magic, Search};
use super::{Depth, bundles, parallel};
use crate::extent::Extent;
use crate::format::bundle::Table;
use crate::format::host::{self, Outline, Wrapper};
use crate::format::{self, Flaw, Parse, ahead, bitcode, compressed, kpack, spirv};
use crate::input::Input;
use crate::inventory::{Bundle, File, Host, KpackReference, Opaque};

/// Linkers start bundles on a multiple of this in the file, where stray bytes rarely fall.
const BUNDLE_ALIGNMENT: u64 = 512;

const PAGE: u64 = 4096;

/// Compressed bundles are decoded side by side as far as their windows fit in this much memory.
const WINDOW_MEMORY: u64 = 256 << 20;

pub(super) fn read(place: &Place, input: &mut Input) -> File {
    let head = input.peek(host::HEAD);
    let outline = Outline::of(head);
    let mut file = File {
        host: outline.host,
        image_size: outline.image_size,
        ..File::default()
    };
    let outcome = if kpack::is_archive(head) {
        super::kpack::read(place, input).map(|bundles| file.bundles = bundles)
    } else if let Some(target) = spirv::target(head) {
        bundles::spirv(place, input, target).map(|bundle| file.bundles.push(bundle))
    } else if head.starts_with(bitcode::MAGIC) {
        file.opaque = search::has_traces(input).then_some(Opaque::Bitcode);
        Ok(())
    } else if matches!(file.host, Host::ElfObject | Host::Coff) {
        read_object(place, input, &outline, &mut file)
    } else {
        Pass::new(place).run(input, &mut file);
        Ok(())
    };
    if let Err(flaw) = outcome {
        place.problem(0, flaw);
    }
    input.advance(u64::MAX);
    file.size = input.position();
    if file.size < outline.least_size {
        let least = outline.least_size;
        place.problem(
            file.size,
            format!("the file is cut short: its headers describe {least} bytes"),
        );
    }
    file
}

/// An object may keep a bundle in sections, which only the table at its end can tell.
fn read_object(place: &Place, input: &mut Input, outline: &Outline, file: &mut File) -> Parse<()> {
    let object = input.random_access()?;
    let mut pass = Pass::new(place);
    let sections = match host::bundle_sections(object.clone()) {
        Err(_) if object.len() < outline.least_size => Ok(Vec::new()),
        sections => sections,
    };
    let outcome = sections.and_then(|sections| {
        pass.taken = (sections.iter())
            .map(|section| section.offset..section.offset.saturating_add(section.size))
            .collect();
        pass.taken.sort_by_key(|range| range.start);
        pass.slots
            .extend(bundles::sections(place, &object, sections)?.map(Some));
        Ok(())
    });
    let mut object = Input::from(object);
    pass.run(&mut object, file);
    place.close(object);
    outcome
}

/// A bundle whose decoding is put off, so that several can run at once.
struct Deferred {
    index: usize,
    offset: u64,
    magic: Magic,
    window: u64,
}

/// The search of one file, and what it has found so far.
struct Pass<'a> {
    place: &'a Place<'a>,
    /// Sorted ranges that were read as sections already.
    taken: Vec<Range<u64>>,
    /// `None` for a bundle that is deferred or could not be read.
    slots: Vec<Option<Bundle>>,
    deferred: Vec<Deferred>,
    /// What the HIP runtime would be handed: the bundles' addresses, or indexes into kpack.
    pointers: BTreeSet<u64>,
    indexes: BTreeSet<u64>,
    reference: Option<KpackReference>,
}

impl<'a> Pass<'a> {
    fn new(place: &'a Place) -> Self {
        Self {
            place,
            taken: Vec::new(),
            slots: Vec::new(),
            deferred: Vec::new(),
            pointers: BTreeSet::new(),
            indexes: BTreeSet::new(),
            reference: None,
        }
    }

    fn run(mut self, input: &mut Input, file: &mut File) {
        let mut search = Search::default();
        while let Some(magic) = search.next(input).filter(|_| !self.place.is_abandoned()) {
            let offset = input.position();
            self.examine(input, magic, file.host);
            if input.position() > offset {
                search.quiet_since = input.position();
            } else {
                input.advance(1);
            }
        }
        if let Some(extent) = input.extent() {
            self.read_deferred(extent);
        }
        file.kpack = (self.reference).map(|reference| KpackReference {
            indexes: self.indexes.iter().copied().collect(),
            ..reference
        });
        let lacks_reference = file.kpack.is_none() && !self.indexes.is_empty();
        if self.pointers.len() > self.slots.len() || lacks_reference {
            file.opaque = Some(Opaque::MissingBundles);
        }
        file.bundles = self.slots.into_iter().flatten().collect();
        if file.kpack.is_some() && self.pointers.is_empty() {
            // kpack clears whole pages only. A bundle in the last, partial one stays but is dead.
            file.bundles
                .retain(|bundle| !bundle.offset.is_multiple_of(PAGE) || bundle.stored_size >= PAGE);
        }
    }

    fn examine(&mut self, input: &mut Input, magic: Magic, host: Host) {
        let offset = input.position();
        let before = self.taken.partition_point(|range| range.start <= offset);
        if let Some(range) = self.taken[..before]
            .last()
            .filter(|range| range.contains(&offset))
        {
            input.advance_to(range.end);
            return;
        }
        let is_linked = matches!(host, Host::Elf | Host::Pe);
        match magic {
            Magic::Wrapper | Magic::KpackWrapper if is_linked && offset.is_multiple_of(8) => {
                match Wrapper::parse(input.peek(format::HEAD)) {
                    Some(wrapper) if magic == Magic::Wrapper => {
                        self.pointers.insert(wrapper.pointer)
                    }
                    Some(wrapper) => self.indexes.insert(wrapper.index),
                    None => false,
                };
            }
            Magic::KpackReference if is_linked && self.reference.is_none() => {
                self.reference = kpack::reference(input.peek(kpack::REFERENCE_SIZE));
            }
            Magic::Wrapper | Magic::KpackWrapper | Magic::KpackReference => {}
            _ => self.read_bundle(input, magic),
        }
    }

    fn read_bundle(&mut self, input: &mut Input, magic: Magic) {
        let (index, offset) = (self.slots.len(), input.position());
        if self.place.scanner.depth > Depth::Tables
            && input.extent().is_some()
            && let Some((size, window)) = measure(input, magic)
            && !input.ends_before(offset.saturating_add(size))
        {
            input.advance(size);
            self.deferred.push(Deferred {
                index,
                offset,
                magic,
                window,
            });
            self.slots.push(None);
            return;
        }
        match read_ahead(self.place, input, magic, index) {
            Err(Flaw::Stray) => {}
            Err(Flaw::Doubtful(_)) if !offset.is_multiple_of(BUNDLE_ALIGNMENT) => {}
            outcome => self.slots.push(reported(self.place, offset, outcome)),
        }
    }

    fn read_deferred(&mut self, file: &Extent) {
        let mut jobs = std::mem::take(&mut self.deferred);
        // The largest window comes first, so that the others can reuse it.
        jobs.sort_by_key(|job| Reverse(job.window));
        let largest = jobs.first().map_or(0, |job| job.window).max(1);
        let place = self.place;
        let read = parallel::map(jobs, (WINDOW_MEMORY / largest) as usize, |job| {
            let mut input = Input::from(file.clone());
            input.advance(job.offset);
            let outcome = read_ahead(place, &mut input, job.magic, job.index);
            let bundle = reported(place, job.offset, outcome);
            place.close(input);
            (job.index, bundle)
        });
        for (index, bundle) in read {
            self.slots[index] = bundle;
        }
    }
}

fn reported(place: &Place, offset: u64, outcome: Parse<Bundle>) -> Option<Bundle> {
    outcome.inspect_err(|flaw| place.problem(offset, flaw)).ok()
}

/// The stored size of the bundle ahead and the memory that decoding it takes, where the
/// header tells and the decoding is worth a thread.
fn measure(input: &mut Input, magic: Magic) -> Option<(u64, u64)> {
    match magic {
        Magic::Bundle => Some((ahead(input, Table::parse).ok()?.size(), 0)),
        Magic::Compressed => {
            let header = ahead(input, compressed::Header::parse).ok()?;
            Some((header.total_size?, header.plain_size))
        }
        _ => None,
    }
}

/// Reads and passes the bundle ahead, which is number `index` of its file.
fn read_ahead(place: &Place, input: &mut Input, magic: Magic, index: usize) -> Parse<Bundle> {
    let offset = input.position();
    let payloads = &mut Payloads::new(place, index);
    let mut bundle = match magic {
        Magic::Bundle => bundles::plain(input, payloads),
        Magic::Compressed => super::compressed::read(place, input, payloads),
        Magic::OffloadBinary => bundles::offload_binary(input, payloads),
        Magic::Fatbin => bundles::fatbin(input, payloads),
        Magic::CodeObject => bundles::bare(place, input, payloads),
        Magic::Wrapper | Magic::KpackWrapper | Magic::KpackReference => Err(Flaw::Stray),
    }?;
    bundle.stored_size = input.position() - offset;
    place.budget.spend_on_items(1 + bundle.entries.len());
    Ok(bundle)
}
