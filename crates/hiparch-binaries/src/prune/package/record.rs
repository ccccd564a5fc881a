//! A Python distribution's `RECORD`: a CSV row of path, hash and size for each file.
//!
//! See <https://packaging.python.org/specifications/recording-installed-packages/>.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Read};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use crate::prune::encode::Hashing;
use crate::verify::place::resolve;

/// By path in the wheel or folder, a file's new hash and size, or `None` if it is gone.
pub(in crate::prune) type Updates = HashMap<String, Option<String>>;

pub(in crate::prune) fn is_record(name: &str) -> bool {
    name.ends_with(".dist-info/RECORD")
}

/// The hash and size fields for `content`.
pub(in crate::prune) fn fields(content: impl Read) -> io::Result<String> {
    let mut hash = Hashing(Sha256::new(), io::sink());
    let size = io::copy(&mut BufReader::with_capacity(128 << 10, content), &mut hash)?;
    Ok(format!(
        "sha256={},{size}",
        BASE64_URL_SAFE_NO_PAD.encode(hash.0.finalize())
    ))
}

/// One line of a record.
struct Row<'a> {
    line: &'a [u8],
    spelled: &'a [u8],
    /// In the wheel or folder.
    path: String,
    has_hash: bool,
}

fn rows<'a>(name: &'a str, text: &'a [u8]) -> impl Iterator<Item = Row<'a>> {
    let base = name.strip_suffix("/RECORD").unwrap_or(name);
    text.split_inclusive(|byte| *byte == b'\n')
        .map(move |line| {
            // Only the path can hold a comma, and then it is quoted.
            let mut fields = line.rsplitn(3, |byte| *byte == b',').skip(1);
            let (hash, spelled) = (
                fields.next().unwrap_or_default(),
                fields.next().unwrap_or_default(),
            );
            let path = String::from_utf8_lossy(spelled);
            let quoted = path
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'));
            let path = quoted.map_or(path.to_string(), |path| path.replace("\"\"", "\""));
            Row {
                line,
                spelled,
                path: resolve(base, &path.replace('\\', "/")),
                has_hash: !hash.is_empty(),
            }
        })
}

/// The new text of the record `name`. Rows of files that have not changed stay as they are, line
/// endings included.
pub(in crate::prune) fn update(name: &str, text: &[u8], updates: &Updates) -> Vec<u8> {
    let mut new = Vec::new();
    for Row {
        line,
        spelled,
        path,
        ..
    } in rows(name, text)
    {
        let ending = &line[line.trim_ascii_end().len()..];
        match updates.get(&path) {
            None => new.extend(line),
            Some(None) => {}
            Some(Some(fields)) => new.extend([spelled, b",", fields.as_bytes(), ending].concat()),
        }
    }
    new
}

/// Gives a wheel's record an empty row for each of `members` that it lacks, and returns those
/// that have no hash. The wheel format demands one, but some published wheels have none.
pub(super) fn complete<'a>(
    name: &str,
    text: &mut Vec<u8>,
    members: impl Iterator<Item = &'a str>,
) -> HashSet<String> {
    let listed: HashMap<_, _> = rows(name, text)
        .map(|row| (row.path, row.has_hash))
        .collect();
    // The record and its signatures, `RECORD.jws` and `RECORD.p7s`, have no hashes.
    let members = members.filter(|it| !it.starts_with(name) && listed.get(*it) != Some(&true));
    let mut unhashed = HashSet::new();
    for member in members {
        if !listed.contains_key(member) {
            text.extend(
                text.last()
                    .is_some_and(|last| *last != b'\n')
                    .then_some(b'\n'),
            );
            text.extend(format!("\"{}\",,\n", member.replace('"', "\"\"")).bytes());
        }
        unhashed.insert(member.to_owned());
    }
    unhashed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_change_in_place_whatever_their_spelling() {
        let updates = Updates::from([
            ("site/a,b.so".into(), Some(fields(&b"abc"[..]).unwrap())),
            ("site/p/gone.dat".into(), None),
            ("bin/tool".into(), Some("sha256=T,1".into())),
        ]);
        let text = "\"a,b.so\",sha256=x,9\r\np\\gone.dat,sha256=y,2\r\nsame.py,,\r\n../bin/tool,,";
        let new = update("site/p-1.dist-info/RECORD", text.as_bytes(), &updates);
        assert_eq!(
            String::from_utf8(new).unwrap(),
            "\"a,b.so\",sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0,3\r\n\
             same.py,,\r\n../bin/tool,sha256=T,1"
        );
    }

    #[test]
    fn missing_rows_and_hashes_are_found() {
        let mut text = b"a,sha256=x,1\nb,,2\np.dist-info/RECORD,,".to_vec();
        let members = [
            "a",
            "b",
            "c",
            "p.dist-info/RECORD",
            "p.dist-info/RECORD.jws",
        ];
        let unhashed = complete("p.dist-info/RECORD", &mut text, members.into_iter());
        assert_eq!(unhashed, HashSet::from(["b".into(), "c".into()]));
        assert!(text.ends_with(b"RECORD,,\n\"c\",,\n"));
    }
}
