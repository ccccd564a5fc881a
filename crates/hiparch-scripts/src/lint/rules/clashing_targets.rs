//! Targets and flags that cannot be built together.

use hiparch_targets::flags::{self, CODE_OBJECT_VERSION};
use hiparch_targets::{Feature, Processor, check_clashes};

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::Use;
use crate::lint::lists::processor_of;
use crate::lint::project::is_target_flag;
use crate::lint::purpose::Purpose;

pub(super) const RULE: Description = Description {
    rule: Rule::ClashingTargets,
    id: "clashing-targets",
    severity: Severity::Error,
    summary: "Targets or flags cannot be built together",
    explanation: "All IDs of one processor must name the same features: gfx90a beside \
        gfx90a:xnack+ is refused, while gfx90a:xnack- beside gfx90a:xnack+ is fine. Generic \
        targets need code object version 6.",
    keywords: |_| vec![],
    checks: &[Check::List(clash), Check::List(generic)],
};

fn clash<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let command = script.command(at);
    // The flags of one command make one list, which is judged at the first.
    let is_part = |it: &&Use| {
        let is_joined = is_target_flag(at) && is_target_flag(it) && it.value.has_targets();
        (it.index == at.index || is_joined) && context.purpose(script, it) >= Purpose::Filtered
    };
    let mut lists = script.uses_in(command).iter().filter(is_part).peekable();
    lists.peek().filter(|first| first.index == at.index)?;
    let (items, ids): (Vec<_>, Vec<_>) = lists
        .flat_map(|list| &list.value.items)
        .filter(|item| context.catalog.processor(processor_of(item.text)).is_some())
        .filter_map(|item| Some((item.span(), context.catalog.target(item.text).ok()?)))
        .unzip();
    let clash = check_clashes(&ids).err()?;
    let span = items[ids.iter().position(|it| *it == clash.second)?].clone();
    // Clang asks only that the ID which sorts first has the features of the others.
    let [first, second] = [&clash.first, &clash.second].map(ToString::to_string);
    let is_built = first.min(second).matches(':').count() == Feature::ALL.len();
    let fault = Fault::new(command.source, span, clash.to_string()).note_if(is_built);
    Some(fault.unless(command.is("for"), "each target is built alone"))
}

fn generic<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (command, needed) = (script.command(at), Processor::GENERIC_CODE_OBJECT);
    let is_generic = |name| {
        context
            .catalog
            .processor(name)
            .is_some_and(Processor::is_generic)
    };
    let item = at
        .value
        .items
        .iter()
        .find(|it| is_generic(processor_of(it.text)))?;
    let mut uses = script.uses_in(command).iter();
    let pinned = uses.rfind(|it| it.name.text == CODE_OBJECT_VERSION)?;
    let version: u8 = pinned.value.items.first()?.text.parse().ok()?;
    let message = format!(
        "{} cannot be built with code object version {version}",
        item.text
    );
    let help = format!("use {}", flags::code_object_version(needed));
    (version < needed && context.purpose(script, at) >= Purpose::Filtered)
        .then(|| Fault::new(command.source, item.span(), message).help(help))
}
