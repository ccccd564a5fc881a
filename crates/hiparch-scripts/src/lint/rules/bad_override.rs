//! Values of `HSA_OVERRIDE_GFX_VERSION` that stop the runtime.

use hiparch_targets::fixed::scripts::{PROCESS_STARTERS, RUNTIME_STARTERS};
use hiparch_targets::overrides::{GfxVersion, VARIABLE};

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Role, Use};
use crate::language::Language;
use crate::word::has_part;

pub(super) const RULE: Description = Description {
    rule: Rule::BadOverride,
    id: "bad-override",
    severity: Severity::Error,
    summary: "The runtime refuses a value of HSA_OVERRIDE_GFX_VERSION",
    explanation: "The runtime reads the variable as three decimal numbers, such as 10.3.0 \
        for gfx1030. With any other text, an empty one included, it finds no GPU at all. To pass \
        the variable on only if it is set, name it without a value.",
    keywords: |_| vec!["HSA_OVER"],
    checks: &[Check::Setting(check), Check::Setting(late)],
};

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (command, name) = (script.command(at), at.name.text);
    let node = name.strip_prefix(VARIABLE)?.trim_start_matches('_');
    // A sentence leaves `export` out, and a program has many ways to make an environment.
    let language = script.root.language;
    let is_exported = matches!(at.role, Role::Export(_) | Role::Argument)
        || language == Language::Document && at.mode().is_some()
        || language.is_code()
            && matches!(at.value.items[..], [item] if item.text.contains(char::is_numeric));
    if !is_exported || node.contains(|c: char| !c.is_ascii_digit()) {
        return None;
    }
    let last = script.flow(at).writes.pop()?;
    let (items, written) = (&last.value.items[..], script.text(last));
    let is_compose = language == Language::Yaml && has_part(script.root.file_name(), "compose");
    let value = match items {
        _ if last.index != at.index && !at.value.is_copy => return None,
        [_] if language == Language::Batch
            && command.source.before(at.value.span.start).ends_with('"') =>
        {
            let fault = Fault::at(script, at, format!("the quotes become part of {name}"));
            return Some(fault.help("leave them out"));
        }
        [item] if written.contains(":-") => item.text,
        _ if last.value.inputs.is_empty() && (!items.is_empty() || written.is_empty()) => written,
        // Compose and Docker pass an empty text for a variable that is not set.
        [] if ["-}", ", \"\")", ", '')"]
            .iter()
            .any(|it| written.ends_with(it)) =>
        {
            ""
        }
        [] if is_compose && last.value.is_copy => "",
        // In a list of variables, quotes are part of the value.
        [] if is_compose && written.starts_with(['"', '\'']) => written,
        _ => return None,
    };
    let fault = |message| Fault::at(script, at, message);
    let fault = match value.parse::<GfxVersion>() {
        Err(_) if value.is_empty() => fault(format!(
            "an empty {name} stops the runtime from finding any GPU"
        ))
        .help("leave the variable unset"),
        Err(error) => {
            let meant = GfxVersion::of(value).or(GfxVersion::of(&format!("gfx{value}")));
            let meant = meant.map_or("three numbers, such as 10.3.0".into(), |it| it.to_string());
            fault(format!("the runtime refuses this {name}: {error}"))
                .help(format!("write {meant}"))
        }
        Ok(version) => {
            let processor = version.processor();
            let known = processor.and_then(|it| context.catalog.processor(&it));
            if version == GfxVersion::NONE || known.is_some() {
                return None;
            }
            fault(format!("{version} is no AMD GPU processor"))
                .help("`hiparch gpus` shows the value for a GPU")
        }
    };
    let is_placeholder = language == Language::Document
        && (!value.contains(|c: char| c.is_ascii_digit())
            || value.contains(['x', 'X', 'y', 'Y']) && !value.starts_with("gfx"));
    let unsets = language == Language::Batch && value.is_empty();
    let is_tested = script.depends_on(command, last.name.text);
    fault
        .unless(is_placeholder, "it is a placeholder")
        .unless(unsets, "this unsets the variable")
        .unless(is_tested, "the value is tested first")
        .into()
}

/// A Python program that sets the variable once it has started the runtime, which reads it once.
fn late<'a>(_: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let command = script.command(at);
    if at.name.text != VARIABLE || !command.text().starts_with("os.environ") {
        return None;
    }
    // The body of a function may run at any time.
    let is_top = |it: &&Command| it.source.before(it.span.start).is_empty();
    let outermost = script.branches(command).last().unwrap_or(command);
    let earlier = script.commands[..outermost.index].iter().filter(is_top);
    let earlier = earlier.filter(|_| is_top(&outermost));
    let starts = |it: &&Command| RUNTIME_STARTERS.iter().any(|name| it.text().contains(name));
    let start = script.conditions(command).chain(earlier).find(starts)?;
    let message = format!(
        "the runtime has already read {VARIABLE} at {}",
        start.place()
    );
    let is_inherited = script
        .commands
        .iter()
        .any(|it| has_part(it.text(), PROCESS_STARTERS));
    Fault::at(script, at, message)
        .help("set it before the first call that touches the GPU")
        .unless(is_inherited, "it may be for another process")
        .into()
}
