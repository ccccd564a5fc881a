//! Something that is wrong with this machine, or worth knowing, and its fix.

use schemars::JsonSchema;
use serde::Serialize;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Nothing is wrong, but the result could surprise.
    Note,
    /// The job may work, though probably not as meant.
    Warning,
    /// The job cannot work.
    Error,
}

/// One result of a check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The stable name of the check.
    pub rule: &'static str,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: String,
}

impl Finding {
    /// A finding of the given severity.
    pub fn new(
        severity: Severity,
        rule: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            severity,
            rule,
            message: message.into(),
            fix: fix.into(),
        }
    }

    /// A finding that stops the job.
    pub fn error(rule: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Severity::Error, rule, message, fix)
    }

    /// A finding that the job may survive.
    pub fn warning(rule: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Severity::Warning, rule, message, fix)
    }

    /// A finding that only informs.
    pub fn note(rule: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Severity::Note, rule, message, fix)
    }

    /// Whether this finding stops the job.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
