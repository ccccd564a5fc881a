//! `hiparch diff`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use hiparch_binaries::diff;
use hiparch_targets::Catalog;

use super::{Answer, verify};
use crate::context::{Context, read_catalog};
use crate::output;

pub type Report = diff::Report;

/// Stands for the catalog that hiparch comes with.
const BUILTIN: &str = "builtin";

#[derive(clap::Args)]
pub struct Args {
    /// A file, folder or package; or a catalog: a .cmake or .toml file, or `builtin`
    old: PathBuf,
    /// The same for the later release
    new: PathBuf,
    /// Also write the comparison and a chart as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Answer> {
    let Args { old, new, .. } = &args;
    let report: Report = match (catalog(old)?, catalog(new)?) {
        (Some(old), Some(new)) => diff::catalogs(&old, &new),
        (None, None) => {
            ensure!(
                old != new || old != Path::new("-"),
                "standard input can be read only once"
            );
            let [old, new] =
                [old, new].map(|path| verify::scan(std::slice::from_ref(path), context));
            diff::artifacts(&context.catalog, &old, &new)
        }
        _ => bail!("one is a catalog and the other is not; compare two catalogs or two artifacts"),
    };
    if args.json {
        output::json(&report)?;
    } else {
        output::print(output::diff::text(&report))?;
    }
    output::diff::remarks(&report);
    if let Some(path) = &args.html {
        output::diff::page(&report, old, new).write(path, &context.catalog)?;
    }
    Ok(if !report.problems.is_empty() {
        Answer::Trouble
    } else if report.lost.is_empty() {
        Answer::Yes
    } else {
        Answer::No
    })
}

/// The catalog that `path` names, if it names one.
fn catalog(path: &Path) -> Result<Option<Catalog>> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    Ok(if path == Path::new(BUILTIN) && !path.exists() {
        Some(Catalog::builtin())
    } else if (extension == "cmake" || extension == "toml") && !path.is_dir() {
        Some(Catalog::new(read_catalog(path)?)?)
    } else {
        None
    })
}
