//! `hiparch generate`: files that follow from the flags and the types.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, schema_for};

use super::{
    Answer, args, build, diff, doctor, extract, gpus, inspect, lint, list, matrix, migrate, prune,
    resolve, show, verify,
};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    product: Product,
}

#[derive(Subcommand)]
enum Product {
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// Where to write them
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Write the JSON schemas of hiparch.toml, the catalog and each --json output
    Schemas {
        /// Where to write them
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

pub fn run(args: Args, mut cli: clap::Command) -> Result<Answer> {
    cli.build();
    match args.product {
        Product::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut cli, "hiparch", &mut script);
            output::print(script)
        }
        Product::Man { folder } => fill(&folder, || clap_mangen::generate_to(cli, &folder)),
        Product::Schemas { folder } => fill(&folder, || {
            schemas().into_iter().try_for_each(|(name, schema)| {
                fs::write(
                    folder.join(name).with_extension("json"),
                    format!("{:#}\n", schema.as_value()),
                )
            })
        }),
    }?;
    Ok(Answer::Yes)
}

fn fill(folder: &Path, write: impl FnOnce() -> std::io::Result<()>) -> Result<()> {
    fs::create_dir_all(folder)
        .and_then(|()| write())
        .with_context(|| format!("cannot write to {}", folder.display()))
}

fn schemas() -> Vec<(&'static str, Schema)> {
    vec![
        ("config", schema_for!(hiparch_host::Config)),
        ("catalog", schema_for!(hiparch_targets::Layer)),
        report::<args::Report>("args"),
        report::<build::Report>("build"),
        report::<diff::Report>("diff"),
        report::<doctor::Report>("doctor"),
        report::<extract::Report>("extract"),
        report::<gpus::Report>("gpus"),
        report::<inspect::Report>("inspect"),
        report::<lint::Report>("lint"),
        report::<list::Report>("list"),
        report::<matrix::Report>("matrix"),
        report::<migrate::Report>("migrate"),
        report::<prune::Report>("prune"),
        report::<resolve::Report>("resolve"),
        report::<show::Report>("show"),
        report::<verify::Report>("verify"),
    ]
}

fn report<T: JsonSchema>(command: &'static str) -> (&'static str, Schema) {
    let mut schema = SchemaSettings::default()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<T>();
    schema.insert("title".into(), format!("hiparch {command} --json").into());
    (command, schema)
}
