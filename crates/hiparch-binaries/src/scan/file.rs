//! One file that is no archive: its device code, and what the tree needs of it.

use super::excerpts::Excerpts;
use super::marker::Marker;
use super::names::Start;
use super::place::Place;
use super::registrations::Registrations;
use super::{Depth, bundles, pass, search};
use crate::format::dynamic::{Loaded, Source};
use crate::format::host::{self, Outline};
use crate::format::{ReadError, ReadResult, aks2, bitcode, kpack, spirv};
use crate::input::{Input, Observed};
use crate::inventory::{File, Host, Opaque};
use crate::tree::{Linkage, Node, image};
use crate::{ProblemKind, layout, limits};

/// Reads and records the file that is all of `input`.
pub(super) fn read(place: &Place, input: &mut Input) -> ReadResult<()> {
    let mut outline = Outline::of(input.peek(host::HEAD));
    let Some(table) = outline.far_segments.clone().filter(|_| needs_tables(place)) else {
        return read_outlined(place, input, &outline);
    };
    let file = input.random_access()?;
    outline.add_segments(&file.read(table.start, table.end - table.start)?);
    let mut input = Input::from(file);
    let outcome = read_outlined(place, &mut input, &outline);
    place.close(input);
    outcome
}

/// Whether the scan looks at the tables of the dynamic loader.
fn needs_tables(place: &Place) -> bool {
    place.scanner.depth > Depth::Tables || place.scanner.interest.is_some()
}

fn read_outlined(place: &Place, input: &mut Input, outline: &Outline) -> ReadResult<()> {
    let start = Start::of(input.peek(host::HEAD));
    let is_database = input.peek(host::HEAD).starts_with(b"SQLite format 3\0");
    let content = content(place, input);
    let marker = place.scanner.interest.and_then(|it| it.marker(&place.path));
    let mut marker = marker.map(Marker::new);
    let extent = input.extent().cloned();
    let ranges = match extent.is_none() && needs_tables(place) {
        true => outline.loader_ranges(),
        false => Vec::new(),
    };
    let is_observed = !ranges.is_empty() || extent.is_none() && marker.is_some();
    let mut excerpts = Excerpts::new(ranges);
    let (mut file, registrations) = if is_observed {
        let (len, mut offset) = (input.len(), 0);
        let observe = |chunk: &[u8]| {
            excerpts.feed(offset, chunk);
            marker.iter_mut().for_each(|it| it.feed(chunk));
            offset += chunk.len() as u64;
        };
        let mut observed = Input::stream(Observed::new(&mut *input, observe), len);
        let found = device_code(place, &mut observed, outline);
        place.close(observed);
        found
    } else {
        device_code(place, input, outline)
    };

    let source: &dyn Source = match &extent {
        Some(extent) if needs_tables(place) => extent,
        _ => &excerpts,
    };
    let loaded = Loaded { outline, source };
    registrations.check(place, &loaded, &mut file);
    let searched = match (&mut marker, &extent) {
        (Some(marker), Some(extent)) => marker.search_around(extent, &file.bundles),
        _ => Ok(()),
    };
    place.list(Node {
        size: file.size,
        content,
        is_database,
        marked: marker.is_some_and(|it| it.is_found()),
        linkage: linkage(place, &loaded).map(Box::new),
        ..Node::default()
    });
    place.record(file, Some(start).filter(|_| !input.has_failed()));
    Ok(searched?)
}

/// The whole file, if the tree needs it. Nothing is passed.
fn content(place: &Place, input: &mut Input) -> Option<Vec<u8>> {
    let is_wanted = place.scanner.interest?.content(&place.path)
        || image::is_manifest(&place.path, input.peek(host::HEAD));
    if !is_wanted || input.len() > Some(limits::CONTENT as u64) {
        return None;
    }
    let bytes = input.peek(limits::CONTENT + 1);
    (bytes.len() <= limits::CONTENT).then(|| bytes.into())
}

fn linkage(place: &Place, loaded: &Loaded) -> Option<Linkage> {
    let is_linked = matches!(loaded.outline.host, Host::Elf | Host::Pe);
    let interest = (place.scanner.interest).filter(|_| is_linked)?;
    let report = |error: &ReadError| match error.kind() {
        // A file of debug information keeps the segments of a library, but not their content.
        ProblemKind::Damaged => log::debug!("{}: its linkage is not known: {error}", place.path),
        _ => place.problem(0, error.clone()),
    };
    let mut linkage = loaded.linkage(interest).inspect_err(report).ok()??;
    if place.scanner.kernels {
        linkage.exports = loaded.exports().inspect_err(report).unwrap_or_default();
    }
    Some(linkage)
}

/// Passes all of `input`.
fn device_code(place: &Place, input: &mut Input, outline: &Outline) -> (File, Registrations) {
    let head = input.peek(host::HEAD);
    let mut file = File {
        host: outline.host,
        image_size: outline.image_size,
        ..File::default()
    };
    let mut registrations = Registrations::default();
    let outcome = if kpack::is_archive(head) {
        super::kpack::read(place, input).map(|bundles| file.bundles = bundles)
    } else if let Some(header) = aks2::Header::parse(head) {
        super::aks2::read(place, input, &header).map(|bundle| file.bundles.extend(bundle))
    } else if let Some(target) = spirv::target(head) {
        bundles::spirv(place, input, target).map(|bundle| file.bundles.push(bundle))
    } else if head.starts_with(bitcode::MAGIC) {
        file.opaque = search::has_traces(input).then_some(Opaque::Bitcode);
        Ok(())
    } else if layout::is_packed_logic(&place.path.file_name(), head) {
        Ok(())
    } else if matches!(file.host, Host::ElfObject | Host::Coff) {
        pass::read_object(place, input, outline, &mut file)
    } else {
        registrations = pass::read(place, input, &mut file);
        Ok(())
    };
    if let Err(error) = outcome {
        place.problem(0, error);
    }
    input.advance(u64::MAX);
    file.size = input.position();
    if file.size < outline.least_size {
        let least = outline.least_size;
        let message = format!("the file is cut short: its headers describe {least} bytes");
        place.problem(file.size, ReadError::Damaged(message));
    }
    (file, registrations)
}
