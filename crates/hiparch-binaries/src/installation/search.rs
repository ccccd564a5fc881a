//! Where the dynamic linker looks for a library, as `ld.so(8)` describes it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use globset::Glob;
use hiparch_targets::Catalog;

use crate::{Linkage, scan};

/// `include` lines are followed this deep, which also ends loops.
const INCLUDE_DEPTH: usize = 8;

/// Where the distribution's own libraries lie.
const SYSTEM: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];

/// The directories in which a program on this machine finds its libraries and their data.
#[derive(Clone, Debug, Default)]
pub struct SearchPath {
    /// `LD_LIBRARY_PATH`, or on Windows `PATH`.
    variable: Vec<PathBuf>,
    pub(super) system: Vec<PathBuf>,
    /// The libraries that the linker loads into every program, before it looks for any other.
    pub(super) preloaded: Vec<PathBuf>,
    /// The data directories that variables name, by library.
    pub(super) data: HashMap<String, PathBuf>,
}

impl SearchPath {
    /// The search of this machine, in the environment that `variable` reads.
    pub fn new(catalog: &Catalog, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let set = |name: &str| variable(name).filter(|value| !value.is_empty());
        let list = set(if cfg!(windows) {
            "PATH"
        } else {
            "LD_LIBRARY_PATH"
        });
        let data = catalog.libraries().iter().filter_map(|library| {
            let directory = set(library.data.as_ref()?.variable.as_ref()?)?;
            Some((library.name.clone(), directory.into()))
        });
        // The linker reads a cache, which ldconfig makes from this file and the fixed directories.
        let mut system = configured(Path::new("/etc/ld.so.conf"), INCLUDE_DEPTH);
        system.extend(SYSTEM.map(PathBuf::from));
        // glibc takes a semicolon for a separator too.
        let list = list.map(|it| match it.to_str() {
            Some(text) if cfg!(unix) => text.replace(';', ":").into(),
            _ => it,
        });
        let mut search = Self {
            variable: list.iter().flat_map(std::env::split_paths).collect(),
            system,
            preloaded: Vec::new(),
            data: data.collect(),
        };
        let lists = [
            set("LD_PRELOAD").and_then(|it| it.into_string().ok()),
            fs::read_to_string("/etc/ld.so.preload").ok(),
        ];
        let lines = lists.iter().flatten().flat_map(|it| it.lines());
        let names = (lines.filter(|it| cfg!(unix) && !it.starts_with('#')))
            .flat_map(|it| it.split([' ', '\t', ':']));
        search.preloaded = names.filter_map(|it| search.preload(it)).collect();
        search
    }

    /// The file that an item of `LD_PRELOAD` names. The linker goes on without one that it lacks.
    fn preload(&self, name: &str) -> Option<PathBuf> {
        match name.contains('/') {
            true => with_lib(name).into_iter().find(|it| is_loadable(it)),
            false => find(&self.variable, name).or_else(|| find(&self.system, name)),
        }
    }

    /// The directories that come before the system's, for a file that lies in `origin`.
    /// `inherited` has the `RPATH` of the files that led to this one, and gains its own.
    pub(super) fn first(
        &self,
        origin: &Path,
        linkage: &Linkage,
        inherited: &mut Vec<PathBuf>,
    ) -> Vec<PathBuf> {
        let expand =
            |entry: &String| with_lib(&substitute(entry, "ORIGIN", &origin.to_string_lossy()));
        let mut directories = Vec::new();
        // A RUNPATH turns off every RPATH.
        if linkage.runpath.is_empty() {
            inherited.splice(0..0, linkage.rpath.iter().flat_map(expand));
            directories.clone_from(inherited);
        }
        directories.extend(cfg!(windows).then(|| origin.to_owned()));
        directories.extend_from_slice(&self.variable);
        directories.extend(linkage.runpath.iter().flat_map(expand));
        directories
    }

    /// The library `name` in the system's directories. Of what is not ROCm's, only a library that
    /// was installed beside the distribution's, as in `/usr/local/lib`, is worth reading.
    pub(super) fn in_system(&self, name: &str, is_rocm: bool) -> Option<PathBuf> {
        find(&self.system, name)
            .filter(|it| is_rocm || !SYSTEM.iter().any(|own| it.starts_with(own)))
    }
}

/// The first library `name` in `directories`. The linker passes over one for another CPU, so that
/// is only taken if there is no other, as in a cross build.
pub(super) fn find(directories: &[PathBuf], name: &str) -> Option<PathBuf> {
    let places = directories.iter().map(|it| it.join(name));
    let mut loadable = places.filter(|it| is_loadable(it));
    let first = loadable.next()?;
    let machine = |path: &Path| elf_start(path).map(|it| [it[18], it[19]]);
    let own = std::env::current_exe().ok().and_then(|it| machine(&it));
    let is_own = |path: &PathBuf| machine(path).is_none_or(|it| Some(it) == own);
    match is_own(&first) {
        true => Some(first),
        false => loadable.find(is_own).or(Some(first)),
    }
}

/// The linker passes over a library for 32-bit programs.
fn is_loadable(path: &Path) -> bool {
    path.is_file() && elf_start(path).is_none_or(|it| it[4] != 1)
}

/// The header of an ELF file, up to its machine.
fn elf_start(path: &Path) -> Option<[u8; 20]> {
    let mut start = [0; 20];
    fs::File::open(path).ok()?.read_exact(&mut start).ok()?;
    start.starts_with(b"\x7fELF").then_some(start)
}

