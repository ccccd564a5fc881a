//! `hiparch lint`.

use std::path::PathBuf;

use anyhow::Result;
use hiparch_scripts::fix;
use hiparch_scripts::lint::{self, Finding, Outcome, RULES, Remark, Request, Rule};
use schemars::JsonSchema;
use serde::Serialize;

use super::Answer;
use crate::context::Context;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Apply the safe edits, then report what remains
    #[arg(long)]
    fix: bool,
    /// Apply only these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    select: Vec<Rule>,
    /// Leave out these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<Rule>,
    /// Explain a rule, or list them all
    #[arg(long, value_name = "RULE", conflicts_with_all = ["paths", "fix", "format"])]
    explain: Option<Option<Rule>>,
    /// Print JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: Format,
}

// The files that `lint` and `migrate` work on.
#[derive(clap::Args)]
pub struct Files {
    /// Files and folders
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Leave out the files that match this .gitignore pattern
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Messages with source snippets
    Text,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// What `lint` found.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The mistakes, by file and line.
    pub findings: Vec<Finding>,
    /// How many more `--fix` repaired.
    pub fixed: usize,
    /// Files that could not be read.
    pub problems: Vec<Remark>,
    /// Files that were checked only in part.
    pub notes: Vec<Remark>,
}

impl Files {
    pub fn check(&self, context: &Context, rules: &[Rule]) -> Result<Outcome> {
        let base = &std::env::current_dir()?;
        let request = Request {
            base,
            paths: &self.paths,
            exclude: &self.exclude,
            rules,
        };
        Ok(lint::check(&context.catalog, request)?)
    }
}

pub fn run(args: Args, context: &Context) -> Result<Answer> {
    if let Some(rule) = args.explain {
        match (rule, args.json) {
            (Some(rule), true) => output::json(rule.description()),
            (Some(rule), false) => output::print(output::lint::explanation(rule)),
            (None, true) => output::json(&RULES),
            (None, false) => output::print(output::lint::rules()),
        }?;
        return Ok(Answer::Yes);
    }
    let is_wanted = |rule: &Rule| {
        (args.select.is_empty() || args.select.contains(rule)) && !args.ignore.contains(rule)
    };
    let rules: Vec<_> = RULES
        .iter()
        .map(|known| known.rule)
        .filter(is_wanted)
        .collect();
    let mut outcome = args.files.check(context, &rules)?;
    let mut fixed = 0;
    // A file that cannot be read may hold the other half of an edit.
    if args.fix && outcome.problems.is_empty() {
        fixed = outcome
            .findings
            .iter()
            .filter(|finding| finding.fixable)
            .count();
    }
    if fixed > 0 {
        fix::write(&outcome.changes()?)?;
        outcome = args.files.check(context, &rules)?;
    }
    let Outcome {
        findings,
        problems,
        notes,
        ..
    } = outcome;
    let report = Report {
        findings,
        fixed,
        problems,
        notes,
    };
    match args.format {
        _ if args.json => output::json(&report),
        Format::Text => output::print(output::lint::text(&report.findings)),
        Format::Sarif => output::json(&output::lint::sarif(&report.findings, &report.problems)),
        Format::Github => output::print(output::lint::github(&report.findings)),
    }?;
    output::lint::remarks(&report.notes, &report.problems);
    if !args.json {
        output::lint::summary(&report.findings, fixed);
    }
    Ok(
        match (report.problems.is_empty(), report.findings.is_empty()) {
            (false, _) => Answer::Trouble,
            (true, false) => Answer::No,
            (true, true) => Answer::Yes,
        },
    )
}
