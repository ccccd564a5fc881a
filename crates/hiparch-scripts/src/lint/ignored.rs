//! Options that are passed to a project which never reads them.

use std::cell::LazyCell;
use std::ops::{Deref, Range};

use super::flow::assignment::Assignment;
use super::flow::{LANGUAGE, LISTS, NEW, OLD, Project, Step};
use super::rename::callee::Callees;
use super::rename::mention::{Mention, Role, names_with, role_in_text};
use super::{Finding, Rule};
use crate::language::Language;
use crate::source::{Source, Standing};
use crate::word::{find_word, has_any, has_word};

/// What the standard names and their likely misspellings contain.
pub(crate) const STEMS: [&str; 2] = ["GPU_TARGET", "HIP_ARCH"];
/// Packages that are known not to load HIP's.
const PLAIN_PACKAGES: [&str; 7] = [
    "Threads", "OpenMP", "MPI", "Git", "GTest", "Python3", "Doxygen",
];
/// How many lines of a script may belong to one configure command.
const COMMAND_LINES: usize = 12;

pub(crate) fn check(sources: &[Source], projects: &[Project], callees: &Callees) -> Vec<Finding> {
    let readers: Vec<_> = projects
        .iter()
        .map(|project| LazyCell::new(move || Reader::of(project)))
        .collect();
    let never_expanded = LazyCell::new(|| {
        LISTS.map(|name| (!sources.iter().any(|source| expands(source, name))).then_some(name))
    });
    let mut findings = Vec::new();
    for (project, reader) in projects.iter().zip(&readers) {
        findings.extend(unread_defaults(project, reader));
    }
    for source in sources.iter().filter(|source| {
        source.standing == Standing::Selected && source.language != Language::CMake
    }) {
        let names = STEMS.map(|stem| names_with(stem, &source.text, 0..source.text.len()));
        for Mention { name, span } in names.into_iter().flatten() {
            let reader = || {
                callees
                    .of(source, span.start)
                    .map(|project| &*readers[project])
            };
            let fault = match role_in_text(source, &span) {
                Role::Passed => reader().and_then(|reader| {
                    reader.ignores(
                        name,
                        &source.text[source.paragraph(span.start, COMMAND_LINES)],
                    )
                }),
                Role::Environment
                    if is_exported_to_cmake(source, &span)
                        && never_expanded.contains(&Some(name))
                        && reader().is_some_and(|reader| !reader.is_open) =>
                {
                    let message = format!("CMake does not read {name} from the environment");
                    Some((message, format!("pass it as -D{name}=...")))
                }
                Role::Environment if LISTS.contains(&name) && lacks_dash_d(source, &span) => {
                    let message = format!("without -D, CMake takes {name}=... for a path");
                    Some((message, format!("pass it as -D{name}=...")))
                }
                _ => None,
            };
            if let Some((message, help)) = fault {
                findings.push(Finding::new(Rule::IgnoredOption, source, span, message).help(help));
            }
        }
    }
    findings
}

/// The project's own options that are for the other of CMake's two ways to build HIP.
fn unread_defaults<'a>(
    project: &Project,
    reader: &impl Deref<Target = Reader<'a>>,
) -> impl Iterator<Item = Finding> {
    LISTS.into_iter().filter_map(|name| {
        let is_use =
            |step: &&Step| has_word(step.text(), name) && !step.is(&["message", "if", "endif"]);
        let mut uses = project.steps.iter().filter(is_use);
        let step = uses.next().filter(|_| uses.next().is_none())?;
        let write = Assignment::of(step.call).filter(|write| write.name.text == name)?;
        let (is_other_way, what, wanted) = match name {
            LANGUAGE => (
                reader.finds_hip && !reader.enables_language && reader.lists == [name],
                "hip::device",
                NEW,
            ),
            _ => (
                reader.enables_language && !reader.finds_hip && reader.lists == [name],
                "the HIP language",
                LANGUAGE,
            ),
        };
        (is_other_way && step.ordered && !reader.is_open && !reader.finds_others).then(|| {
            let message = format!("{name} has no effect: {what} does not read it");
            Finding::new(
                Rule::IgnoredOption,
                step.source,
                write.name.span.clone(),
                message,
            )
            .help(format!("set {wanted}"))
        })
    })
}

/// Whether a file may read the environment variable `name`.
fn expands(source: &Source, name: &str) -> bool {
    let signs: &[&str] = match source.language {
        Language::CMake => &["ENV{"],
        _ => &[
            "$", "${", "$(", "%", "env{", "env:", "env.", "[\"", "['", "(\"", "('",
        ],
    };
    find_word(&source.text, name)
        .any(|at| signs.iter().any(|sign| source.text[..at].ends_with(sign)))
}

