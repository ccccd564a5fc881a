//! Follows `include`, `add_subdirectory` and calls of functions, without evaluating anything.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Branch, Project, Scripts, Step};
use crate::cmake::{Call, body_end};
use crate::source::Source;
use crate::word::has_any;

/// How deeply files and functions are followed. Deeper ones count as code that nothing runs.
const NESTING_LIMIT: usize = 200;

/// The projects of a tree. A file that nothing runs joins the nearest project above it.
pub(crate) fn projects<'a>(scripts: &'a Scripts<'a>) -> Vec<Project<'a>> {
    let mut tracers: Vec<Tracer> = Vec::new();
    let mut by_folder = HashMap::new();
    let mut reached = vec![false; scripts.files.len()];
    for (index, file) in scripts.files.iter().enumerate() {
        if reached[index] || !file.source.is_own() {
            continue;
        }
        let above = file
            .source
            .path
            .ancestors()
            .find_map(|folder| by_folder.get(folder).copied());
        let owner = above.filter(|_| !file.is_project()).unwrap_or_else(|| {
            if file.source.is_listfile() {
                by_folder.insert(file.source.folder(), tracers.len());
            }
            tracers.push(Tracer::new(scripts, file.source));
            tracers.len() - 1
        });
        let tracer = &mut tracers[owner];
        let frame = Frame {
            folder: file.source.folder(),
            ..tracer.frame(tracer.seen.is_empty())
        };
        tracer.run_file(index, frame);
        for index in tracer.fresh.drain(..) {
            reached[index] = true;
        }
    }
    tracers.into_iter().map(Tracer::finish).collect()
}

struct Tracer<'a> {
    scripts: &'a Scripts<'a>,
    project: Project<'a>,
    seen: HashSet<usize>,
    /// The files seen since the caller last asked.
    fresh: Vec<usize>,
    /// Bodies in order of definition, each until its first call.
    waiting: Vec<Option<Body<'a>>>,
    waiting_by_name: HashMap<String, usize>,
}

struct Body<'a> {
    source: &'a Source,
    calls: &'a [Call<'a>],
    is_function: bool,
    /// That of its definition. Each level of nested definitions is searched for its end again.
    nesting: usize,
}

/// What the calls of one file or body share.
#[derive(Clone, Copy)]
struct Frame<'a> {
    caller: Option<usize>,
    branch: Option<usize>,
    depth: usize,
    nesting: usize,
    scope: &'a Source,
    /// `CMAKE_CURRENT_SOURCE_DIR`.
    folder: &'a Path,
    ordered: bool,
}

impl<'a> Tracer<'a> {
    fn new(scripts: &'a Scripts<'a>, root: &'a Source) -> Self {
        let (steps, branches, unparsed, bodies) = Default::default();
        let project = Project {
            root,
            steps,
            branches,
            unparsed,
            bodies,
            uses_find_module: false,
        };
        let (seen, fresh, waiting, waiting_by_name) = Default::default();
        Self {
            scripts,
            project,
            seen,
            fresh,
            waiting,
            waiting_by_name,
        }
    }

