//! One call of `therock_add_amdgpu_target`.

use hiparch_targets::Entry;

use super::variables::{Variables, items};
use crate::cmake::{Argument, Call};

pub(super) const ADD_TARGET: &str = "therock_add_amdgpu_target";
const FAMILY: &str = "FAMILY";
const EXCLUDE: &str = "EXCLUDE_TARGET_PROJECTS";

/// The keywords that the function takes besides the two that we understand.
#[derive(Default)]
pub(super) struct Keywords(Vec<String>);

impl Keywords {
    /// Reads them from the function's body, so that a later revision's new keyword and its values
    /// are not taken for families.
    pub(super) fn learn(&mut self, body: &[Call]) {
        for call in body
            .iter()
            .filter(|call| ["cmake_parse_arguments", "set"].contains(&call.name.as_ref()))
        {
            let words = call.words().flat_map(items);
            self.0
                .extend(words.filter(|word| is_upper_case(word)).map(String::from));
        }
    }

    /// The target, and the words before any keyword, which CMake ignores.
    pub(super) fn entry(
        &self,
        call: &Call,
        text: &str,
        variables: &Variables,
        place: String,
    ) -> Result<(Entry, Vec<String>), String> {
        let words = variables.words(call)?;
        let [(_, name), (_, label), options @ ..] = words.as_slice() else {
            return Err(format!("{ADD_TARGET}() needs a target and a product name"));
        };
        if [FAMILY, EXCLUDE].contains(&label.as_str()) {
            return Err(format!("{name} has no product name before {label}"));
        }
        let name = name.parse().map_err(|error| format!("{error}"))?;
        let mut entry = Entry {
            name,
            label: label.clone(),
            families: Vec::new(),
            exclude: Default::default(),
            place,
        };
        let (mut keyword, mut stray) = (None, Vec::new());
        for (argument, word) in options
            .iter()
            .flat_map(|(argument, list)| items(list).map(move |word| (argument, word)))
        {
            match keyword {
                _ if word == FAMILY
                    || word == EXCLUDE
                    || self.0.iter().any(|known| known == word) =>
                {
                    keyword = Some(word)
                }

                None | Some(FAMILY | EXCLUDE) if is_upper_case(word) && word.contains('_') => {
                    return Err(format!("{ADD_TARGET}() takes no keyword {word}"));
                }
                Some(FAMILY) => entry.families.push(word.into()),
                Some(EXCLUDE) => drop(
                    entry
                        .exclude
                        .insert(word.into(), reason(text, argument).into()),
                ),
                Some(_) => {}
                None => stray.push(word.into()),
            }
        }
        Ok((entry, stray))
    }
}

fn is_upper_case(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase()) && !word.contains(char::is_lowercase)
}

/// The link in the comment that follows an argument, or else that whole comment.
fn reason<'a>(text: &'a str, argument: &Argument) -> &'a str {
    let after = text[argument.span.end..].trim_start_matches(['"', ')', ' ', '\t']);
    let comment = after
        .strip_prefix('#')
        .and_then(|rest| rest.lines().next())
        .unwrap_or_default();
    comment
        .split_whitespace()
        .find(|word| word.starts_with("https://"))
        .unwrap_or(comment.trim())
}
