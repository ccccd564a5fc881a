//! Names in a list of targets that are no processors.

mod pattern;

use hiparch_targets::dialect::{Dialect, Via};
use hiparch_targets::fixed::scripts::{FORKED_PROCESSORS, PLATFORM_WORDS};
use hiparch_targets::{Catalog, NvidiaArch, Suggestions, TargetId};

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Role, Use, Word};
use crate::fix::Edit;
use crate::language::Language;
use crate::lint::lists::processor_of;
use crate::lint::purpose::Purpose;
use crate::lint::ties::{is_aside, is_chip};
use crate::word::{is_among, looks_like_target};

pub(super) const RULE: Description = Description {
    rule: Rule::UnknownTarget,
    id: "unknown-target",
    severity: Severity::Error,
    summary: "A name in a list of targets is no processor",
    explanation: "Compilers take exact, lower-case processor names, and no families, products or \
        flags. Projects that filter their list drop such a name without a message. For a \
        processor newer than hiparch, add it with --catalog.",
    keywords: |catalog| {
        switches(catalog)
            .map(|(_, prefix)| prefix)
            .chain(["gxf"])
            .collect()
    },
    checks: &[
        Check::Item(name),
        Check::Setting(flag_as_list),
        Check::Setting(doubled),
        Check::Setting(switch),
        Check::Command(pattern::check),
    ],
};

/// How many items of a list show whether it holds targets.
const SAMPLE: usize = 64;

/// A compiler flag where an option takes only targets, directly or through a variable.
fn flag_as_list<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let writes = context.is_list(script, at).then(|| script.flow(at))?.writes;
    let origin = writes.iter().find(|it| !it.value.is_copy)?;
    let mut uses = script.uses_in(script.command(origin)).iter();
    let is_value = |it: &&Use| it.role == Role::Flag && it.name.at == origin.value.span.start;
    let flag = uses.find(is_value).filter(|it| it.is_word)?;
    let message = format!(
        "{} takes only targets, and this is a compiler flag",
        at.name.text
    );
    Some(Fault::at(script, flag, message).help(format!("leave out {}=", flag.name.text)))
}

/// `gfx` before a variable whose value starts with it too.
fn doubled<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let [name] = at.value.inputs[..] else {
        return None;
    };
    let is_prefixed = script.text(at).starts_with("gfx$")
        || script.command(at).source.text[..at.value.span.start].ends_with("=gfx{");
    let writes = (is_prefixed && context.is_list(script, at)).then(|| script.reaching(name, at))?;
    let message = format!("{name} starts with gfx already");
    (!writes.is_empty() && writes.iter().all(|it| it.value.has_targets()))
        .then(|| Fault::at(script, at, message).help("leave this gfx out"))
}

/// The projects that have a switch for each target, and how the names of those switches start.
fn switches(catalog: &Catalog) -> impl Iterator<Item = (&Dialect, &str)> + Clone {
    catalog.dialects().iter().flat_map(|row| {
        let switches = row.settings.iter().filter(|it| it.via == Via::CmakeSwitch);
        switches.map(move |it| (row, &*it.name))
    })
}

/// A switch for one target, as Kokkos has them, in a spelling that no release knows.
fn switch<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let name = Some(at.name.text).filter(|_| at.role == Role::Define)?;
    name.split('_').find(|it| is_chip(script, it))?;
    let rests = switches(context.catalog)
        .filter_map(|(row, prefix)| Some((row, name.strip_prefix(prefix)?)));
    let is_known = |(row, rest): (&Dialect, &str)| {
        let mut own = row
            .accepts
            .names
            .values()
            .chain(row.accepts.products.values());
        own.any(|it| it.to_uppercase() == rest)
            || row.accepts.names.is_empty()
                && rest == rest.to_uppercase()
                && context.catalog.processor(&rest.to_lowercase()).is_some()
    };
    let (row, _) = rests.clone().next()?;
    let fault = Fault::at(script, at, format!("{} has no option {name}", row.consumer));
    (!rests.clone().any(is_known))
        .then(|| fault.help(format!("`hiparch args {} GPU` spells it", row.consumer)))
}