/// Whether the variable is set for a `cmake` command that follows, with no `-D` to pass it.
fn is_exported_to_cmake(source: &Source, span: &Range<usize>) -> bool {
    let reach = match source.before(span.start).trim_end().ends_with("export") {
        true => source.paragraph(span.start, COMMAND_LINES),
        false => source.statement(span.start),
    };
    let rest = &source.text[span.end..reach.end.max(span.end)];
    rest.starts_with('=')
        && rest.contains("cmake ")
        && !has_any(rest, &["gpu_targets", "hip_architectures"])
}

/// Whether `NAME=value` is a word of its own among the arguments of a configure command.
fn lacks_dash_d(source: &Source, span: &Range<usize>) -> bool {
    let lead = &source.text[source.statement(span.start).start..span.start];
    let command = lead.rsplit(['&', '|', ';']).next().unwrap_or_default();
    let mut words = command
        .split_whitespace()
        .skip_while(|&word| word == "$" || word == "RUN");
    words.next() == Some("cmake")
        && words.all(|word| !matches!(word, "-E" | "--build"))
        && lead.ends_with(char::is_whitespace)
        && source.quote_at(span.start).is_none()
        && source.after(span.end).starts_with('=')
}

/// What a project's CMake code can read.
struct Reader<'a> {
    files: Vec<&'a Source>,
    /// The standard names that it mentions.
    lists: Vec<&'static str>,
    finds_hip: bool,
    enables_language: bool,
    /// Whether it runs code that cannot be seen, which may read anything.
    is_open: bool,
    /// Whether it finds packages that may load HIP's or enable its language.
    finds_others: bool,
}

impl<'a> Reader<'a> {
    fn of(project: &Project<'a>) -> Self {
        let any = |test: &dyn Fn(&Step) -> bool| project.steps.iter().any(test);
        let computes_language = |step: &Step| {
            let words = step
                .call
                .words()
                .skip_while(|&word| step.is(&["project"]) && word != "LANGUAGES");
            step.is(&["project", "enable_language"])
                && words.into_iter().any(|word| word.contains('$'))
        };
        let is_plain = |step: &Step| {
            step.call
                .words()
                .take(1)
                .all(|name| PLAIN_PACKAGES.contains(&name))
        };
        let files = project.files();
        Self {
            lists: LISTS
                .into_iter()
                .filter(|list| files.iter().any(|file| has_word(&file.text, list)))
                .collect(),
            files,
            finds_hip: any(&|step| project.finds_hip(step)),
            enables_language: any(&|step| step.enables_hip_language() || computes_language(step)),
            is_open: !project.unparsed.is_empty() || any(&|step| step.opaque),
            finds_others: any(&|step| {
                step.is(&["find_package"]) && !is_plain(step) && !project.finds_hip(step)
            }),
        }
    }

    /// Why passing `name` has no effect, and what to pass. `command` is the text around it.
    fn ignores(&self, name: &str, command: &str) -> Option<(String, String)> {
        // Passing several names covers every kind of project, on purpose.
        let is_passed = |list: &str| {
            ["-D", "-D ", "\""]
                .iter()
                .any(|sign| command.contains(&format!("{sign}{list}")))
        };
        if self.lists.contains(&name) || LISTS.iter().any(|&list| list != name && is_passed(list)) {
            return None;
        }
        let (has_old, has_new) = (self.lists.contains(&OLD), self.lists.contains(&NEW));
        let reads_list = self.finds_hip || has_old || has_new;
        let letters = |name: &str| name.trim_start_matches("CMAKE_").replace('_', "");
        let is_near = |list: &&str| strsim::osa_distance(&letters(list), &letters(name)) <= 1;
        let message = match name {
            _ if self.is_open && LISTS.contains(&name) => return None,
            LANGUAGE if reads_list && !self.enables_language => {
                format!("{name} has no effect: the project does not enable the HIP language")
            }
            OLD | NEW if self.enables_language && !reads_list && !self.finds_others => {
                format!("{name} has no effect: the HIP language does not read it")
            }
            OLD | NEW | LANGUAGE => return None,
            _ if (reads_list || self.enables_language)
                && LISTS.iter().any(is_near)
                && !self.files.iter().any(|file| has_word(&file.text, name)) =>
            {
                format!("nothing in the project reads {name}")
            }
            _ => return None,
        };
        let wanted = match (reads_list, has_old && !has_new) {
            (true, true) => OLD,
            (true, false) => NEW,
            (false, _) => LANGUAGE,
        };
        Some((message, format!("pass {wanted}")))
    }
}
