//! What CMake says that it builds, through its file API (`cmake-file-api(7)`).

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const API: &str = ".cmake/api/v1";
const CLIENT: &str = "client-hiparch";
const QUERIES: [&str; 2] = ["codemodel-v2", "cmakeFiles-v1"];

/// A configured project. Paths are absolute.
pub struct Codemodel {
    pub build: PathBuf,
    pub targets: Vec<Target>,
    /// The project's own CMake files.
    pub scripts: Vec<PathBuf>,
}

/// A library, a program or a custom target.
pub struct Target {
    pub name: String,
    /// What it links, and what its custom commands make.
    pub artifacts: Vec<PathBuf>,
    /// The `file:line` that defines it.
    pub place: Option<String>,
    /// Its compile flags, each with the `file:line` that added it, if CMake knows one.
    pub flags: Vec<(String, Option<String>)>,
}

#[derive(Deserialize)]
struct Model {
    paths: Paths,
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Paths {
    source: PathBuf,
    build: PathBuf,
}

#[derive(Deserialize)]
struct Configuration {
    targets: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    json_file: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TargetReply {
    name: String,
    artifacts: Vec<File>,
    sources: Vec<File>,
    backtrace: Option<usize>,
    backtrace_graph: Graph,
    compile_groups: Vec<Group>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    path: PathBuf,
    is_external: bool,
    is_generated: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Group {
    compile_command_fragments: Vec<Fragment>,
}

#[derive(Deserialize)]
struct Fragment {
    fragment: String,
    backtrace: Option<usize>,
}

#[derive(Default, Deserialize)]
struct Graph {
    nodes: Vec<Node>,
    files: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Node {
    file: usize,
    /// Negative for a deferred call.
    line: Option<i64>,
    parent: Option<usize>,
}

#[derive(Deserialize)]
struct Inputs {
    inputs: Vec<File>,
}

impl Codemodel {
    /// Asks the next configure for a description.
    pub fn request(build: &Path) -> Result<()> {
        let folder = build.join(API).join("query").join(CLIENT);
        fs::create_dir_all(&folder)
            .and_then(|()| {
                QUERIES
                    .iter()
                    .try_for_each(|query| fs::write(folder.join(query), ""))
            })
            .with_context(|| format!("cannot write in {}", build.display()))
    }

    pub fn read(build: &Path) -> Result<Self> {
        let folder = build.join(API).join("reply");
        let no_reply = || {
            format!(
                "CMake left no description of the build in {}",
                folder.display()
            )
        };
        let entries = fs::read_dir(&folder).with_context(no_reply)?.flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let newest = names
            .filter(|name| name.starts_with("index-"))
            .max()
            .with_context(no_reply)?;
        let index: Value = read_json(&folder, &newest)?;
        let [model, inputs] =
            QUERIES.map(|query| index["reply"][CLIENT][query]["jsonFile"].as_str());
        let Model {
            paths,
            configurations,
        } = read_json(&folder, model.with_context(no_reply)?)?;
        let Inputs { inputs } = read_json(&folder, inputs.with_context(no_reply)?)?;

        let references = configurations
            .iter()
            .flat_map(|configuration| &configuration.targets);
        let targets =
            references.map(|it| Ok(Target::new(read_json(&folder, &it.json_file)?, &paths)));
        let own = inputs
            .iter()
            .filter(|file| !file.is_external && !file.is_generated);
        let mut scripts: Vec<_> = own.map(|file| paths.source.join(&file.path)).collect();
        scripts.retain(|script| !script.starts_with(build.join(super::configure::PREFIX)));
        scripts.sort();
        scripts.dedup();
        Ok(Self {
            targets: targets.collect::<Result<_>>()?,
            scripts,
            build: paths.build,
        })
    }
}

impl Target {
    fn new(reply: TargetReply, paths: &Paths) -> Self {
        let place = |node: Option<usize>| reply.backtrace_graph.place(node?, &paths.source);
        let fragments = reply
            .compile_groups
            .iter()
            .flat_map(|group| &group.compile_command_fragments);
        let linked = reply
            .artifacts
            .iter()
            .map(|file| paths.build.join(&file.path));
        // A custom command shows as OUTPUT.rule. Its objects are judged where they are linked.
        let has_ending = |path: &Path, ending| path.extension().is_some_and(|own| own == ending);
        let rules = reply
            .sources
            .iter()
            .filter(|file| has_ending(&file.path, "rule"));
        let made = rules.map(|rule| paths.source.join(&rule.path).with_extension(""));
        Self {
            artifacts: linked
                .chain(made.filter(|file| !has_ending(file, "o")))
                .collect(),
            place: place(reply.backtrace),
            flags: fragments
                .map(|it| (it.fragment.clone(), place(it.backtrace)))
                .collect(),
            name: reply.name,
        }
    }
}

impl Graph {
    /// The innermost call in a file of the project's own.
    fn place(&self, node: usize, source: &Path) -> Option<String> {
        let node = self.nodes.get(node)?;
        let file = self.files.get(node.file)?;
        let is_own =
            file.is_relative() && !file.iter().any(|part| part == super::configure::PREFIX);
        match node.line {
            Some(line) if is_own && line > 0 => {
                Some(format!("{}:{line}", source.join(file).display()))
            }
            _ => self.place(node.parent?, source),
        }
    }
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    let path = folder.join(name);
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}
