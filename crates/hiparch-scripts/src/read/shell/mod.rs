//! Shell commands, in a script or inside a file of another language.

mod split;

use hiparch_targets::fixed::scripts::{
    CONTAINER_ENGINES, DOCKER_INSTRUCTIONS, GPU_DEVICE, WRAPPERS,
};

use super::builder::{Builder, assignment};
use crate::facts::{Command, Mode, Quoting, Role, Shape, Value, Word};
use crate::language::Language;
use crate::word::{base_name, first_word, has_part, is_among, is_name, looks_like_target};
pub(super) use split::Syntax;
use split::{Splitter, here_document};

/// The words of the languages themselves that may precede a command's program.
const LEADS: [&str; 9] = ["then", "do", "else", "!", "{", "$", "RUN", "if", "elif"];

/// Reads each line apart, so that an apostrophe in a sentence opens no quote.
pub(super) fn read_lines<'a>(out: &mut Builder<'a>, text: Word<'a>, syntax: Syntax) {
    text.joined_lines().for_each(|line| read(out, line, syntax));
}

/// Reads commands whose working directory does not outlast them.
pub(super) fn read_subshell<'a>(out: &mut Builder<'a>, text: Word<'a>, syntax: Syntax) {
    out.command(text.at..text.at, "(", Vec::new());
    read(out, text, syntax);
    out.command(text.at..text.at, ")", Vec::new());
}

/// Marks the commands that `read` adds as those of an image build.
pub(super) fn as_image<'a>(out: &mut Builder<'a>, read: impl FnOnce(&mut Builder<'a>)) {
    let first = out.script.commands.len();
    read(out);
    out.script.commands[first..]
        .iter_mut()
        .for_each(|it| it.is_in_image = true);
}

/// Reads a string that is given to a shell, perhaps after its variables are expanded.
pub(super) fn read_string<'a>(out: &mut Builder<'a>, string: Word<'a>, is_pasted: bool) {
    let first = out.script.commands.len();
    read_subshell(
        out,
        Word {
            is_quoted: false,
            ..string
        },
        Syntax::Posix,
    );
    for command in &mut out.script.commands[first..] {
        command.is_pasted |= is_pasted;
    }
}

pub(super) fn read<'a>(out: &mut Builder<'a>, text: Word<'a>, syntax: Syntax) {
    let floor = out.enter();
    let mut splitter = Splitter {
        rest: text.text,
        syntax,
    };
    let (mut subshells, mut in_pattern, mut follows_test) = (0, false, false);
    while !splitter.rest.is_empty() {
        let (words, end) = splitter.command();
        let words: Vec<_> = words.into_iter().map(|word| text.part(word)).collect();
        let first = words.first().map_or("", |word| word.text);
        let document = here_document(&words, splitter.rest).filter(|_| end == "\n");
        let has_blocks = matches!(syntax, Syntax::Posix | Syntax::Folded);
        if has_blocks && first == "else" {
            out.command(words[0].span(), "else", Vec::new());
            out.open_else();
        }
        command(out, &words, syntax);
        if std::mem::take(&mut follows_test) {
            out.close_if();
        }
        match (first, end) {
            _ if !has_blocks => {}
            ("if" | "case", _) => out.open_if(),
            ("elif", _) => out.open_else(),
            ("fi", _) => out.close_if(),
            ("esac", _) => {
                (0..=u8::from(std::mem::take(&mut in_pattern))).for_each(|_| out.close_if())
            }
            ("[" | "[[" | "test", "&&" | "||") => {
                out.open_if();
                follows_test = true;
            }
            (_, ")") if subshells == 0 && !words.is_empty() => {
                out.current().words = words;
                out.open_if();
                in_pattern = true;
            }
            (_, ";;") if std::mem::take(&mut in_pattern) => out.close_if(),
            _ => {}
        }
        // A function is taken to leave the working directory as it found it.
        let is_last = |brace| {
            out.script
                .commands
                .last()
                .is_some_and(|it| it.text().ends_with(brace))
        };
        if end == "(" || first == "{" || !first.is_empty() && is_last(" {") {
            subshells += usize::from(end == "(");
            out.command(text.at..text.at, "(", Vec::new());
        } else if end == ")" && subshells > 0 || first == "}" {
            subshells -= usize::from(first != "}");
            out.command(text.at..text.at, ")", Vec::new());
        }
        // A here-document is read apart, so that its apostrophes open no quote in the script.
        if let Some(length) = document {
            let document = text.part(splitter.take(length));
            match document.text.trim_start().starts_with("FROM ") && document.text.contains("RUN ")
            {
                true => as_image(out, |out| read_lines(out, document, Syntax::Folded)),
                false => read(out, document, syntax),
            }
        }
    }
    out.leave(floor);
}

