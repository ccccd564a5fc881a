//! The variables whose values a file fixes by itself.

use std::collections::HashMap;

use crate::cmake::{Argument, Call, Kind};

/// Stops a value that doubles on every line.
const LONGEST_VALUE: usize = 1 << 20;

/// A variable that is absent here has a value that only CMake could tell.
#[derive(Default)]
pub(super) struct Variables(HashMap<String, String>);

impl Variables {
    pub(super) fn set(&mut self, name: &str, value: String) {
        self.0.insert(name.into(), value);
    }

    /// Follows a `set`, `unset` or `list`. What it cannot follow becomes unknown, which is an
    /// error only if a target uses it.
    pub(super) fn assign(&mut self, call: &Call, certain: bool) {
        let words = self.words(call).unwrap_or_default();
        let words: Vec<_> = words.iter().map(|(_, word)| word.as_str()).collect();
        match (call.name.as_ref(), words.as_slice()) {
            ("set", [name, values @ ..])
                if certain
                    && !values
                        .iter()
                        .any(|word| ["CACHE", "PARENT_SCOPE"].contains(word)) =>
            {
                self.set(name, values.join(";"));
            }
            ("list", ["APPEND", name, values @ ..]) if certain => {
                if let Some(list) = self.0.get_mut(*name) {
                    list.extend(values.iter().flat_map(|value| [";", value]));
                }
            }
            // `list` may also write to its last argument, and a computed name could be any.
            _ => {
                let named = if call.name == "list" {
                    call.arguments.len()
                } else {
                    1
                };
                let name_at = usize::from(call.name == "list");
                if call
                    .arguments
                    .get(name_at)
                    .is_some_and(|name| name.text.contains('$'))
                {
                    self.0.clear();
                }
                for argument in call.arguments.iter().take(named) {
                    self.0.remove(argument.text);
                }
            }
        }
    }

    /// The words that the command receives, each with the argument that gave it.
    pub(super) fn words<'a>(
        &self,
        call: &'a Call,
    ) -> Result<Vec<(&'a Argument<'a>, String)>, String> {
        let mut words = Vec::new();
        for argument in &call.arguments {
            match argument.kind {
                Kind::Bracket => words.push((argument, argument.text.into())),
                Kind::Quoted => words.push((argument, self.expand(argument.text)?)),
                Kind::Unquoted => {
                    let list = self.expand(argument.text)?;
                    words.extend(items(&list).map(|item| (argument, item.into())));
                }
            }
        }
        Ok(words)
    }

    fn expand(&self, text: &str) -> Result<String, String> {
        let mut value = String::new();
        let mut rest = text;
        while let Some(at) = rest.find(['\\', '$']) {
            value.push_str(&rest[..at]);
            rest = &rest[at..];
            if let Some(escaped) = rest.strip_prefix('\\') {
                let mut chars = escaped.strip_prefix('\r').unwrap_or(escaped).chars();
                match chars.next() {
                    Some('t') => value.push('\t'),
                    Some('r') => value.push('\r'),
                    Some('n') => value.push('\n'),
                    Some('\n') | None => {}
                    Some(other) => value.push(other),
                }
                rest = chars.as_str();
            } else if ["${", "$ENV{", "$CACHE{"]
                .iter()
                .any(|opening| rest.starts_with(opening))
            {
                let (reference, after) = rest
                    .split_once('}')
                    .ok_or("a variable reference has no closing }")?;
                let known = reference
                    .strip_prefix("${")
                    .and_then(|name| self.0.get(name));
                value.push_str(known.ok_or_else(|| {
                    format!("cannot follow {reference}}}: the file does not fix its value")
                })?);
                rest = after;
            } else {
                value.push('$');
                rest = &rest[1..];
            }
            if value.len() > LONGEST_VALUE {
                return Err(format!(
                    "a value is longer than the limit of {} MiB",
                    LONGEST_VALUE >> 20
                ));
            }
        }
        Ok(value + rest)
    }
}

/// The items of a CMake list.
pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').filter(|item| !item.is_empty())
}
