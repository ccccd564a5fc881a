//! The faults behind a vague message: those that the text leaves open, the likeliest first.

use std::collections::BTreeMap;

use hiparch_host::gpu::{Change, MASKS};
use hiparch_targets::message::{Check, Match, Message, Reason, Role, has_any, reasons, signs};
use hiparch_targets::{Catalog, Fix, join};

use crate::circumstances::applies;
use crate::coverage::Coverage;
use crate::fixes::{Remedy, RemedyKind};
use crate::report::Cause;
use crate::suspects;
use crate::text::Facts;

/// A meaning asks for a list of reasons with this and the list's name.
const PREFIX: &str = "why-";

/// The lists that a mask can be the reason for.
const OF_MASKS: [&str; 2] = ["unseen", "unused"];

/// Why a reason that `leads` comes first.
const NO_SIGN: &str = "since nothing in the text is known to point to GPU targets or set-up";

/// More fixes would bury those for the likeliest reasons.
const MOST_FIXES: usize = 5;

/// How many other suspects follow a likely cause.
const MOST_OTHERS: usize = 4;

/// How many fixes they and that cause have together.
const MOST_IN_ALL: usize = 7;

/// A clause that names a fault, or is empty, and the fixes for it.
type Suspect = (String, Vec<Fix>);

/// Whether the meaning of `found` lists reasons.
pub(crate) fn are_listed(found: &Match, catalog: &Catalog) -> bool {
    list_of(found, catalog).is_some()
}

/// The name of that list.
pub(crate) fn list_of<'a>(found: &Match, catalog: &'a Catalog) -> Option<&'a str> {
    list(catalog.messages().iter().find(|it| it.id == found.id)?)
}

fn list(row: &Message) -> Option<&str> {
    let mut placeholders = row.meaning.split(['{', '|', '}']);
    placeholders.find_map(|it| it.strip_prefix(PREFIX))
}

/// Adds the reasons that `row` asks for to `values`, as part of a sentence. Returns their fixes.
pub(crate) fn add(
    row: &Message,
    found: &Match,
    values: &mut BTreeMap<String, String>,
    facts: &Facts,
    catalog: &Catalog,
) -> Vec<Fix> {
    let Some(list) = list(row) else {
        return Vec::new();
    };
    let (text, fixes) = in_one(suspects(list, found, "", values, facts, catalog));
    if !text.is_empty() {
        values.insert(format!("{PREFIX}{list}"), text);
    }
    fixes
}

/// Adds the suspects that `cause` passes over, since nothing has confirmed it. Their fixes go last.
pub(crate) fn add_others(
    cause: &mut Cause,
    found: &Match,
    values: &BTreeMap<String, String>,
    facts: &Facts,
    catalog: &Catalog,
) {
    let is_left_out = || {
        matches!(
            Coverage::of(&facts.main_gpus(), facts, catalog),
            Coverage::Gap(_)
        )
    };
    let is_sure =
        || found.values.contains_key("target") || found.role == Role::Cause && is_left_out();
    let list = match (list_of(found, catalog), found.check, found.role) {
        (Some(_), ..) if cause.cause.contains(&found.meaning) => return,
        (Some(list), ..) => list,
        (_, _, Role::Unrelated | Role::Warning) => return,
        (_, Some(Check::Code), _) if !is_sure() => "code",
        (_, Some(Check::Library), _) => "library",
        (_, Some(Check::Toolchain), role)
            if role != Role::Cause && facts.has(&signs().building) =>
        {
            "toolchain"
        }
        _ => return,
    };
    let is_open = matches!(found.role, Role::Symptom | Role::Undecided);
    let mut own = Vec::new();
    if list == "code" && is_open && !cause.cause.contains(&found.meaning) {
        cause.cause += &format!(" {}", found.meaning);
        own = found.fixes.clone();
    }
    let said = cause.cause.to_lowercase();
    let others = suspects(list, found, &said, values, facts, catalog).into_iter();
    let (text, fixes) = in_one(others.filter(|it| !it.0.is_empty()).take(MOST_OTHERS));
    if !text.is_empty() {
        cause.cause += &match are_listed(found, catalog) {
            true => format!(" The text cannot decide, and it may also be that {text}."),
            false => format!(" If that is not it, {text}."),
        };
    }
    for fix in [own, fixes].concat() {
        if cause.fixes.len() < MOST_IN_ALL && !cause.fixes.iter().any(|it| it.repeats(&fix)) {
            cause.fixes.push(Remedy::new(RemedyKind::Advice, fix));
        }
    }
}

/// The reasons in `list` that the text leaves open, and that an answer has not `said`.
fn suspects(
    list: &str,
    found: &Match,
    said: &str,
    values: &BTreeMap<String, String>,
    facts: &Facts,
    catalog: &Catalog,
) -> Vec<Suspect> {
    // A mask that starts at 0 leaves a GPU.
    let is_suspect = |name: &&str| {
        facts.masks.var(name).is_some_and(|it| !it.starts_with('0'))
            && !said.contains(&name.to_lowercase())
    };
    let masks = Vec::from_iter(MASKS.into_iter().filter(is_suspect));
    let mask = (!masks.is_empty() && OF_MASKS.contains(&list)).then(|| {
        let text = format!("{} hides the GPU", join(&masks, " or "));
        (text, vec![Change::unset(masks).fix("try without the mask")])
    });
    let open = (reasons().iter())
        .filter(|it| it.of.iter().any(|it| it == list) && !has_any(said, &it.said))
        .filter(|it| applies(it, facts, catalog));
    let open = Vec::from_iter(open);
    let is_blank = said.is_empty()
        && !has_any(&found.text.to_ascii_lowercase(), &signs().set_up_words)
        && !open.iter().any(|it| it.is_pointed_to())
        && !suspects::any(facts, catalog);
    let (first, rest): (Vec<_>, Vec<_>) = open.into_iter().partition(|it| is_blank && it.leads);
    let worded = |it: &Reason| it.worded(values);
    let first = first.into_iter().filter_map(worded);
    let first = first.map(|(text, fixes)| (format!("{text}, {NO_SIGN}"), fixes));
    let rest = rest.into_iter().filter_map(worded);
    Vec::from_iter(mask.into_iter().chain(first).chain(rest))
}

/// Joins suspects into part of a sentence.
fn in_one(suspects: impl IntoIterator<Item = Suspect>) -> Suspect {
    let (mut texts, fixes): (Vec<_>, Vec<_>) = suspects.into_iter().unzip();
    texts.retain(|it| !it.is_empty());
    if let [_, .., last] = &mut texts[..] {
        last.insert_str(0, "or ");
    }
    (texts.join("; "), fixes.concat())
}

/// Drops the advice for the least likely reasons.
pub(crate) fn thin(fixes: &mut Vec<Remedy>) {
    let others = fixes.iter().filter(|it| it.kind != RemedyKind::Advice);
    let (room, mut count) = (MOST_FIXES.saturating_sub(others.count()).max(1), 0);
    fixes.retain(|it| {
        count += usize::from(it.kind == RemedyKind::Advice);
        it.kind != RemedyKind::Advice || count <= room
    });
}
