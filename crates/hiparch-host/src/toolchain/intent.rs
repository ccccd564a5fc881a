//! Asks a compiler what it would build. It can get flags that no command line shows: from its
//! configuration files, from `CCC_OVERRIDE_OPTIONS`, and from a script that stands in for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hiparch_targets::fixed::compilers::HIDDEN_FLAGS;
use hiparch_targets::{flags, isa_target};

use crate::{Env, process};

/// Every clang knows it and nobody builds for it. It keeps the compiler from picking a default.
const STAND_IN: &str = "gfx701";

/// The driver only prints its jobs.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// What clang would do with a HIP source.
#[derive(Clone, Debug)]
pub struct Intent {
    /// The targets, without any that it would pick for want of others.
    pub targets: BTreeSet<String>,
    /// Whether it would compile device code at all.
    pub has_device_code: bool,
    /// The configuration files that it reads.
    pub configuration_files: Vec<String>,
}

impl Intent {
    /// What `compiler` would do in `dir`, given `words`. Nothing if it refuses them or is no clang.
    pub fn of(compiler: &Path, dir: &Path, words: &[String]) -> Option<Self> {
        let is_open = flags::DeviceFlags::read(words).targets.is_empty();
        let mut command = Command::new(compiler);
        command.current_dir(dir).args(words);
        command.args(flags::offload_arch(is_open.then_some(STAND_IN)));
        command.args("-### -nogpulib -nogpuinc -c -x hip /dev/null".split(' '));
        // Their readers tell of these.
        for [name, _] in HIDDEN_FLAGS {
            command.env_remove(name);
        }
        let reply = process::run(command, TIME_LIMIT).ok()?;
        let mut intent = Self::parse(&reply.text).filter(|_| reply.success)?;
        intent.targets.retain(|it| !is_open || it != STAND_IN);
        Some(intent).filter(|it| is_open || !it.has_device_code || !it.targets.is_empty())
    }

    /// The HIP compiler that `env` names, if it builds only the first target of `--offload-arch=A,B`.
    pub fn list_cutter(env: &Env) -> Option<PathBuf> {
        let list = flags::offload_arch([format!("{STAND_IN},gfx906")]);
        let (compiler, intent) = ["HIPCXX", "CXX"].iter().find_map(|name| {
            let compiler = env.locate(env.path(name)?)?;
            let intent = Self::of(&compiler, Path::new("."), &list)?;
            Some((compiler, intent))
        })?;
        (intent.targets.len() == 1).then_some(compiler)
    }

    fn parse(text: &str) -> Option<Self> {
        // The old driver names the targets to the bundler, and the new one to the packager.
        let lists = (text.split('"')).filter_map(|word| {
            word.strip_prefix("-targets=")
                .or(word.strip_prefix("--image="))
        });
        let targets = (lists.flat_map(|it| it.split(',')))
            .filter_map(|it| it.strip_prefix("arch=").or_else(|| isa_target(it)));
        let files = (text.lines()).filter_map(|it| it.strip_prefix("Configuration file: "));
        (text.contains("\"-cc1\"") && !text.contains("error: ")).then(|| Self {
            targets: targets.map(String::from).collect(),
            has_device_code: text.contains("\"-fcuda-is-device\""),
            configuration_files: files.map(String::from).collect(),
        })
    }
}