/// What `$LIB` stands for is fixed when glibc is built, and differs by distribution.
fn with_lib(entry: &str) -> Vec<PathBuf> {
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    let all = [&multiarch, "lib64", "lib"].map(|it| PathBuf::from(substitute(entry, "LIB", it)));
    let mut all = Vec::from(all);
    all.dedup();
    all
}

/// What `$ORIGIN` stands for in the file that is opened as `path`. The kernel follows a link to a
/// program, but the linker keeps the path by which it found a library.
pub(super) fn origin(path: &Path, linkage: &Linkage) -> Option<PathBuf> {
    let is_library = linkage.soname.is_some() || scan::is_binary(&path.into());
    let path = match is_library {
        true => std::path::absolute(path),
        false => path.canonicalize(),
    };
    path.ok()?.parent()?.canonicalize().ok()
}

/// The directory that keeps this user from seeing whether anything matches `pattern`.
pub(super) fn barrier(pattern: &Path) -> Option<PathBuf> {
    let fixed = (pattern.ancestors()).find(|it| !it.to_string_lossy().contains('*'))?;
    let is_denied = fs::read_dir(fixed).is_err_and(|it| it.kind() == ErrorKind::PermissionDenied);
    (fixed.ancestors().filter(|_| is_denied)).find_map(|it| it.is_dir().then(|| it.into()))
}

fn substitute(entry: &str, name: &str, value: &str) -> String {
    (entry.replace(&format!("${{{name}}}"), value)).replace(&format!("${name}"), value)
}

/// The directories that a file in the format of `ld.so.conf` lists.
fn configured(file: &Path, depth: usize) -> Vec<PathBuf> {
    let mut directories = Vec::new();
    for line in fs::read_to_string(file).unwrap_or_default().lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        match line.split_once(char::is_whitespace) {
            Some(("include", patterns)) if depth > 0 => {
                let files = patterns
                    .split_whitespace()
                    .flat_map(|it| expand(&file.with_file_name(it)));
                directories.extend(files.flat_map(|file| configured(&file, depth - 1)));
            }
            _ => directories.extend(line.starts_with('/').then(|| line.into())),
        }
    }
    directories
}

/// The existing paths that `pattern` matches, in order. Each of its parts may hold a `*`.
pub(super) fn expand(pattern: &Path) -> Vec<PathBuf> {
    let has_wildcard = pattern.to_string_lossy().contains('*');
    let (Some(parent), Some(name), true) = (pattern.parent(), pattern.file_name(), has_wildcard)
    else {
        return Vec::from_iter(pattern.exists().then(|| pattern.into()));
    };
    let Ok(glob) = Glob::new(&name.to_string_lossy()).map(|it| it.compile_matcher()) else {
        return Vec::new();
    };
    let entries = expand(parent)
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    let mut paths: Vec<_> = entries
        .filter(|it| glob.is_match(it.file_name()))
        .map(|it| it.path())
        .collect();
    paths.sort();
    paths
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_run_path_may_hold_the_loaders_tokens() {
        let linkage = Linkage {
            runpath: vec!["$ORIGIN".into(), "${ORIGIN}/../$LIB".into()],
            ..Linkage::default()
        };
        let found = SearchPath::default().first(Path::new("/a"), &linkage, &mut Vec::new());
        assert_eq!(found[0], Path::new("/a"));
        assert_eq!(found[2..], ["/a/../lib64", "/a/../lib"].map(PathBuf::from));
    }

    #[test]
    fn a_library_beside_the_distributions_is_found() {
        let local = tempfile::tempdir().unwrap();
        let library = local.path().join("libggml-hip.so");
        fs::write(&library, "").unwrap();
        let mut search = SearchPath::new(&Catalog::builtin(), |_| None);
        search.system.insert(0, local.path().into());
        assert_eq!(search.in_system("libggml-hip.so", false), Some(library));
        assert_eq!(search.in_system("libc.so.6", false), None);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn a_library_for_another_cpu_is_the_last_choice() {
        let root = tempfile::tempdir().unwrap();
        let directories = [183, 62].map(|machine| {
            let directory = root.path().join(machine.to_string());
            let mut library = hiparch_fixtures::host(&[]);
            library[18] = machine;
            fs::create_dir(&directory).unwrap();
            fs::write(directory.join("libk.so"), library).unwrap();
            directory
        });
        for count in [1, 2] {
            let found = find(&directories[..count], "libk.so");
            assert_eq!(found, Some(directories[count - 1].join("libk.so")));
        }
    }

    #[test]
    fn includes_are_read_in_order_and_loops_end() {
        let etc = tempfile::tempdir().unwrap();
        fs::create_dir(etc.path().join("d")).unwrap();
        for (name, text) in [
            ("ld.so.conf", "# a comment\ninclude d/*.conf\n/last # too\n"),
            ("d/b.conf", "/opt/rocm/lib\r\n"),
            ("d/a.conf", "/first\n"),
            ("d/c.txt", "/never\n"),
            ("loop.conf", "include loop.conf\n"),
        ] {
            fs::write(etc.path().join(name), text).unwrap();
        }
        let found = |name| configured(&etc.path().join(name), INCLUDE_DEPTH);
        assert_eq!(
            found("ld.so.conf"),
            ["/first", "/opt/rocm/lib", "/last"].map(PathBuf::from)
        );
        assert!(found("loop.conf").is_empty());
    }
}
