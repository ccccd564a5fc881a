//! What a release gained and lost.

use std::path::Path;

use hiparch_binaries::Problem;
use hiparch_binaries::diff::{Bytes, Change, Family, Gpu, Library, Limit, Report, Support};
use hiparch_targets::{TargetId, join};

use super::html::{Cell, Grid, Mark, Page, Row, Series};
use super::terminal::Screen;
use super::units::{count, size};
use super::{printable, problems, table, warning};

/// Longer lists are cut; `--json` has them whole.
const NAMES_SHOWN: usize = 4;

pub fn text(report: &Report, screen: Screen) -> String {
    let changes = changes(report);
    let mut blocks = vec![
        screen.paragraphs([summary(report)]),
        screen.paragraphs(changes),
    ];
    if !report.targets.is_empty() {
        blocks.push(table(
            &["target", "old", "new", "change"],
            byte_rows(&report.targets),
        ));
    }
    if !report.families.is_empty() {
        let row = |family: &Family| vec![family.name.clone(), members(family)];
        blocks.push(table(
            &["family", "members"],
            report.families.iter().map(row),
        ));
    }
    super::blocks(blocks)
}

/// What became of libraries, of GPUs, and of the range of releases.
fn changes(report: &Report) -> Vec<String> {
    let doubt = match report.problems[..] {
        [] => "",
        _ => ", unless it only could not be read",
    };
    // Libraries that were merged into the same files share a line.
    let mut sorted = Vec::from_iter(&report.libraries);
    sorted.sort_by_key(|it| &it.into);
    let groups = sorted.chunk_by(|a, b| !a.into.is_empty() && a.into == b.into);
    let mut lines = Vec::from_iter(groups.map(|it| libraries(it) + doubt));
    lines.extend(report.lost.iter().map(|gpu| change("lost", gpu)));
    lines.extend(report.ceilings.iter().map(limit));
    lines.extend(report.floors.iter().map(limit));
    lines.extend(report.gained.iter().map(|gpu| change("gained", gpu)));
    lines
}

fn libraries(alike: &[&Library]) -> String {
    let into = Vec::from_iter(alike[0].into.iter().map(ToString::to_string));
    let what = match alike[0].change {
        Change::Moved => &format!("the code is now in {}", some_of(&into)),
        Change::Removed => "it is gone",
        Change::Superseded => "it is gone, and other builds of it are there",
        Change::External => "it is gone but still needed, so the machine has to have it",
        Change::CpuOnly => "it has no device code any more",
        Change::LostData => "these data files are gone, and their library is still there",
    };
    let paths = Vec::from_iter(alike.iter().map(|it| it.path.to_string()));
    format!("{}: {what}", some_of(&paths))
}

fn limit(limit: &Limit) -> String {
    let Limit {
        old, new, causes, ..
    } = limit;
    let gpus = some_of(&Vec::from_iter(limit.gpus.iter().map(ToString::to_string)));
    let needs = match old < new {
        true => format!("{new} on {gpus}, where {old} was enough"),
        false => format!("{new} or earlier on {gpus}, where {old} ran it"),
    };
    let more = (causes.len().checked_sub(1)).filter(|more| *more > 0);
    let more = more.map(|more| format!(" (and {})", count(more, "more file")));
    let cause = join(causes.first(), "");
    format!("it needs ROCm {needs}: {cause}{}", more.unwrap_or_default())
}

pub fn remarks(report: &Report, screen: Screen) {
    super::verify::ignored(&report.ignored, screen);
    report.notes.iter().for_each(|it| warning(printable(it)));
    problems(&report.problems);
}

