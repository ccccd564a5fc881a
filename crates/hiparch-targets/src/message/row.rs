//! One message of a catalog.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::filter::SHORTEST_ANCHOR;
use super::lexicon::LEXICON;
use super::pattern::{Pattern, Values, fill};
use crate::Fix;

/// An error message, with its meaning and its fixes.
///
/// In `text`, `{name}` captures a value and `{}` skips a few words. `meaning` and `fixes` may use
/// `{name}`, or `{name|words}` where the value can be missing.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Message {
    /// A stable name. A row replaces an earlier row with the same ID.
    pub id: String,
    /// The forms of the message. Letter case and the amount of white space do not count.
    #[serde(default)]
    pub text: Vec<String>,
    /// For a hint, in place of `text`: words that one sentence must have, as in `a|b & c*`.
    #[serde(default)]
    pub words: Vec<String>,
    /// The message counts only if one of these strings is within 4 KiB of it, or in the first
    /// 64 KiB of the log. `{amd}`, `{windows}` and `{wsl}` stand for the usual signs of each.
    #[serde(default, deserialize_with = "with_lists")]
    pub near: Vec<String>,
    /// A hint counts only if none of these strings is in the text.
    #[serde(default, deserialize_with = "with_lists")]
    pub absent: Vec<String>,
    /// The message counts only if a captured value contains one of these strings. `^` stands for
    /// the start of the value.
    #[serde(default)]
    pub only: Vec<String>,
    /// The message does not count if one of these strings is on its line, or on the "CMake Error"
    /// or "CMake Warning" line above it.
    #[serde(default)]
    pub unless: Vec<String>,
    /// The IDs of more general messages, which are left out when this message is found. A hint is
    /// put before them. `{crash}` and `{no-gpu}` stand for the vague messages of each kind.
    #[serde(default, deserialize_with = "with_lists")]
    pub replaces: Vec<String>,
    /// One of these strings, later in the log, shows that the program carried on. A later error
    /// then goes first. `{progress}` stands for the usual signs of a program that has started.
    #[serde(default, deserialize_with = "with_lists")]
    pub passed: Vec<String>,
    /// The program or library that prints the message.
    pub component: String,
    /// How much the message tells.
    #[serde(default)]
    pub role: Role,
    /// What can confirm the cause.
    pub check: Option<Check>,
    /// The project that lacks the GPU, by the name that `hiparch args` takes.
    pub project: Option<String>,
    /// What the message means.
    pub meaning: String,
    /// What to do, cheapest first.
    #[serde(default)]
    pub fixes: Vec<MessageFix>,
    /// Where the message was seen.
    pub source: String,
}

/// One thing to do about a message.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageFix {
    /// The advice, in words.
    pub text: String,
    /// A shell command that carries it out. It is left out if the log lacks one of its values.
    pub command: Option<String>,
}

impl MessageFix {
    /// The fix with its values. `None` if its text needs one that is missing.
    pub(super) fn worded(&self, values: &Values) -> Option<Fix> {
        // The values come from a stranger's log, and the user will paste the command.
        let quote = |it: &str| shlex::try_quote(it).unwrap_or_default().into();
        Some(Fix {
            text: fill(&self.text, values, str::to_owned)?,
            command: (self.command.as_ref()).and_then(|it| fill(it, values, quote)),
        })
    }
}

/// How much a message tells. Messages are reported in this order.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It names what is wrong.
    #[default]
    Cause,
    /// It follows from a fault that another message or a check can name.
    Symptom,
    /// It has several possible causes, which the text cannot tell apart.
    Undecided,
    /// It is about neither GPU targets nor the set-up of ROCm.
    Unrelated,
    /// Its words suggest a fault, in a text that has no known error.
    Hint,
    /// The program carries on after it.
    Warning,
}

/// What can confirm the cause of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    /// Comparing the installed files with the GPUs, as `hiparch verify` does.
    Code,
    /// The driver, devices, masks and overrides, as `hiparch gpus` shows them.
    Machine,
    /// Looking for the shared library that the message names.
    Library,
    /// The compiler and the HIP installation, as `hiparch doctor` shows them.
    Toolchain,
}

fn with_lists<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let expand = |string: String| match LEXICON.strings.iter().find(|it| it.name == string) {
        Some(list) => list.words.clone(),
        None => vec![string],
    };
    let strings = Vec::<String>::deserialize(from)?;
    Ok(strings.into_iter().flat_map(expand).collect())
}

impl Message {
    /// Says why the row could never match.
    pub(crate) fn check(&self) -> Result<(), String> {
        let id = &self.id;
        if self.text.is_empty() && self.words.is_empty() {
            return Err(format!("the message {id:?} has no text"));
        }
        let is_short = |text: &&String| Pattern::new(text).anchor().len() < SHORTEST_ANCHOR;
        self.text.iter().find(is_short).map_or(Ok(()), |text| {
            Err(format!(
                "the text {text:?} of the message {id:?} needs {SHORTEST_ANCHOR} fixed characters in a row"
            ))
        })
    }
}
