//! Lists that are joined in a way that their consumer does not split.

use hiparch_targets::dialect::Via;
use hiparch_targets::fixed::scripts::{COMMAS_REACH_CLANG, PRINTING_FUNCTIONS};

use super::{Check, Context, Description, Fault, Found, Rule, Script, Severity};
use crate::facts::{Command, Joining, Quoting, Role, Shape, Use, Word};
use crate::fix::Edit;
use crate::language::Language;
use crate::lint::callee::Callee;
use crate::lint::lists::names_targets;
use crate::lint::project::is_target_flag;
use crate::lint::tool::Tool;
use crate::word::last_word;

pub(super) const RULE: Description = Description {
    rule: Rule::WrongSeparator,
    id: "wrong-separator",
    severity: Severity::Error,
    summary: "A list is joined in a way that its consumer does not split",
    explanation: "CMake splits at semicolons, --offload-arch at commas, PyTorch at semicolons or \
        spaces. Any other list counts as one name, so the build fails late, or the project's \
        tests on the list go wrong. Commas in a CMake list work as long as only clang reads \
        them, and are then not reported. `hiparch args` spells a list for each consumer.",
    keywords: |_| vec![],
    checks: &[
        Check::Setting(check),
        Check::Setting(unsplit),
        Check::Setting(sequence),
        Check::Command(split),
        Check::List(spare),
        Check::Command(in_flags),
    ],
};

const COMMAS_WORK: &str = "commas work as long as only clang reads the list";

fn check<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let option = context.options.of(script, at)?;
    let (command, name, value) = (script.command(at), option.name, &at.value);
    let source = command.source;
    if option.via == Via::Repeated && !at.is_word {
        let edit = Edit::replace(source, at.name.span().end..value.span.start, "=");
        let is_foreign = Tool::of(command) != Some(Tool::Compiler);
        return Fault::at(script, at, format!("{name} takes its value only after `=`"))
            .fix((value.quoting != Quoting::Own).then_some(edit))
            .unless(is_foreign, "the program is no compiler")
            .into();
    }
    let is_refused = |separator: &str| {
        let separator = separator
            .replace("$<SEMICOLON>", ";")
            .replace("\\\r\n", "")
            .replace("\\\n", "")
            .replace(['\t', '\n'], " ")
            .replace('\\', "");
        !separator
            .chars()
            .all(|part| option.separators.iter().any(|known| known.contains(part)))
    };
    let written: Vec<_> = value
        .separators
        .iter()
        .filter(|it| value.has_targets() && is_refused(it.text))
        .collect();
    let span = at.name.at..value.span.end.max(at.name.span().end);
    let help = match option.separators.first() {
        Some(usual) => format!("join the targets with {usual:?}"),
        None => "give the option once for each target".to_owned(),
    };
    let fault = |message| Fault::new(source, span, message).help(help);
    let first = written.first().map(|it| Joining::By(it.text));
    let joining = first
        .or_else(|| context.joining(script, at))
        .or_else(|| usual_separator(context, outside(script, at)?).map(Joining::By));
    let Joining::By(separator) = joining? else {
        return None;
    };
    if !is_refused(separator) || script.is_cmake() && !at.is_word && value.shape != Shape::Text {
        return None;
    }
    let mut fault = fault(format!(
        "{name} is not split at {separator:?}, so this list is one item"
    ));
    let is_literal = value.inputs.is_empty() && value.items.len() == value.separators.len() + 1;
    if let Some(&usual) = option.separators.first().filter(|_| is_literal) {
        let joins = written
            .iter()
            .map(|it| Edit::replace(source, it.span(), usual));
        // Inside other quotes, a new semicolon may reach a shell that ends the command there.
        fault = match value.quoting {
            _ if usual == "," || script.is_cmake() && !at.is_word => fault.fix(joins),
            Quoting::Own => fault.fix(joins),
            Quoting::Bare if command.is_shell && !source.language.is_code() => {
                fault.fix(joins.chain(Edit::quotes(source, &value.span)))
            }
            _ => fault,
        };
    }
    let is_sentence = source.language == Language::Document
        && value.quoting == Quoting::Bare
        && separator.contains(' ');
    // A detector prints several lines only where there are several GPUs.
    let fault = fault
        .note_if(separator == "\n")
        .unless(is_sentence, "in a sentence, the names are alternatives");
    Some(if option.via == Via::Cmake {
        for_project(context, script, at, separator, fault)
    } else {
        fault.unless(
            separator == "," && COMMAS_REACH_CLANG.contains(&name),
            COMMAS_WORK,
        )
    })
}

/// The environment variable whose whole value a flag takes.
fn outside<'a>(script: &'a Script<'a>, at: &'a Use<'a>) -> Option<&'a str> {
    let origin = script.copies(at).last().filter(|_| at.role == Role::Flag)?;
    origin
        .value
        .variable()
        .filter(|_| origin.value.shape == Shape::Text)
}

/// How the environment variable of a known project is joined.
fn usual_separator<'a>(context: &Context<'a>, name: &str) -> Option<&'a str> {
    // A name such as GPU_ARCHS may be the script's own.
    let options = context
        .options
        .by_name
        .get(name)
        .filter(|_| context.is_projects_own(name))?;
    options
        .iter()
        .find(|it| it.via == Via::Env)?
        .separators
        .first()
        .copied()
}

/// A `setup.py` that puts a variable into one flag, although its name promises a list.
fn unsplit<'a>(_: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let origin = (is_target_flag(at) && script.root.file_name() == "setup.py")
        .then(|| script.copies(at).last())??;
    let name = origin
        .value
        .variable()
        .filter(|it| names_targets(it) && it.ends_with('S'))?;
    let message = format!("all of {name} goes into one flag, where only commas separate targets");
    let fault = Fault::at(script, at, message)
        .help("split it at semicolons, and give a flag for each target");
    script
        .text(origin)
        .starts_with("os.")
        .then(|| fault.weigh(Severity::Note))
}

