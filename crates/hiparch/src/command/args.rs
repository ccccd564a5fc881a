//! `hiparch args`.

use anyhow::{Result, bail, ensure};
use hiparch_host::toolchain::Intent;
use hiparch_targets::dialect::{Consumer, Extra, Spec, Spelling};

use super::Answer;
use crate::args::SelectionArgs;
use crate::context::Context;
use crate::output::{self, args::Format};

pub type Report = Spelling;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  hiparch args rocfft@6.2 gfx120X-all
  hiparch args kokkos MI300A
  hiparch args pytorch native --format lines")]
pub struct Args {
    /// A project, tool or packaging system from `hiparch list dialects`, or a Spack spec
    #[arg(value_name = "CONSUMER[@VERSION]")]
    consumer: String,
    /// Build these targets with SRAM ECC on
    #[arg(long, value_name = "NAME", num_args = 1..)]
    sram_ecc: Vec<String>,
    /// Also clear the CMake cache entries that an earlier configure left behind
    #[arg(long)]
    reconfigure: bool,
    /// How to write the result
    #[arg(long, alias = "shell", default_value = "posix", ignore_case = true)]
    format: Format,
    /// Print the words and the environment as JSON, unquoted
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    selection: SelectionArgs,
}

pub fn run(mut args: Args, context: &Context) -> Result<Answer> {
    ensure!(
        !(args.reconfigure && args.format == Format::Presets),
        "a preset cannot clear cache entries; leave out --reconfigure and run `cmake --preset hiparch --fresh`"
    );
    let spec = take_spec(&args.consumer, &mut args.selection.names)?;
    let consumer = Consumer::of_spec(&context.catalog, &spec)?;
    args.selection.names.extend(spec.names);
    let selection = context.select(&args.selection)?;

    let mut sram_ecc = [args.sram_ecc, spec.sram_ecc].concat();
    sram_ecc.retain(|name| !name.trim().eq_ignore_ascii_case("none"));
    let extra = Extra {
        sram_ecc: context.targets(&sram_ecc, |_| false)?,
        reconfigure: args.reconfigure,
    };
    let mut report: Report = consumer.spell(&selection, &extra)?;
    if consumer.joins(&selection) {
        report.notes.extend(check_list(&consumer, context)?);
    }
    report.notes.iter().for_each(output::note);
    if args.json {
        output::json(&report)?;
    } else {
        output::args::print(&report, args.format)?;
    }
    Ok(Answer::Yes)
}

/// Refuses a list that the compiler here would cut. The note is for a build with another compiler.
fn check_list(consumer: &Consumer, context: &Context) -> Result<Option<String>> {
    let fault = "builds only the first target of --offload-arch=A,B";
    if let Some(compiler) = Intent::list_cutter(&context.env) {
        bail!(
            "{consumer} may put its list into one flag, and {} {fault}; use hipcc or another clang",
            compiler.display()
        );
    }
    let llvm = context.catalog.first_clang(|it| it.cuts_lists);
    Ok(llvm.map(|llvm| format!("clang {llvm} {fault}, so use hipcc or another clang")))
}

/// A Spack spec typed without quotes arrives as several words, mixed with the NAMEs.
fn take_spec(first: &str, names: &mut Vec<String>) -> Result<Spec> {
    let rest = names.extract_if(.., |word| Spec::continues(word));
    Ok(rest
        .fold(first.to_owned(), |spec, word| spec + " " + &word)
        .parse()?)
}
