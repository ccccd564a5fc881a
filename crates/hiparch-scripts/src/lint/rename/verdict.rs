//! What becomes of a place that has the old name, and why.

use schemars::JsonSchema;
use serde::Serialize;

use crate::lint::Rule;
use crate::word::has_any;

/// What to do with one mention of the old name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Rename(Rule),
    /// A fault that is not safe to repair.
    Report(Rule, Reason),
    /// No fault.
    Keep(Reason),
}

impl Verdict {
    pub const RENAME: Self = Self::Rename(Rule::DeprecatedName);
    /// Completes a rename that was left half done.
    pub const COMPLETE: Self = Self::Rename(Rule::HalfRenamed);

    pub fn deprecated(reason: Reason) -> Self {
        Self::Report(Rule::DeprecatedName, reason)
    }

    /// Why the name stays, if it does.
    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Rename(_) => None,
            Self::Report(_, reason) | Self::Keep(reason) => Some(reason),
        }
    }
}

/// Whether text is about the change of name, and so needs the old one.
pub(super) fn speaks_of_rename(text: &str) -> bool {
    has_any(
        text,
        &[
            "deprecat", "legacy", "old name", "renamed", "formerly", "obsolete", "in favo",
        ],
    )
}

/// A place that migration leaves as it is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Left {
    /// Why it is left.
    pub reason: Reason,
    /// The file.
    pub path: String,
    /// The line, from 1.
    pub line: usize,
    /// The name that stands there.
    pub name: String,
}

/// Why a place keeps the old name. Those that ask for a decision come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// Part of the project lies outside the given paths.
    Partial,
    /// A CMake file of the project does not parse.
    Unparsed,
    /// CMake code passes the option on by its name.
    Forwarded,
    /// The old name is read after it has fed the new.
    LaterRead,
    /// Both names are set, and neither from the other.
    SetApart,
    /// The project that is called still needs the old name.
    CalleeNeedsOld,
    /// The option is for another project.
    OtherProject,
    /// The name stands in a string or in text of unknown use.
    Text,
    /// A comment silences the rule.
    Silenced,
    /// The place is part of a fallback.
    Fallback,
    /// Both names are given on purpose.
    BothNames,
    /// The name is a variable of a script or the environment.
    Environment,
    /// A comment that follows code which is left.
    Comment,
    /// A longer name.
    LongerName,
    /// A record of past releases.
    Changelog,
    /// A patch.
    Patch,
    /// Code of another project.
    Vendored,
    /// A file that `--exclude` names.
    Excluded,
}

impl Reason {
    /// The reason as a phrase.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Partial => "the project reaches outside the given paths; give its top folder",
            Self::Unparsed => "a CMake file with the name does not parse; repair it first",
            Self::Forwarded => "CMake code passes the option on by name; all must change at once",
            Self::LaterRead => "the old name is read after it fed the new; check which is meant",
            Self::SetApart => "the two names are set apart from each other; choose which stays",
            Self::CalleeNeedsOld => "the project that is called still depends on the old name",
            Self::OtherProject => "this is for another project, which decides the name",
            Self::Text => "the name stands in a string or generated text",
            Self::Silenced => "a `hiparch: ignore` comment keeps the name",
            Self::Fallback => "this is part of a fallback or of its explanation",
            Self::BothNames => "both names are given on purpose",
            Self::Environment => "a script or environment variable is a separate interface",
            Self::Comment => "a comment follows the code beside it",
            Self::LongerName => "a longer name is another variable",
            Self::Changelog => "a changelog is history",
            Self::Patch => "a patch must match the code that it is for",
            Self::Vendored => "vendored code belongs to another project",
            Self::Excluded => "--exclude names the file",
        }
    }
}