/// A Python sequence of targets in the text of an option.
fn sequence<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let before = &script.command(at).source.text[..at.name.at];
    let function = last_word(before.trim_end_matches(['(', '"', '\'']));
    let is_printed = at.is_word || PRINTING_FUNCTIONS.contains(&function);
    let is_list = (is_printed || matches!(at.role, Role::Export(_)))
        && (names_targets(at.name.text) || context.is_list(script, at));
    (is_list && script.joining(at)? == Joining::Not).then(|| {
        let message = format!(
            "a Python sequence is printed into {}, brackets and all",
            at.name.text
        );
        Fault::at(script, at, message).help("join the targets")
    })
}

/// A list with a separator too many or too few.
fn spare<'a>(context: &Context<'a>, script: &'a Script<'a>, at: &'a Use<'a>) -> Found<'a> {
    let (source, value) = (script.command(at).source, &at.value);
    let is_split = value.separators.iter().any(|it| it.text == ";");
    let (item, message) = if script.is_cmake() {
        let item = value
            .items
            .iter()
            .find(|it| source.after(it.span().end).starts_with(", "));
        (
            item.filter(|it| is_split && !it.is_quoted)?,
            "this comma becomes part of the target's name",
        )
    } else if script.root.language == Language::Python {
        let touch = |pair: &&[Word]| {
            let gap = source
                .text
                .get(pair[0].span().end..pair[1].at)
                .unwrap_or_default();
            gap.contains(['"', '\'']) && gap.trim_matches(['"', '\'']).trim().is_empty()
        };
        (
            &value.items.windows(2).find(touch)?[0],
            "without a comma, Python joins this name to the next",
        )
    } else {
        // CMake skips an empty item, and other programs make a flag of it.
        let is_split_elsewhere = context
            .options
            .by_name
            .get(at.name.text)?
            .iter()
            .all(|it| it.via != Via::Cmake);
        let is_open = script.text(at).ends_with([';', ',']) && is_split_elsewhere;
        (
            value.items.last().filter(|_| is_open)?,
            "the separator after this target adds an empty one",
        )
    };
    Some(Fault::new(source, item.span(), message).help("put one separator between two targets"))
}

/// Weighs a CMake list by what the project that gets it does with it.
fn for_project<'a>(
    context: &Context<'a>,
    script: &'a Script<'a>,
    at: &Use,
    separator: &str,
    mut fault: Fault<'a>,
) -> Fault<'a> {
    let declares = |it: &&Command| {
        it.after("LIST_SEPARATOR")
            .is_some_and(|it| it.text == separator)
    };
    let is_declared = script.fed(script.command(at)).iter().any(declares);
    fault = fault.unless(is_declared, "LIST_SEPARATOR turns it into a semicolon");
    let callee = context.callees.of_option(script, at);
    // Any project of the tree may be the one that the script does not show, or a part of it.
    let reads = context.everywhere(at.name.text).filter(|(project, it)| {
        project.is_cmake() && !it.gives_value() && !matches!(callee, Callee::Other(_))
    });
    let commands = Vec::from_iter(reads.map(|(project, it)| (project, project.command(it))));
    let splits = commands.iter().any(|(_, it)| {
        it.is("separate_arguments")
            || it.is("string") && it.words.iter().skip(2).any(|word| word.text == ";")
    });
    fault = fault.unless(splits, "the project splits the list itself");
    let own = callee.own().map(|it| it.index);
    let reads_items = commands.iter().any(|(project, it)| {
        own == Some(project.index) && (it.is("list") || project.filters(it) || it.has("IN_LIST"))
    });
    fault.unless(separator == "," && !reads_items, COMMAS_WORK)
}

/// Another project's variable, split at a separator that it never has.
fn split<'a>(context: &Context<'a>, script: &'a Script<'a>, command: &'a Command<'a>) -> Found<'a> {
    let read = script
        .uses_in(command)
        .iter()
        .find(|it| it.role == Role::ReadEnvironment)?;
    let (_, call) = command.text().split_once(".split(")?;
    let usual = usual_separator(context, read.name.text)?;
    let separator = call
        .strip_prefix(['"', '\''])?
        .get(..1)
        .filter(|it| ",;".contains(it))?;
    let message = format!(
        "{} is joined with {usual:?}, so this list is one item",
        read.name.text
    );
    (separator != usual && !command.text().contains("replace"))
        .then(|| Fault::at(script, read, message).help(format!("split it at {usual:?}")))
}

/// A CMake list of flags in a variable that holds a command line.
fn in_flags<'a>(_: &Context<'a>, script: &'a Script<'a>, command: &'a Command<'a>) -> Found<'a> {
    let (write, reads) = script.uses_in(command).split_first()?;
    let name = write.name.text;
    if !name.starts_with("CMAKE_") || !name.ends_with("_FLAGS") || write.mode().is_none() {
        return None;
    }
    let is_list = |read: &&Use| {
        let last = script.reaching(read.name.text, read).into_iter().next();
        last.map(|it| script.command(it)).is_some_and(|it| {
            it.is("list")
                && script
                    .uses_in(it)
                    .iter()
                    .any(|it| is_target_flag(it) && it.value.is_copy)
        })
    };
    let read = reads
        .iter()
        .filter(|it| it.role == Role::Read)
        .find(is_list)?;
    let message = format!("the semicolons of this list of flags end up in {name}");
    Some(Fault::at(script, read, message).help("join it with spaces first"))
}
