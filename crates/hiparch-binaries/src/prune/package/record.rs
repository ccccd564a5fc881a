//! A Python distribution's `RECORD`: a CSV row of path, hash and size for each file.
//!
//! See <https://packaging.python.org/specifications/recording-installed-packages/>.

use std::collections::HashMap;
use std::io;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use crate::prune::draft::Draft;
use crate::prune::encode::Hashing;
use crate::verify::place::resolve;

/// By path in the wheel or folder, a file's new hash and size, or `None` if it is gone.
pub(in crate::prune) type Updates = HashMap<String, Option<String>>;

pub(in crate::prune) fn is_record(name: &str) -> bool {
    name.ends_with(".dist-info/RECORD")
}

/// The hash and size fields for `content`.
pub(in crate::prune) fn fields(content: Draft) -> io::Result<String> {
    let (size, mut hash) = (content.len(), Hashing(Sha256::new(), io::sink()));
    content.write_to(&mut hash)?;
    Ok(format!(
        "sha256={},{size}",
        BASE64_URL_SAFE_NO_PAD.encode(hash.0.finalize())
    ))
}

/// The new text of the record `name`, if it lists a file that has changed. Other rows stay as
/// they are, line endings included.
pub(in crate::prune) fn update(name: &str, text: &[u8], updates: &Updates) -> Option<Vec<u8>> {
    let base = name.strip_suffix("/RECORD")?;
    let mut new = Vec::new();
    for line in text.split_inclusive(|byte| *byte == b'\n') {
        let row = line.trim_ascii_end();
        // Only the path can hold a comma, and then it is quoted.
        let spelled = row
            .rsplitn(3, |byte| *byte == b',')
            .nth(2)
            .unwrap_or_default();
        let path = String::from_utf8_lossy(spelled);
        let quoted = path
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        let path = quoted.map_or(path.to_string(), |path| path.replace("\"\"", "\""));
        match updates.get(&resolve(base, &path.replace('\\', "/"))) {
            None => new.extend(line),
            Some(None) => {}
            Some(Some(fields)) => {
                new.extend([spelled, b",", fields.as_bytes(), &line[row.len()..]].concat())
            }
        }
    }
    (new != text).then_some(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_change_in_place_whatever_their_spelling() {
        let updates = Updates::from([
            (
                "site/a,b.so".into(),
                Some(fields(b"abc".to_vec().into()).unwrap()),
            ),
            ("site/p/gone.dat".into(), None),
            ("bin/tool".into(), Some("sha256=T,1".into())),
        ]);
        let text = "\"a,b.so\",sha256=x,9\r\np\\gone.dat,sha256=y,2\r\nsame.py,,\r\n../bin/tool,,";
        let new = update("site/p-1.dist-info/RECORD", text.as_bytes(), &updates).unwrap();
        assert_eq!(
            String::from_utf8(new).unwrap(),
            "\"a,b.so\",sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0,3\r\n\
             same.py,,\r\n../bin/tool,sha256=T,1"
        );
        assert_eq!(
            update("p-1.dist-info/RECORD", b"same.py,,\n", &updates),
            None
        );
    }
}