fn name<'a>(context: &Context<'a>, script: &Script<'a>, list: &Use, item: Word) -> Found<'a> {
    let (purpose, is_likely) = (context.purpose(script, list), looks_like_target(item.text));
    let is_compiled = purpose == Purpose::Compiler;
    if !is_compiled && !is_likely {
        return None;
    }
    let (catalog, source) = (context.catalog, script.command(list).source);
    let (id, name) = (item.text, processor_of(item.text));
    let fault = |message| Fault::new(source, item.span(), message);
    let is_known = |id| catalog.processor(processor_of(id)).is_some();
    if is_known(id) {
        let lower = Some(id.to_lowercase()).filter(|it| is_compiled && is_likely && it != id)?;
        let fault = fault(format!("the compiler knows `{id}` only in lower case"));
        let edit = Edit::replace(source, item.span(), &lower);
        return Some(fault.help(format!("write {lower}")).fix([edit]));
    }
    // Other words are NVIDIA's names or a project's own, unless the catalog knows better.
    let may_expand = is_compiled && NvidiaArch::parse(name).is_none();
    let meant = Vec::from_iter(
        may_expand
            .then(|| meant(catalog, name))
            .into_iter()
            .flatten(),
    );
    // A switch, the platform, a compute capability or an override's number.
    let is_of_other_kind = is_compiled
        && (list.is_passed() && is_among(name, "ON TRUE YES")
            || context.is_list(script, list) && PLATFORM_WORDS.contains(&name)
            || name.contains('.') && name.split('.').all(|it| it.parse::<u8>().is_ok()));
    if !is_likely && meant.is_empty() && !is_of_other_kind {
        return None;
    }
    let is_generic = name.contains("-gen");
    let has_suffix = name.contains('-') && !is_generic;
    let has_wildcard = name
        .get(3..)
        .is_some_and(|it| it.contains(['x', 'X', 'n', 'N', '_']));
    let is_pattern = has_wildcard && !is_generic && meant.is_empty();
    let is_prefix = catalog.processors().iter().any(|it| {
        it.name.starts_with(name)
            || name
                .strip_prefix(&*it.name)
                .is_some_and(|rest| rest.len() > 1 && rest.chars().all(char::is_alphabetic))
    });
    let is_label = !is_compiled
        && (has_suffix
            || is_pattern
            || is_prefix
            || name.starts_with('G')
            || name.ends_with("000"));
    let is_text = source.language == Language::Document || script.command(list).handles_text();
    let is_placeholder = is_text && (is_pattern && !has_suffix || name.contains("1234"));
    let near = list.value.items.iter().take(SAMPLE);
    let known = near
        .clone()
        .filter(|it| looks_like_target(it.text) && is_known(it.text));
    let is_other_list = purpose == Purpose::Unknown && known.count() * 2 < near.len().max(2);
    let fault = fault(format!("`{name}` is no AMD GPU processor"))
        .unless(is_label, "it may be a prefix, a pattern or a label")
        .unless(FORKED_PROCESSORS.contains(&name), "a fork of ROCm knows it")
        .unless(is_placeholder, "it is a placeholder")
        .unless(is_other_list, "nothing shows that the list holds targets");
    // Suggestions are slow, and most faults are excused.
    let fault = fault.note_if(purpose < Purpose::Build && is_aside(source, script) && !is_text);
    Some(match fault.excuse {
        None => fault.help(advice(catalog, name, &meant)),
        Some(_) => fault,
    })
}

/// The processors of a family, of a product, or of a name that lacks its `gfx`.
fn meant(catalog: &Catalog, name: &str) -> Vec<TargetId> {
    let number = name.trim_start_matches("gfx").trim_start_matches('-');
    match catalog.processor(&format!("gfx{number}")) {
        Some(processor) => vec![TargetId::bare(&processor.name)],
        None if name.starts_with(|c: char| c.is_ascii_digit())
            || !name.contains(|c: char| c.is_ascii_digit()) =>
        {
            Vec::new()
        }
        None => catalog.expand(name).unwrap_or_default(),
    }
}

fn advice(catalog: &Catalog, name: &str, meant: &[TargetId]) -> String {
    let known = catalog.processors().iter().map(|processor| &processor.name);
    match (meant, &Suggestions::new(name, known).0[..]) {
        ([], []) => "`hiparch list targets` shows the names".to_owned(),
        ([], near) => format!("did you mean {}?", near.join(" or ")),
        (targets, _) => format!("write {}", hiparch_targets::join(targets, ", ")),
    }
}
