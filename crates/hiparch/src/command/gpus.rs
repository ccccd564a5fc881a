//! `hiparch gpus`.

use std::path::PathBuf;

use hiparch_host::gpu::{Gpus, Source};
use hiparch_targets::Version;

use super::Answer;
use crate::context::Context;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "\
HIPARCH_GPUS=DIR or HIPARCH_GPUS=FILE acts as --topology or --from. That variable also sets what \
`native` means in every other command.

Examples:
  hiparch gpus
  hiparch gpus --rocm 6.1
  ssh node7 rocminfo | hiparch gpus --from -")]
pub struct Args {
    /// Read a copy of /sys/class/kfd/kfd/topology, or a directory that holds a copy of /sys
    #[arg(long, value_name = "DIR")]
    topology: Option<PathBuf>,
    /// Read the output of rocminfo, hipInfo, rocm-smi, amd-smi, lspci, clinfo, vulkaninfo, llama.cpp or amdgpu-arch; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "topology")]
    from: Option<PathBuf>,
    /// Show the GPUs as this ROCm release sees them [default: the newest release]
    #[arg(long, value_name = "VERSION", value_parser = Version::from_tag)]
    rocm: Option<Version>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub type Report = Gpus;

pub fn run(args: Args, context: &Context) -> anyhow::Result<Answer> {
    let source = (args.topology.map(Source::Topology))
        .or(args.from.map(Source::Pasted))
        .unwrap_or_else(|| Source::from_env(&context.env));
    let (env, catalog) = (&context.env, &context.catalog);
    let report: Report = source
        .read(env, catalog)?
        .under(env, catalog, args.rocm.as_ref());
    output::report(args.json, &report, output::gpus::text)?;
    output::gpus::explain(&report);
    Ok(report.is_sound().into())
}
