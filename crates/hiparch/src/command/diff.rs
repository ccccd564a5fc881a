//! `hiparch diff`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use hiparch_binaries::{ReadOptions, diff};
use hiparch_host::read_catalogs;
use hiparch_scripts::therock;
use hiparch_targets::Catalog;

use super::Answer;
use crate::args::IgnoreArgs;
use crate::context::Context;
use crate::output::{self, terminal::Screen};

pub type Report = diff::Report;

/// Stands for the catalog that hiparch comes with.
const BUILTIN: &str = "builtin";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  hiparch diff app-1.0.whl app-1.1.whl
  hiparch diff old.tar new.tar --for MI300X gfx110X-all --ignore libdenoise
  hiparch diff builtin therock_amdgpu_targets.cmake")]
pub struct Args {
    /// A file, directory, package or saved image; or a catalog: a .cmake or .toml file, or `builtin`
    old: PathBuf,
    /// The later release, of the same kind
    new: PathBuf,
    /// Compare only these GPUs: families, targets, products or `native` [default: all]
    #[arg(long = "for", value_name = "NAME", num_args = 1..)]
    names: Vec<String>,
    #[command(flatten)]
    ignore: IgnoreArgs,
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
        (Some(old), Some(new)) => {
            let is_listed = |name: &str| [&old, &new].iter().any(|it| it.target(name).is_ok());
            diff::catalogs(&old, &new, &context.targets(&args.names, is_listed)?)
        }
        (None, None) => {
            ensure!(
                old != new || old != Path::new("-"),
                "standard input can be read only once"
            );
            // The names of kernels take time, and are seldom needed. A pipe cannot be read again.
            let is_stream = |it: &Path| it == Path::new("-") || !it.is_file() && !it.is_dir();
            let has_stream = is_stream(old) || is_stream(new);
            match artifacts(&args, context, has_stream)? {
                report if report.needs_kernels() && !has_stream => artifacts(&args, context, true)?,
                report => report,
            }
        }
        _ => bail!(
            "cannot compare a catalog with binaries; give two catalogs or two sets of binaries"
        ),
    };
    let screen = Screen::of(&context.env);
    output::report(args.json, &report, |it| output::diff::text(it, screen))?;
    output::diff::remarks(&report, screen);
    if let Some(path) = &args.html {
        output::diff::page(&report, old, new).write(path, &context.catalog)?;
    }
    Ok(Answer::of(report.lost.is_empty(), &report.problems))
}

fn artifacts(args: &Args, context: &Context, kernels: bool) -> Result<Report> {
    let ignore = args.ignore.patterns(&context.config);
    let options = ReadOptions {
        ignore: Some(&ignore),
        kernels,
        ..ReadOptions::default()
    };
    let read = |path| context.installation(std::slice::from_ref(path), options);
    let [old, new] = &[&args.old, &args.new].map(read);
    let has_code = |name: &str| {
        let mut held = [old, new].into_iter().flat_map(|it| it.bytes().into_keys());
        held.any(|target| target.processor == name)
    };
    let gpus = context.targets(&args.names, has_code)?;
    Ok(diff::artifacts(&context.catalog, old, new, &gpus))
}

/// The catalog that `path` names, if it names one.
fn catalog(path: &Path) -> Result<Option<Catalog>> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    Ok(if path == Path::new(BUILTIN) && !path.exists() {
        Some(Catalog::builtin())
    } else if (extension == "cmake" || extension == "toml") && !path.is_dir() {
        Some(Catalog::new(read_catalogs([path], therock::read)?)?)
    } else {
        None
    })
}
