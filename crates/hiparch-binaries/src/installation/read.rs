//! Reads the given paths, and then the files on disk that those would load.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use hiparch_targets::Catalog;
use hiparch_targets::library::LibraryKind;

use super::naming::namings;
use super::needs::{Providers, is_rocm};
use super::search::{self, SearchPath};
use super::view::{Origins, View};
use super::{Installation, package};
use crate::{Depth, Ignore, Interest, Location, Node, Progress, Scanner, layout};

/// How to read an installation.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions<'a> {
    /// The files not to judge.
    pub ignore: Option<&'a Ignore>,
    /// Where to find the ROCm libraries that are needed and not in the input. Without it they
    /// stay unchecked.
    pub deps: Option<&'a SearchPath>,
    /// Whether to read the names of kernels too, which takes longer.
    pub kernels: bool,
    /// Counts the work.
    pub progress: Option<&'a Progress>,
}

/// What a scan keeps beyond device code.
impl Interest for Catalog {
    fn content(&self, path: &Location) -> bool {
        package::is_record(path) || layout::is_lazy_index(&path.file_name())
    }

    fn marker(&self, path: &Location) -> Option<&[u8]> {
        layout::marker(self, &path.file_name())
    }

    /// Up to ROCm 5 a program could take hipRTC from the runtime's own library.
    fn symbol(&self, name: &str) -> bool {
        name == "hiprtcCompileProgram"
    }
}

impl Installation {
    /// A scanner that finds all that [`Installation::new`] needs.
    pub fn scanner(catalog: &Catalog) -> Scanner<'_> {
        Scanner::new(catalog).depth(Depth::Payloads).tree(catalog)
    }

    /// Scans `paths`. For each library on disk it also scans the kpack archives and data
    /// directory that the library opens, and with [`ReadOptions::deps`] the libraries it needs.
    pub fn read(catalog: &Catalog, paths: &[impl AsRef<Path>], options: ReadOptions) -> Self {
        let mut scanner = Self::scanner(catalog).kernels(options.kernels);
        if let Some(progress) = options.progress {
            scanner = scanner.progress(progress);
        }
        let ignore = options.ignore.cloned().unwrap_or_default();
        let mut inventory = scanner.scan(paths);
        let mut walk = DependencyWalk {
            search: options.deps,
            read: paths
                .iter()
                .flat_map(|it| it.as_ref().canonicalize())
                .collect(),
            ..DependencyWalk::default()
        };
        let mut origins = Origins {
            given: paths.iter().map(Location::from).collect(),
            searched: options.deps.is_some(),
            ..Origins::default()
        };
        let preloaded = options.deps.iter().flat_map(|it| &it.preloaded);
        origins.preloaded = (preloaded.flat_map(|it| it.canonicalize()))
            .map(|it| as_given(&origins, &it).into())
            .collect();
        loop {
            let more = walk.follow(&View::new(catalog, &inventory, &ignore, &origins));
            if more.is_empty() {
                (origins.data, origins.with_dependencies) = (walk.data, walk.with_dependencies);
                origins.chosen = walk.chosen;
                return Self::with_origins(catalog, inventory, &ignore, &origins);
            }
            inventory.extend(scanner.scan(&more));
            origins
                .dependencies
                .extend(more.into_iter().map(Location::from));
        }
    }
}

/// Follows what scanned files refer to, a step at a time.
#[derive(Default)]
struct DependencyWalk<'a> {
    search: Option<&'a SearchPath>,
    /// The real paths of all that was scanned, or is about to be.
    read: HashSet<PathBuf>,
    /// The files whose references were followed, and the patterns that were expanded.
    followed: HashSet<Location>,
    /// By its real path: where each library was found, and the `RPATH` that it inherits from the
    /// files that led to it.
    found: HashMap<PathBuf, (PathBuf, Vec<PathBuf>)>,
    /// The data directories that variables name, for the libraries that turned up.
    data: HashMap<String, Location>,
    with_dependencies: Vec<Location>,
    chosen: HashSet<(Location, Location)>,
    next: Vec<PathBuf>,
}