/// Adds one simple command.
pub(super) fn command<'a>(out: &mut Builder<'a>, words: &[Word<'a>], syntax: Syntax) {
    let (Some(first), Some(last)) = (words.first(), words.last()) else {
        return;
    };
    // Docker takes its instructions in any letter case.
    let is_docker = out.source.language == Language::Docker;
    let instruction = DOCKER_INSTRUCTIONS
        .iter()
        .copied()
        .find(|it| is_docker && it.eq_ignore_ascii_case(first.text));
    let is_lead = |(index, word): &(usize, &Word)| {
        let is_option_of_wrapper = *index > 0 && word.text.starts_with("--");
        LEADS.contains(&word.text)
            || *index == 0 && instruction == Some("RUN")
            || WRAPPERS.contains(&word.text)
            || assignment(**word).is_some()
            || is_option_of_wrapper
    };
    let (leads, rest) = words.split_at(words.iter().enumerate().take_while(is_lead).count());
    // A fragment of a command starts with an option.
    let program = rest
        .first()
        .filter(|it| !it.text.trim_start_matches(['"', '\'']).starts_with('-'));
    let arguments = &rest[usize::from(program.is_some())..];
    let arguments: Vec<_> = arguments.iter().map(|word| word.unquoted()).collect();
    let name = program.map_or("", |word| {
        base_name(word.text).trim_start_matches(['@', '%'])
    });
    let name = instruction
        .filter(|_| leads.is_empty() && syntax == Syntax::Plain)
        .unwrap_or(name);
    out.command(first.at..last.span().end, name, arguments.clone())
        .is_shell = !matches!(syntax, Syntax::Batch | Syntax::Plain);
    let scope = |is_exported| -> Scope {
        if is_exported {
            Role::Export
        } else {
            Role::Assign
        }
    };
    for &word in leads {
        variable(
            out,
            word,
            scope(program.is_some() || syntax == Syntax::Plain),
            Mode::Plain,
        );
    }
    let is_export = is_among(name, "export ENV setenv") || name.eq_ignore_ascii_case("set");
    match (program, &arguments[..]) {
        // PowerShell's `$env:NAME = value`.
        (Some(&target), _) if syntax == Syntax::PowerShell && target.text.starts_with('$') => {
            let name = target.text[1..]
                .trim_start_matches("env:")
                .trim_start_matches("Env:");
            let text = Word::new(&out.source.text, target.part(name).at..last.span().end);
            let (name, rest) = text.text.split_at(first_word(name).len());
            if let Some(value) = rest.trim_start().strip_prefix('=') {
                let role = scope(text.at > target.at + 1)(Mode::Plain);
                set(out, text.part(name), text.part(value).trim(), role);
            }
            out.options(text);
        }
        (_, [name, value, ..])
            if is_name(name.text)
                && is_among(&out.current().program, "ENV setenv global define") =>
        {
            let value = Word::new(
                &out.source.text,
                value.at - usize::from(value.is_quoted)..last.span().end,
            );
            set(out, *name, value, scope(is_export)(Mode::Plain));
            out.options(value);
        }
        (_, [variable, Word { text: "in", .. }, items @ ..]) if name == "for" => {
            let mut value = Value {
                shape: Shape::Computed,
                span: variable.span().end..last.span().end,
                ..Value::default()
            };
            for item in items.iter().map(|&item| Value::of(item)) {
                value.items.extend(item.items);
                value.inputs.extend(item.inputs);
            }
            out.add(*variable, Role::Assign(Mode::Plain), value);
            items.iter().for_each(|&item| out.reads(item));
        }
        _ if name == "ARG" => {
            for &word in &arguments {
                if is_name(word.text) {
                    out.mention(word, Role::Assign(Mode::Default));
                }
                variable(out, word, Role::Assign, Mode::Default);
            }
        }
        _ if is_export || is_among(name, "local readonly declare") => {
            for &word in &arguments {
                if is_name(word.text) {
                    out.mention(word, Role::Read);
                }
                variable(out, word, scope(is_export), Mode::Plain);
            }
        }
        _ => {
            program.into_iter().for_each(|&word| out.options(word));
            let is_shell = |it: &Word| is_among(base_name(it.text), "sh bash");
            match (rest, &arguments[..]) {
                ([.., shell, option, quoted], [outer @ .., script])
                    if is_shell(shell) && option.text.ends_with('c') && script.is_quoted =>
                {
                    out.arguments(outer);
                    let (is_bare, next) = (
                        starts_bare_container(out.current()),
                        out.script.commands.len(),
                    );
                    read_string(out, *script, quoted.text.starts_with('"'));
                    out.script.commands[next..]
                        .iter_mut()
                        .for_each(|it| it.is_in_container |= is_bare);
                }
                _ => out.arguments(&arguments),
            }
        }
    }
}

