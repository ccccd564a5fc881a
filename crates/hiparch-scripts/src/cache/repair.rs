//! Writes the command that makes every setting of a build folder agree.

use std::collections::BTreeSet;

use hiparch_targets::{TargetId, join};

use super::setting::ENTRIES;
use super::{BuildFolder, Place, Setting};

/// The shell command that makes `folder` build exactly `goal`.
pub(super) fn command(
    folder: &BuildFolder,
    settings: &[Setting],
    goal: &BTreeSet<String>,
) -> String {
    let [build_targets, gpu_targets, amdgpu_targets, architectures] = ENTRIES;
    let has = |name| folder.entries.contains_key(name);
    let is_stray =
        |setting: &&Setting| setting.is_against(goal) && !ENTRIES.contains(&setting.name.as_str());
    let list = join(goal, ";");

    let mut words = vec!["cmake".to_owned()];
    // HIP's package writes this entry once, and from then on ignores the others.
    words.extend(has(build_targets).then(|| format!("-U{build_targets}")));
    words.push(format!("-D{gpu_targets}={list}"));
    if !folder.uses_hiparch() {
        words.extend(has(amdgpu_targets).then(|| format!("-D{amdgpu_targets}={list}")));
        if has(architectures) || folder.compiler("HIP").is_some() {
            let spell = |word: &String| {
                word.parse()
                    .map_or(word.clone(), |id: TargetId| id.cmake_architecture())
            };
            words.push(format!(
                "-D{architectures}={}",
                join(goal.iter().map(spell), ";")
            ));
        }
    }
    for stray in settings
        .iter()
        .filter(is_stray)
        .filter(|setting| setting.place == Place::Cache)
    {
        let value = if stray.is_flags {
            without_targets(&stray.value)
        } else {
            list.clone()
        };
        words.push(format!("-D{}={value}", stray.name));
    }
    words.push(folder.dir.display().to_string());

    let exported = settings
        .iter()
        .filter(|s| s.place == Place::Environment && s.is_against(goal));
    let unset = exported.map(|setting| format!("unset {}; ", setting.name));
    unset.collect::<String>() + &join(words.iter().map(|word| quoted(word)), " ")
}

fn without_targets(flags: &str) -> String {
    let names_none = |flag: &&str| super::flags::DeviceFlags::of(flag).targets.is_empty();
    join(flags.split_whitespace().filter(names_none), " ")
}

/// `word` for a shell. Only a NUL cannot be quoted, and no shell could pass one on.
pub(super) fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
