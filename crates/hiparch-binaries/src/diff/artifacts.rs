//! Compares two installations by the GPUs that they run on, so that a move to generic code loses
//! nothing and a target that only some bundles dropped is a loss.

use std::collections::BTreeSet;

use hiparch_targets::fit::{fit_as_reported, modes};
use hiparch_targets::{Catalog, NvidiaArch, TargetId, Vendor};

use super::releases::Ranges;
use super::{Bytes, Change, Gpu, Report, Support, libraries, side, with_members};
use crate::verify::{self, Cell, Kind, Request, Verdict};
use crate::{DataFile, Installation, Problem, ProblemKind};

/// The support for one mode before and after, and the files that stopped running in it or,
/// where support is new, that do not run yet.
type Comparison = ([Support; 2], Vec<String>);

/// Compares two installations on `gpus`. With none, on every GPU that either has code for.
pub fn artifacts(
    catalog: &Catalog,
    old: &Installation,
    new: &Installation,
    gpus: &[TargetId],
) -> Report {
    let [old_bytes, new_bytes] = [old, new].map(Installation::bytes);
    let held: BTreeSet<_> = old_bytes.keys().chain(new_bytes.keys()).collect();
    let mut gpus = match gpus {
        [] => processors(catalog, &held, [old, new]),
        named => with_members(catalog, named),
    };
    gpus.retain(|it| !catalog.is_generic(it));
    gpus.sort();
    gpus.dedup();
    let devices: Vec<_> = gpus.iter().flat_map(|it| modes(catalog, it)).collect();
    let [before, after] = [old, new].map(|it| verify::verify(catalog, it, &Request::of(&devices)));
    let sides = [(old, &before), (new, &after)];
    let [was, is] = sides.map(|(it, report)| side::libraries(catalog, it, report, &devices));
    let fates = libraries::follow(catalog, [&was, &is], &after.unchecked, devices.len());
    let reports = [&before, &after];
    let ranges = Ranges {
        catalog,
        reports,
        new,
    };
    // Two releases of the runtime alone are compared by the GPUs that they know.
    let is_runtime = !(reports.iter().flat_map(|it| &it.files)).any(|row| row.kind.is_product());
    // A library that the machine must now have ties it to some releases, and that is no loss.
    let leaves_to_machine = (fates.libraries.iter()).any(|it| it.change == Change::External);
    let stopped = ranges.stopped();
    let compare = |at| {
        let levels = reports.map(|report| support(report, at, is_runtime));
        let mut causes = fates.losses[at].clone();
        if !leaves_to_machine {
            causes.extend(stopped[at].iter().cloned());
        }
        if let [Support::None | Support::Full, Support::Partial] = levels {
            causes.extend(short(&after, at));
        }
        let causes = Vec::from_iter(causes);
        (levels, causes)
    };
    let comparisons: Vec<(_, Comparison)> = devices.iter().zip((0..).map(compare)).collect();

    let mut report = Report {
        libraries: fates.libraries,
        floors: ranges.floors(),
        ceilings: ranges.ceilings(),
        ignored: before.ignored.clone(),
        problems: [before.problems.as_slice(), &after.problems].concat(),
        ..Report::default()
    };
    for (ignored, more) in report.ignored.iter_mut().zip(&after.ignored) {
        ignored.files.extend_from_slice(&more.files);
    }
    for (side, bytes) in [(old, &old_bytes), (new, &new_bytes)] {
        report.notes.extend(side.dangling_notes());
        let opaque = side.product_files();
        for (file, why) in opaque.filter_map(|it| Some((it, it.opaque?))) {
            let message = format!("cannot tell its device code: {why}");
            let problem = Problem::new(file.path.clone(), ProblemKind::Unsupported, message);
            // With nothing else known of one side, there is nothing to compare.
            match bytes.is_empty() {
                true => report.problems.push(problem),
                false => report.notes.push(problem.to_string()),
            }
        }
    }
    for of_processor in comparisons.chunk_by(|a, b| a.0.processor == b.0.processor) {
        for (target, (levels @ [old, new], causes)) in merge_modes(catalog, of_processor) {
            let list = if new < old || (old > Support::None && !causes.is_empty()) {
                &mut report.lost
            } else if new > old && !is_runtime {
                &mut report.gained
            } else if new == old && new > Support::None {
                &mut report.unchanged
            } else {
                continue;
            };
            list.push(Gpu::new(catalog, target, levels, causes));
        }
    }
    let bytes = |target: &TargetId| Bytes {
        target: target.clone(),
        old: old_bytes.get(target).copied(),
        new: new_bytes.get(target).copied(),
    };
    report.targets = held.into_iter().map(bytes).collect();
    report
}

