//! `hiparch verify`.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use hiparch_binaries::SearchPath;
use hiparch_binaries::verify::{self, Request};
use hiparch_explain::{Setup, Verification, affects_gpus, check, devices};
use hiparch_targets::{Catalog, NATIVE, Version, join};

use super::Answer;
use crate::args::{IgnoreArgs, SelectionArgs};
use crate::context::Context;
use crate::output::{self, terminal::Screen};

pub type Report = Verification;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  hiparch verify                    Check the active environment on this machine's GPUs
  hiparch verify dist/*.whl --for MI300X gfx110X-all
  hiparch verify .venv --for native
  hiparch verify image.tar --for \"RX 7800 XT\" --ignore '*/tests/*'
  hiparch verify build/app --for gfx942 --rocm 6.4 --deps")]
pub struct Args {
    /// Files, directories, packages or saved images, or `-` for standard input [default: the active
    /// virtual or conda environment, or else the ROCm installation]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The GPUs: families, targets, products, `all` or `native` [default: from hiparch.toml, or else
    /// `native`]
    #[arg(long = "for", value_name = "NAME", num_args = 1..)]
    names: Vec<String>,
    /// Also fail if there is code for any other GPU
    #[arg(long)]
    exact: bool,
    /// The ROCm release that must load the code [default: any release that can]
    #[arg(long, value_name = "VERSION", value_parser = Version::from_tag)]
    rocm: Option<Version>,
    /// Also find and check the ROCm libraries that the input needs. `--for native` implies this
    #[arg(long)]
    deps: bool,
    #[command(flatten)]
    ignore: IgnoreArgs,
    /// Also write the grid and a chart as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Answer> {
    let (catalog, screen) = (&context.catalog, Screen::of(&context.env));
    check_order(&args, catalog)?;
    let is_setup = args.paths.is_empty();
    let paths = match is_setup {
        true => setup(context)?,
        false => args.paths,
    };
    let selection = match args.names.is_empty() {
        true => context.select_if_given(&SelectionArgs::default())?,
        false => None,
    };
    // `native` in the file asks about this machine, as the flag does.
    let selection =
        selection.filter(|it| !(it.origins.keys().eq([NATIVE]) && it.dropped.is_empty()));
    let names = args.names.join(" ");
    let only_native =
        selection.is_none() && (args.names.is_empty() || names.eq_ignore_ascii_case(NATIVE));
    let is_native = only_native || verify::names_this_machine(&names);
    let deps = args.deps || is_native;
    let search =
        deps.then(|| SearchPath::new(catalog, |name| context.env.var(name).map(Into::into)));
    let ignore = args.ignore.patterns(&context.config);
    let installation = LazyCell::new(|| {
        let options = hiparch_binaries::ReadOptions {
            ignore: Some(&ignore),
            deps: search.as_ref(),
            ..Default::default()
        };
        let read = context.installation(&paths, options);
        if is_setup { read.into_whole() } else { read }
    });
    let gpus = match selection {
        Some(selection) => {
            ensure!(
                !selection.build.is_empty(),
                "hiparch.toml selects no GPU; name some with --for"
            );
            Request::of(&selection.build).gpus
        }
        // A container without the devices has no GPU to list, and still gets an answer.
        None if only_native => context.native(|found| {
            devices(found).map_err(|error| {
                anyhow!("{error}\n  fix: to verify for other GPUs, name them, as in --for MI300X")
            })
        })?,
        None => {
            let inventory = LazyCell::new(|| installation.inventory().clone());
            context.gpus(&args.names, &inventory, |found| Ok(devices(found)?))?
        }
    };
    let mut request = Request {
        gpus,
        rocm: args.rocm.or_else(|| context.config.verify.rocm.clone()),
        exact: args.exact,
    };
    request.call_by_products(catalog, &names);
    let machine = (is_native || affects_gpus(&context.env))
        .then(|| context.detected().ok())
        .flatten();
    let verification: Report = check(catalog, &context.env, &installation, &request, machine);
    let report = &verification.report;

    output::report(args.json, &verification, |it| {
        output::verify::text(it, args.exact, screen)
    })?;
    output::verify::remarks(report, screen);
    output::verify::findings(&verification);
    if let Some(path) = &args.html {
        output::verify::page(&verification, args.exact, &installation).write(path, catalog)?;
    }
    Ok(Answer::of(report.pass, &report.problems))
}

/// Paths and NAMEs are both lists, so one is easily typed in the place of the other.
fn check_order(args: &Args, catalog: &Catalog) -> Result<()> {
    let names_gpus = |text: &str| catalog.names(text).is_ok_and(|it| !it.is_empty());
    let missing = args.paths.iter().filter(|path| !path.exists());
    let missing = join(missing.map(|path| path.display()), " ");
    if names_gpus(&missing) {
        bail!("there is no file {missing:?}; to name a GPU, write --for {missing:?}");
    }
    let path = args.names.iter().find(|name| Path::new(name).exists());
    if let Some(path) = path.filter(|_| args.paths.is_empty() && !names_gpus(&args.names.join(" ")))
    {
        bail!("{path:?} is a path and not a GPU; give the paths before --for");
    }
    Ok(())
}

fn setup(context: &Context) -> Result<Vec<PathBuf>> {
    let setup = Setup::find(&context.env, &context.catalog).context(
        "no virtual or conda environment is active, and no ROCm was found; give the PATH to verify",
    )?;
    output::note(format_args!("verifying {}", setup.description));
    Ok(setup.paths)
}