fn byte_rows(targets: &[Bytes]) -> Vec<Vec<String>> {
    let row = |name: String, old: Option<u64>, new: Option<u64>| {
        let shown = |bytes: Option<u64>| bytes.map_or("-".into(), size);
        let (before, after) = (old.unwrap_or(0), new.unwrap_or(0));
        let change = match after.cmp(&before) {
            std::cmp::Ordering::Less => format!("-{}", size(before - after)),
            std::cmp::Ordering::Equal => String::new(),
            std::cmp::Ordering::Greater => format!("+{}", size(after - before)),
        };
        vec![name, shown(old), shown(new), change]
    };
    let total = |side: fn(&Bytes) -> Option<u64>| Some(targets.iter().filter_map(side).sum());
    let total = row("total".into(), total(|it| it.old), total(|it| it.new));
    let rows = targets
        .iter()
        .map(|it| row(it.target.to_string(), it.old, it.new));
    rows.chain([total]).collect()
}

fn members(family: &Family) -> String {
    let signed =
        |sign, targets: &[TargetId]| Vec::from_iter(targets.iter().map(|it| format!("{sign}{it}")));
    [signed('+', &family.gained), signed('-', &family.lost)]
        .concat()
        .join(" ")
}

fn change(verb: &str, gpu: &Gpu) -> String {
    let mut line = format!("{verb} {}", gpu.target);
    if !gpu.products.is_empty() {
        line += &format!(" ({})", some_of(&gpu.products));
    }
    match (gpu.old, gpu.new, some_of(&gpu.causes)) {
        (Support::None, Support::Partial, causes) => format!("{line}, except in {causes}"),
        (Support::None, ..) | (_, Support::None, _) => line,
        _ if gpu.causes.is_empty() => format!("{line} in the files that lacked it"),
        (.., causes) => format!("{line} in {causes}"),
    }
}

fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMES_SHOWN) {
        Some((shown, rest)) if rest.len() > 1 => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

fn summary(report: &Report) -> String {
    if !report.problems.is_empty() {
        format!("not reliable: {}", Problem::summary(&report.problems))
    } else if !report.lost.is_empty() {
        format!(
            "support is lost for {}",
            join(report.lost.iter().map(|gpu| &gpu.target), ", ")
        )
    } else if report.gained.is_empty() && report.unchanged.is_empty() {
        "neither side supports any GPU that was compared".into()
    } else {
        "no GPU loses support".into()
    }
}

pub fn page(report: &Report, old: &Path, new: &Path) -> Page {
    let mut gpus: Vec<_> = report
        .lost
        .iter()
        .chain(&report.gained)
        .chain(&report.unchanged)
        .collect();
    gpus.sort_by_key(|gpu| &gpu.target);
    gpus.dedup_by_key(|gpu| &gpu.target);
    let cell = |support| match support {
        Support::Full => (Mark::Yes, "yes"),
        Support::Partial => (Mark::Partial, "in part"),
        Support::None => (Mark::No, "no"),
    };
    let row = |path: &Path, side: fn(&Gpu) -> Support| Row {
        label: path.display().to_string(),
        cells: (gpus
            .iter()
            .map(|gpu| (cell(side(gpu)), gpu.causes.join(", "))))
        .map(|((mark, text), detail)| Cell {
            mark,
            text: text.into(),
            detail,
        })
        .collect(),
        ..Row::default()
    };
    let series = |name: &str, side: fn(&Bytes) -> Option<u64>| Series {
        name: name.into(),
        bytes: report
            .targets
            .iter()
            .filter_map(|it| Some((it.target.clone(), side(it)?)))
            .collect(),
    };
    let notes = (changes(report).into_iter())
        .chain(
            report
                .families
                .iter()
                .map(|it| format!("{}: {}", it.name, members(it))),
        )
        .chain(report.notes.clone())
        .chain(report.problems.iter().map(ToString::to_string));
    Page {
        title: "What changed".into(),
        summary: vec![summary(report)],
        grid: Grid {
            columns: gpus.iter().map(|gpu| gpu.target.clone()).collect(),
            rows: vec![row(old, |gpu| gpu.old), row(new, |gpu| gpu.new)],
        },
        series: vec![series("old", |it| it.old), series("new", |it| it.new)],
        notes: notes.collect(),
    }
}
