//! A spelled selection, for a shell or for CMake's presets.

use anyhow::{Result, ensure};
use hiparch_targets::dialect::Spelling;
use hiparch_targets::join;
use indexmap::IndexMap;
use serde_json::json;

use super::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Quoted for sh, bash and zsh
    #[value(aliases = ["sh", "bash"])]
    Posix,
    /// Quoted for PowerShell
    #[value(alias = "pwsh")]
    Powershell,
    /// A CMakePresets.json with one configure preset, named hiparch
    Presets,
    /// One unquoted word or NAME=value on each line
    Lines,
}

pub fn print(spelling: &Spelling, format: Format) -> Result<()> {
    let Spelling { args, env, .. } = spelling;
    let assignments = env.iter().map(|(name, value)| format!("{name}={value}"));
    let lines: Vec<_> = match format {
        Format::Posix => assignments
            .map(|assignment| format!("export {}", quote::posix(&assignment)))
            .chain([join(args.iter().map(|word| quote::posix(word)), " ")])
            .collect(),
        Format::Powershell => env
            .iter()
            .map(|(name, value)| format!("$env:{name} = {}", quote::powershell(value)))
            .chain([join(args.iter().map(|word| quote::powershell(word)), " ")])
            .collect(),
        Format::Lines => {
            let lines: Vec<_> = assignments.chain(args.iter().cloned()).collect();
            let broken = lines.iter().find(|line| line.contains(['\n', '\r']));
            ensure!(
                broken.is_none(),
                "{:?} does not fit on one line; use --json",
                join(broken, "")
            );
            lines
        }
        Format::Presets => return presets(spelling),
    };
    let lines = lines.into_iter().filter(|line| !line.is_empty());
    super::print(lines.map(|line| line + "\n").collect::<String>())
}

fn presets(spelling: &Spelling) -> Result<()> {
    ensure!(
        spelling.args.len() == spelling.cache.len(),
        "a preset holds only cache entries and environment variables, and {} needs {}",
        spelling.consumer,
        spelling.args.join(" ")
    );
    let literal = |values: &IndexMap<String, String>| -> IndexMap<String, String> {
        let escape =
            |(name, value): (&String, &String)| (name.clone(), value.replace('$', "${dollar}"));
        values.iter().map(escape).collect()
    };
    super::json(&json!({
        "version": 3,
        "configurePresets": [{
            "name": "hiparch",
            "binaryDir": "${sourceDir}/build/${presetName}",
            "cacheVariables": literal(&spelling.cache),
            "environment": literal(&spelling.env),
        }],
    }))
}
