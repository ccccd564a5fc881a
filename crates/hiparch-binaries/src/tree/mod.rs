//! The scanned files as a program sees them: an image's layers merged, and links followed.

pub(crate) mod image;
mod links;

use std::collections::{HashMap, HashSet};

pub use self::image::Image;
use crate::{Container, Location, Member};

/// What a scan keeps for the [`Tree`], beyond the name and size of each file.
pub trait Interest: Sync {
    /// Whether to keep the bytes of the file at `path`, if it has at most 16 MiB.
    fn content(&self, _path: &Location) -> bool {
        false
    }

    /// The bytes to look for in the file at `path`, for [`Node::marked`].
    fn marker(&self, _path: &Location) -> Option<&[u8]> {
        None
    }

    /// Whether to list the imported symbol `name` in [`Linkage::imports`].
    fn symbol(&self, _name: &str) -> bool {
        false
    }
}

/// A file or link, with or without device code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Where a program sees it. In an image that is `image.tar!opt/rocm/lib/libx.so`.
    pub path: Location,
    /// Where its bytes are, which is the [`File::path`](crate::File::path).
    pub stored: Location,
    /// The uncompressed size, which is 0 for a link.
    pub size: u64,
    /// Its uncompressed bytes, if [`Interest::content`] asked for them.
    pub content: Option<Vec<u8>>,
    /// Whether it holds the [`Interest::marker`]. Device code may be left unsearched.
    pub marked: bool,
    /// Whether it is an SQLite database, whose pages may cut code into pieces.
    pub is_database: bool,
    /// Set for a 64-bit ELF file or a PE file that is linked dynamically.
    pub linkage: Option<Box<Linkage>>,
    /// Set for a link.
    pub link: Option<Link>,
    /// Only while a tree is built: it keeps directories apart from its nodes.
    pub(crate) is_directory: bool,
}

/// Where a link leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// A symbolic link in an archive, as it is spelled.
    Symbolic(Vec<u8>),
    /// A hard link in an archive, by the name of the member that has the content.
    Hard(Vec<u8>),
    /// A symbolic link on disk: each further link on its way, then the file or directory that it
    /// leads to. Empty if there is none.
    Route(Vec<Location>),
}

/// What the dynamic loader reads in a library or program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Linkage {
    /// `DT_SONAME`.
    pub soname: Option<String>,
    /// `DT_NEEDED`, or the DLLs that are imported, delayed ones included.
    pub needed: Vec<String>,
    /// The directories of `DT_RPATH`, with `$ORIGIN` as it is spelled.
    pub rpath: Vec<String>,
    /// The same for `DT_RUNPATH`.
    pub runpath: Vec<String>,
    /// The undefined symbols of an ELF file that [`Interest::symbol`] asked for.
    pub imports: Vec<String>,
    /// A hash of each symbol that an ELF file exports, if the scan was asked for kernels.
    pub exports: Vec<u32>,
}

/// Every file and link that a program would find in the scanned paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tree {
    nodes: Vec<Node>,
    by_path: HashMap<Location, usize>,
    /// Every directory, even an empty one.
    directories: HashSet<Location>,

    /// The path of each node that is stored elsewhere.
    moved: HashMap<Location, Location>,
    /// The directories that were given, and where each really is.
    roots: Vec<(Location, Location)>,
}

impl Tree {
    pub(crate) fn of(nodes: Vec<Node>) -> Self {
        let mut tree = Self::default();
        tree.by_path.reserve(nodes.len());
        nodes.into_iter().for_each(|node| tree.add(node));
        tree
    }

    /// The files and links, in the order of the inputs and by path within one input.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The file or link at exactly `path`.
    pub fn get(&self, path: &Location) -> Option<&Node> {
        self.by_path.get(path).map(|at| &self.nodes[*at])
    }

    /// Where a program sees the file that is `stored` there.
    pub fn seen(&self, stored: &Location) -> Location {
        self.moved.get(stored).unwrap_or(stored).clone()
    }

    /// Every directory, by its real path.
    pub(crate) fn directories(&self) -> &HashSet<Location> {
        &self.directories
    }

    /// Takes each file to be stored where it is seen.
    pub(crate) fn forget_layers(&mut self) {
        self.moved.clear();
        for node in &mut self.nodes {
            node.stored.clone_from(&node.path);
        }
    }

    /// Removes the nodes for which `keep` is false. Their directories stay.
    pub(crate) fn retain(&mut self, keep: impl FnMut(&Node) -> bool) {
        self.by_path.clear();
        self.moved.clear();
        let nodes = std::mem::take(&mut self.nodes).into_iter();
        nodes.filter(keep).for_each(|node| self.add(node));
    }

    /// Adds the files of another scan.
    pub(crate) fn extend(&mut self, other: Self) {
        if *self == Self::default() {
            *self = other;
            return;
        }
        self.roots.extend(other.roots);
        self.directories.extend(other.directories);
        other.nodes.into_iter().for_each(|node| self.add(node));
    }

    /// Whether the tar archive at `path` has any member.
    fn has_members(&self, path: &Location) -> bool {
        (self.directories).contains(&path.member(Member::new(Container::Tar, "")))
    }

    /// The path on this machine `real`, as each given directory around it spells it.
    pub(crate) fn spellings(&self, real: &Location) -> impl Iterator<Item = Location> {
        (self.roots.iter()).filter_map(|(given, root)| real.rebase(root, given))
    }

    /// The directories that were given.
    pub(crate) fn given_directories(&self) -> impl Iterator<Item = &Location> {
        self.roots.iter().map(|(given, _)| given)
    }

    pub(crate) fn add_root(&mut self, given: Location, real: Location) {
        self.roots.push((given, real));
    }

    /// Adds `node`, unless its path is taken.
    fn add(&mut self, node: Node) {
        // The directories above a known one are known too.
        let own = node.is_directory.then(|| node.path.clone());
        (own.into_iter().chain(node.path.parents())).all(|it| self.directories.insert(it));
        if node.is_directory {
            return;
        }
        let at = self.nodes.len();
        if *self.by_path.entry(node.path.clone()).or_insert(at) != at {
            return;
        }
        if node.path != node.stored {
            self.moved.insert(node.stored.clone(), node.path.clone());
        }
        self.nodes.push(node);
    }
}