impl DependencyWalk<'_> {
    /// The paths to scan next.
    fn follow(&mut self, view: &View) -> Vec<PathBuf> {
        let providers = self.search.map(|_| Providers::new(view));
        let roots = system_roots(view);
        // A whole system, such as an image, never loads this machine's libraries.
        let runs_here = |node: &Node| !roots.iter().any(|root| node.path.starts_with(root));
        if let Some(search) = self.search.filter(|_| view.linked().any(runs_here)) {
            for opened in &search.preloaded {
                self.add_library(opened, &[]);
            }
            // Their sonames decide what is still to be searched for.
            if !self.next.is_empty() {
                return std::mem::take(&mut self.next);
            }
        }
        for (file, path) in view.inventory.files.iter().zip(&view.paths) {
            if let Some(reference) = file.kpack.as_ref().filter(|_| !view.ignore.matches(path)) {
                self.follow_archives(path, &reference.search_paths);
            }
        }
        for node in view.linked() {
            if view.ignore.matches(&node.path) || !self.followed.insert(node.path.clone()) {
                continue;
            }
            if let Some(path) = node.path.on_disk() {
                self.follow_data(view, node, path);
            }
            if let Some(providers) = providers.as_ref().filter(|_| runs_here(node)) {
                self.follow_libraries(view, node, providers);
            }
        }
        std::mem::take(&mut self.next)
    }

    fn follow_archives(&mut self, host: &Location, patterns: &[String]) {
        for pattern in patterns.iter().filter(|_| host.on_disk().is_some()) {
            let pattern = host
                .ancestor(1)
                .join(pattern.replace(layout::GPU_IN_KPACK, "*"));
            if self.followed.insert(pattern.clone()) {
                let archives = search::expand(pattern.disk()).into_iter();
                let archives = archives.filter(|it| it.is_file());
                (archives.chain(search::barrier(pattern.disk()))).for_each(|it| self.add(it));
            }
        }
    }

    fn follow_data(&mut self, view: &View, node: &Node, path: &Path) {
        let library = view.library(&node.path).filter(|_| node.marked);
        let Some((library, data)) = library.and_then(|it| Some((it, it.data.as_ref()?))) else {
            return;
        };
        let named = self.search.and_then(|it| it.data.get(&library.name));
        let found = match named {
            Some(directory) => {
                let directory = as_given(view.origins, directory);
                self.data.insert(library.name.clone(), (&directory).into());
                Some(directory)
            }
            None => {
                let home = Location::from(path).ancestor(1);
                let places = || data.search.iter().map(|it| home.join(it));
                // Scanning a barrier reports it, where the data would otherwise count as missing.
                (places().find_map(|it| search::expand(it.disk()).pop()))
                    .or_else(|| places().find_map(|it| search::barrier(it.disk())))
            }
        };
        if let Some(directory) = found.filter(|it| it.is_dir()) {
            self.add(directory);
        }
    }

    /// Other libraries than ROCm's are followed too where the file or the user points at them,
    /// since a program often reaches ROCm through a backend of its own.
    fn follow_libraries(&mut self, view: &View, node: &Node, providers: &Providers) {
        let (Some(search), Some(linkage)) = (self.search, &node.linkage) else {
            return;
        };
        let real = node
            .path
            .on_disk()
            .and_then(|path| path.canonicalize().ok());
        let found = real.as_ref().and_then(|it| self.found.remove(it));
        let (opened, mut inherited) = found.unwrap_or((node.path.disk().into(), Vec::new()));
        // In a package, `$ORIGIN` leads to no directory on disk.
        let origin = real.as_ref().and_then(|_| search::origin(&opened, linkage));
        let first = search.first(&origin.unwrap_or(opened), linkage, &mut inherited);
        let is_in_rocm = view
            .library(&node.path)
            .is_some_and(|it| it.kind != LibraryKind::Other);
        for name in &linkage.needed {
            let is_rocm = is_rocm(view.catalog, name);
            let at_hand = providers.find(name, &node.path).is_some();
            if is_in_rocm && !is_rocm
                || at_hand && real.is_none()
                || view.ignore.matches(&name.into())
            {
                continue;
            }
            let in_system = || search.in_system(name, is_rocm).filter(|_| !at_hand);
            let preloaded = view.preloaded(name).map(|it| it.path.disk().to_owned());
            if let Some(opened) =
                preloaded.or_else(|| search::find(&first, name).or_else(in_system))
                && let Some(found) = self.add_library(&opened, &inherited)
            {
                log::debug!("{} needs {name}, which is {}", node.path, found.display());
                self.with_dependencies.push(node.path.clone());
                if !namings(&(&found).into()).is_empty() {
                    let library = as_given(view.origins, &found).into();
                    self.chosen.insert((node.path.clone(), library));
                }
            } else if is_rocm && !at_hand {
                log::debug!(
                    "{} needs {name}, which is in none of {first:?} and {:?}",
                    node.path,
                    search.system
                );
            }
        }
    }

    /// Returns the real path of the library that the linker opens as `opened`.
    fn add_library(&mut self, opened: &Path, inherited: &[PathBuf]) -> Option<PathBuf> {
        let real = opened.canonicalize().ok()?;
        (self.found.entry(real.clone())).or_insert_with(|| (opened.into(), inherited.into()));
        self.add(real.clone());
        Some(real)
    }

    fn add(&mut self, path: PathBuf) {
        if let Ok(real) = path.canonicalize()
            && !real.ancestors().any(|above| self.read.contains(above))
        {
            log::debug!("also reading {}", path.display());
            self.read.insert(real);
            self.next.push(path);
        }
    }
}

/// The top directories of the operating systems in the input.
fn system_roots(view: &View) -> Vec<Location> {
    let is_mark = |node: &&&Node| {
        matches!(&*node.path.file_name(), "os-release" | "ld.so.conf")
            && node.path.ancestor(1).file_name() == "etc"
    };
    let images = view.inventory.images.iter().map(|image| image.path.clone());
    let roots = view
        .nodes
        .iter()
        .filter(is_mark)
        .map(|node| node.path.ancestor(2));
    // This machine's own root is no other system.
    images
        .chain(roots)
        .filter(|root| *root != "/".into())
        .collect()
}

/// `path` as the scan spells it, if it lies below a given path.
fn as_given(origins: &Origins, path: &Path) -> PathBuf {
    let spelled = |given: &Location| {
        let (real, root) = (path.canonicalize().ok()?, given.disk().canonicalize().ok()?);
        Some(given.disk().join(real.strip_prefix(root).ok()?))
    };
    (origins.given.iter().find_map(spelled)).unwrap_or_else(|| path.into())
}
