//! Paths inside packages and folders, which are compared as text.

/// Where `relative` leads from the file `from`, with no `.` and no needless `..`.
pub(crate) fn resolve(from: &str, relative: &str) -> String {
    let folder = from.rfind('/').map_or("", |slash| &from[..=slash]);
    let joined = match relative.starts_with('/') {
        true => relative.to_owned(),
        false => format!("{folder}{relative}"),
    };
    let mut parts = Vec::new();
    for part in joined.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    let root = if joined.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// A path's package, if any, and the place that the file has once that is unpacked.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('!').unwrap_or(("", path))
}

/// The length of the folder or package that all `paths` lie in, with its separator.
pub(crate) fn shared_folder<'a>(mut paths: impl Iterator<Item = &'a str>) -> usize {
    let first = paths.next().unwrap_or_default().as_bytes();
    let shared = |path: &str| {
        let pairs = first.iter().zip(path.as_bytes());
        pairs.take_while(|(a, b)| a == b).count()
    };
    let length = paths.map(shared).min().unwrap_or(first.len());
    let separator = first[..length]
        .iter()
        .rposition(|byte| b"/!".contains(byte));
    separator.map_or(0, |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_against_the_folder_of_a_file() {
        assert_eq!(resolve("a/lib/x.so", "../.kpack/k"), "a/.kpack/k");
        assert_eq!(resolve("./x.so", "../k"), "../k");
        assert_eq!(resolve("/opt/lib/x.so", "./k"), "/opt/lib/k");
        assert_eq!(resolve("lib/x.so", "/opt//k"), "/opt/k");
    }

    #[test]
    fn the_shared_folder_ends_at_a_separator() {
        assert_eq!(shared_folder(["a/bc/x", "a/bd/x"].into_iter()), 2);
        assert_eq!(shared_folder(["w.whl!x"].into_iter()), 6);
        assert_eq!(shared_folder(["é", "è"].into_iter()), 0);
    }
}