/// The catalog's processors that either side may run on, then those that only the sides name.
fn processors(
    catalog: &Catalog,
    held: &BTreeSet<&TargetId>,
    sides: [&Installation; 2],
) -> Vec<TargetId> {
    let device_of = |target: &&TargetId| match target.vendor() {
        Vendor::Nvidia => Some(NvidiaArch::chip(target.nvidia()?.number).into()),
        // A data directory such as `gfx11xx` stands for processors, and is none.
        _ if catalog.processor(&target.processor).is_some() || target.processor.ends_with('x') => {
            None
        }
        Vendor::Spirv if target.processor.starts_with("amd") => None,
        _ => Some(target.without_features()),
    };
    let mut others: BTreeSet<_> = held.iter().filter_map(device_of).collect();
    // Only a chip later than all that are named shows what PTX is there for.
    let last_major = others
        .iter()
        .filter_map(|it| Some(it.nvidia()?.major()))
        .max();
    others.extend(last_major.map(|major| NvidiaArch::chip((major + 1) * 10).into()));

    // Each GPU costs a verdict for every file, so those that nothing is for are left out.
    let mut components = sides.iter().flat_map(|it| &it.components);
    let may_be_any =
        held.is_empty() || components.any(|it| it.kind == Kind::KpackHost || it.compiles);
    let is_served = |gpu: &TargetId| {
        let serves = |target: &&TargetId| {
            DataFile::names(target, &gpu.processor)
                || fit_as_reported(catalog, &target.without_features(), gpu).runs()
        };
        // Early silicon was never sold, and every release drops it in the end.
        let is_early = (catalog.processor(&gpu.processor)).is_some_and(|it| it.llvm_last.is_some());
        may_be_any && !is_early || held.iter().any(serves)
    };
    let known = catalog.processors().iter().filter(|it| !it.is_generic());
    let all = known.map(|it| TargetId::bare(&it.name)).chain(others);
    all.filter(is_served).collect()
}

/// Unlinked code counts, so that static libraries can be compared.
fn is_whole(cell: &Cell) -> bool {
    !matches!(cell.verdict, Verdict::No | Verdict::Unknown)
}

fn support(report: &verify::Report, gpu: usize, is_runtime: bool) -> Support {
    let is_compiled = |row: &verify::Row| row.kind.is_product() && row.kind != Kind::RunTime;
    let compiled_fails =
        (report.files.iter()).any(|it| is_compiled(it) && it.cells[gpu].verdict.fails());
    let counts = |row: &&verify::Row| match row.cells[gpu].verdict {
        Verdict::Neutral => is_runtime && row.kind == Kind::Runtime,
        // Beside compiled code, this is no support for the GPUs that the compiled code lacks.
        Verdict::RunTime => !compiled_fails,
        Verdict::No | Verdict::Unknown => row.cells[gpu].running > 0,
        verdict => verdict.is_code() || verdict == Verdict::Unlinked,
    };
    if report.files.iter().find(counts).is_none() {
        Support::None
    } else if report.files.iter().all(|row| is_whole(&row.cells[gpu])) {
        Support::Full
    } else {
        Support::Partial
    }
}

/// The files that do not run whole.
fn short(report: &verify::Report, gpu: usize) -> Vec<String> {
    let rows = report.files.iter().filter(|row| !is_whole(&row.cells[gpu]));
    rows.map(|row| row.path.to_string()).collect()
}

/// Names each set of one processor's modes that fare alike with as few features as possible.
fn merge_modes(
    catalog: &Catalog,
    modes: &[(&TargetId, Comparison)],
) -> Vec<(TargetId, Comparison)> {
    let mut merged = Vec::<(TargetId, Comparison)>::new();
    let covers = |id: &TargetId, mode: &TargetId| fit_as_reported(catalog, id, mode).runs();
    for (mode, comparison) in modes {
        let is_uniform = |id: &TargetId| {
            modes
                .iter()
                .all(|(it, other)| !covers(id, it) || other == comparison)
        };
        let names = [
            mode.without_features(),
            TargetId {
                sramecc: None,
                ..(*mode).clone()
            },
            TargetId {
                xnack: None,
                ..(*mode).clone()
            },
        ];
        if !merged
            .iter()
            .any(|(id, other)| covers(id, mode) && other == comparison)
        {
            let name = names
                .into_iter()
                .find(is_uniform)
                .unwrap_or_else(|| (*mode).clone());
            merged.push((name, comparison.clone()));
        }
    }
    merged
}
