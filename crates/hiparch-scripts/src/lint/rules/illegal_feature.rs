//! Feature suffixes that the compiler refuses.

use hiparch_targets::fixed::scripts::FEATURE_WORDS;

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Use, Word};
use crate::lint::lists::processor_of;
use crate::lint::project::is_target_flag;
use crate::lint::purpose::Purpose;
use crate::lint::ties::is_aside;
use crate::word::{has_part, is_name, looks_like_target};

pub(super) const RULE: Description = Description {
    rule: Rule::IllegalFeature,
    id: "illegal-feature",
    severity: Severity::Error,
    summary: "The compiler refuses a feature suffix",
    explanation: "A target ID may end in :sramecc and :xnack, each once and with + or -, and \
        only where the processor has that mode. `hiparch show NAME` lists them.",
    keywords: |_| vec![],
    checks: &[Check::Item(check), Check::Setting(appended)],
};

fn check<'a>(context: &Context<'a>, script: &Script<'a>, list: &Use, item: Word) -> Found<'a> {
    let (id, name) = (item.text, processor_of(item.text));
    let features = Some(&id[name.len()..]).filter(|it| !it.is_empty() && looks_like_target(id))?;
    let processor = &context.catalog.processor(name)?.name;
    let is_compiled = context.purpose(script, list) == Purpose::Compiler;
    let message = match features.starts_with(':') {
        true if is_compiled || has_part(features, FEATURE_WORDS) => {
            context.catalog.target(id).err()?.to_string()
        }
        false if is_compiled => {
            format!("`{id}` is no target ID; write a feature as in {processor}:xnack+")
        }
        // File and job names spell features in their own ways.
        _ => return None,
    };
    let source = script.command(list).source;
    Some(Fault::new(source, item.span(), message).note_if(!is_compiled && is_aside(source, script)))
}

/// A feature that is added to a variable: without its sign, or to each of the user's targets.
fn appended<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (_, feature) = context
        .is_list(script, at)
        .then(|| script.text(at))?
        .rsplit_once(':')?;
    if !has_part(feature, FEATURE_WORDS) || !at.value.items.is_empty() {
        return None;
    } else if is_name(feature) {
        let fault = Fault::at(script, at, format!("the feature {feature} has no sign"));
        return Some(fault.help(format!("write {feature}+ or {feature}-")));
    }
    let is_feature = is_target_flag(at) && script.flow(at).has_standard_list();
    let is_tested = at
        .value
        .inputs
        .iter()
        .any(|it| script.depends_on(script.command(at), it));
    let fault = Fault::at(
        script,
        at,
        format!("every target gets :{feature}, also one that lacks the mode or names it already"),
    )
    .help("put the feature into the default list")
    .unless(is_tested, "the target is tested first");
    is_feature.then_some(fault)
}