/// Whether a command starts a container that sees no GPU.
fn starts_bare_container(command: &Command) -> bool {
    let may_give_gpu = |it: &Word| {
        it.text.contains(GPU_DEVICE)
            || it.text == "--privileged"
            || it.text.starts_with('$') && !it.text.contains('/') && !has_part(it.text, "image")
    };
    command.is(CONTAINER_ENGINES)
        && command.word(0) == "run"
        && !command.words.iter().any(may_give_gpu)
}

/// [`Role::Assign`] or [`Role::Export`].
type Scope = fn(Mode) -> Role;

/// Adds a word that may be `NAME=value`.
fn variable<'a>(out: &mut Builder<'a>, word: Word<'a>, scope: Scope, mode: Mode) {
    // systemd writes `Environment="NAME=value"`.
    let inner = word
        .text
        .strip_prefix("Environment=")
        .map(|it| word.part(it).unquoted());
    if let Some((name, value)) = inner.and_then(assignment) {
        set(out, name, value, Role::Export(mode));
    } else if let Some((name, value)) = assignment(word) {
        let appends = word.text[name.text.len()..].starts_with('+');
        let mode = if appends { Mode::Append } else { mode };
        set(out, name, value, scope(mode));
    }
    out.options(word);
}

fn set<'a>(out: &mut Builder<'a>, name: Word<'a>, word: Word<'a>, role: Role) {
    let mut value = match word.text.trim_start_matches('@').strip_prefix('(') {
        Some(array) => {
            let items = array.split(|c: char| c.is_whitespace() || "\"')},;".contains(c));
            let items = items.filter(|item| looks_like_target(item));
            Value {
                items: items.map(|item| word.part(item)).collect(),
                separators: Vec::new(),
                shape: Shape::Sequence,
                ..Value::of(word)
            }
        }
        None => Value::of(word.unquoted()),
    };
    if value.quoting == Quoting::Bare && word.text.starts_with(['"', '\'']) {
        value.quoting = Quoting::Outer;
    }
    let has_default =
        word.text.trim_start_matches('"').starts_with("${") && word.text.contains(":-");
    let role = match role {
        Role::Export(_) if has_default => Role::Export(Mode::Default),
        _ if has_default => Role::Assign(Mode::Default),
        _ => role,
    };
    out.add(name, role, value).is_word = true;
}