    fn frame(&self, ordered: bool) -> Frame<'a> {
        let (scope, folder) = (self.project.root, self.project.folder());
        Frame {
            caller: None,
            branch: None,
            depth: 0,
            nesting: 0,
            scope,
            folder,
            ordered,
        }
    }

    fn finish(mut self) -> Project<'a> {
        // Running a body can define more of them.
        let mut next = 0;
        while let Some(body) = self.waiting.get_mut(next).map(Option::take) {
            if let Some(body) = body {
                self.run_body(body, self.frame(false));
            }
            next += 1;
        }
        self.project
    }

    fn run_file(&mut self, index: usize, mut frame: Frame<'a>) {
        if !self.seen.insert(index) {
            return;
        }
        self.fresh.push(index);
        let file = &self.scripts.files[index];
        if file.is_project() {
            frame.scope = file.source;
        }
        match &file.calls {
            Ok(calls) => self.run(file.source, calls, frame),
            Err(_) => self.project.unparsed.push(file.source),
        }
    }

    fn run_body(&mut self, body: Body<'a>, frame: Frame<'a>) {
        let depth = frame.depth + usize::from(body.is_function);
        let nesting = frame.nesting.max(body.nesting + 1);
        let frame = Frame {
            depth,
            nesting,
            ..frame
        };
        self.run(body.source, body.calls, frame);
    }

    fn run(&mut self, source: &'a Source, mut calls: &'a [Call<'a>], frame: Frame<'a>) {
        let (mut branch, mut open_blocks, mut statement) = (frame.branch, 0_usize, 0);
        while let Some((call, rest)) = calls.split_first() {
            calls = rest;
            let step = self.project.steps.len();
            if open_blocks == 0 {
                statement = step;
            }
            let current = branch.filter(|_| branch != frame.branch);
            match (&*call.name, current.map(|arm| &self.project.branches[arm])) {
                ("if", _) => branch = self.open(step, None, branch),
                ("elseif" | "else", Some(&Branch { chain, parent, .. })) => {
                    branch = self.open(chain, branch, parent)
                }
                ("endif", Some(arm)) => branch = arm.parent,
                ("function" | "macro", _) if frame.nesting < NESTING_LIMIT => {
                    calls = self.define(source, call, rest, frame.nesting)
                }
                _ => {}
            }
            match &*call.name {
                "if" | "foreach" | "while" | "block" => open_blocks += 1,
                "endif" | "endforeach" | "endwhile" | "endblock" => {
                    open_blocks = open_blocks.saturating_sub(1)
                }
                _ => {}
            }
            let Frame {
                caller,
                depth,
                scope,
                ordered,
                ..
            } = frame;
            self.project.steps.push(Step {
                source,
                call,
                caller,
                statement,
                branch,
                depth,
                scope,
                ordered,
                opaque: false,
            });
            self.project.uses_find_module |= needs_find_module(call);
            let inner = Frame {
                caller: Some(step),
                branch,
                nesting: frame.nesting + 1,
                ..frame
            };
            self.project.steps[step].opaque =
                frame.nesting >= NESTING_LIMIT || !self.follow(source, call, inner);
        }
    }

    /// Opens an arm whose condition is the next step.
    fn open(
        &mut self,
        chain: usize,
        previous: Option<usize>,
        parent: Option<usize>,
    ) -> Option<usize> {
        let condition = self.project.steps.len();
        self.project.branches.push(Branch {
            chain,
            condition,
            previous,
            parent,
        });
        Some(self.project.branches.len() - 1)
    }

    /// Sets a body aside until it is called, and returns the calls after it.
    fn define(
        &mut self,
        source: &'a Source,
        head: &Call,
        rest: &'a [Call<'a>],
        nesting: usize,
    ) -> &'a [Call<'a>] {
        let (calls, after) = rest.split_at(body_end(rest).unwrap_or(rest.len()));
        let name = head.words().next().unwrap_or_default().to_ascii_lowercase();
        self.project.bodies.insert(name.clone(), calls);
        self.waiting_by_name.insert(name, self.waiting.len());
        self.waiting.push(Some(Body {
            source,
            calls,
            is_function: head.name == "function",
            nesting,
        }));
        after
    }

    /// Runs what the call runs. False if that is code which cannot be seen.
    fn follow(&mut self, source: &'a Source, call: &Call, frame: Frame<'a>) -> bool {
        let target = call.words().next().unwrap_or_default();
        match &*call.name {
            "add_subdirectory" => {
                let Some(file) = self.locate(&format!("{target}/CMakeLists.txt"), source, frame)
                else {
                    return false;
                };
                let folder = self.scripts.files[file].source.folder();
                self.run_file(
                    file,
                    Frame {
                        folder,
                        depth: frame.depth + 1,
                        ..frame
                    },
                );
            }
            "include" if target.contains(['/', '.', '$']) => {
                let Some(file) = self.locate(target, source, frame) else {
                    return false;
                };
                self.run_file(file, frame);
            }
            // A module that the tree lacks is one of CMake's own, or an installed one.
            "include" => {
                if let Some(file) = self
                    .scripts
                    .module(&format!("{target}.cmake"), &source.path)
                {
                    self.run_file(file, frame);
                }
            }
            "fetchcontent_makeavailable" | "cpmaddpackage" => return false,
            name => {
                let waiting = self.waiting_by_name.get(name);
                if let Some(body) = waiting.and_then(|&body| self.waiting[body].take()) {
                    self.run_body(body, frame);
                }
            }
        }
        true
    }

    /// Finds a path that may start with a variable.
    fn locate(&self, path: &str, source: &Source, frame: Frame) -> Option<usize> {
        let (variable, rest) = match path.strip_prefix("${") {
            Some(reference) => reference.split_once('}')?,
            None => ("CMAKE_CURRENT_SOURCE_DIR", path),
        };
        let below = |folder: &Path| self.scripts.below(folder, rest);
        match variable {
            "CMAKE_CURRENT_SOURCE_DIR" => below(frame.folder),
            "CMAKE_CURRENT_LIST_DIR" => below(source.folder()),
            "CMAKE_SOURCE_DIR" => below(self.project.folder()),
            "PROJECT_SOURCE_DIR" => below(frame.scope.folder()),
            _ if rest == "/CMakeLists.txt" || !rest.starts_with('/') => None,
            _ => source.folder().ancestors().find_map(below),
        }
    }
}

/// Whether a call puts `FindHIP.cmake` in reach, or uses one of its macros.
fn needs_find_module(call: &Call) -> bool {
    call.name.starts_with("hip_add_")
        || call.words().take(2).any(|word| word == "CMAKE_MODULE_PATH")
            && call.words().any(|word| has_any(word, &["/hip", "{hip_"]))
}
