//! The compiler launcher, which build files call as
//! `hiparch --hiparch-launch FOLDER [WRAPPER...] --hiparch-compiler COMPILER ARGUMENT...`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result, ensure};
use hiparch_host::Env;
use hiparch_host::launcher::{Invocation, Plan};

use super::Answer;
use crate::cmake::hip::state::{self, COMPILER_FLAG, LANGUAGE_DRIVER, LAUNCH_FLAG, State};
use crate::output;

/// Programs that `CXX="ccache g++"` and the like put in the compiler's place.
const WRAPPERS: &[&str] = &["ccache", "sccache", "distcc", "icecc"];

/// Launches the command if this process was started as the launcher.
pub fn intercept() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    if words.next()? != LAUNCH_FLAG {
        return None;
    }
    Some(match launch(&words.collect::<Vec<_>>()) {
        Ok(status) => end_like(status),
        Err(error) => {
            output::error(format_args!("hiparch: {error:#}"));
            ExitCode::from(Answer::Trouble as u8)
        }
    })
}

fn launch(words: &[OsString]) -> Result<ExitStatus> {
    let usage = || format!("expected {LAUNCH_FLAG} FOLDER {COMPILER_FLAG} COMPILER");
    let (folder, words) = words.split_first().with_context(usage)?;
    let mut at = words
        .iter()
        .position(|word| word == COMPILER_FLAG)
        .with_context(usage)?;
    let command = [&words[..at], &words[at + 1..]].concat();
    ensure!(at < command.len(), usage());
    let text: Vec<String> = command
        .iter()
        .map(|word| word.to_string_lossy().into())
        .collect();
    if WRAPPERS.contains(&state::program_name(&text[at])) && at + 1 < text.len() {
        at += 1;
    }

    let name = state::program_name(&text[at]);
    let is_hipcc = state::is_hipcc(&text[at]);
    let mut arguments = text[at + 1..].to_vec();
    if is_hipcc {
        add_hipcc_defaults(&mut arguments);
    }
    let state = State::at(Path::new(folder));
    let scratch = state.scratch();
    let plan = state.launcher()?.plan(Invocation {
        wrappers: &text[..at],
        compiler: (!is_hipcc && name != LANGUAGE_DRIVER).then_some(&text[at]),
        arguments: &arguments,
        scratch: &scratch,
    })?;
    let Some(plan) = plan else {
        return Ok(Plan::run_unchanged(&command)?);
    };
    if let Some(word) = command.iter().find(|word| word.to_str().is_none()) {
        anyhow::bail!("the argument {word:?} of a HIP command is not UTF-8");
    }
    for warning in &plan.warnings {
        output::warning(format_args!("hiparch: {warning}"));
    }
    Ok(plan.run(&scratch)?)
}

/// hipcc optimises unless it is told otherwise, and takes more flags from the environment.
fn add_hipcc_defaults(arguments: &mut Vec<String>) {
    let env = Env::process();
    arguments.insert(0, "-O3".into());
    for name in ["HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND"] {
        arguments.extend(shlex::Shlex::new(env.var(name).unwrap_or_default()));
    }
}

/// Ends as a step ended that could not take this process's place.
fn end_like(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        // This returns only for a signal that it does not know.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    ExitCode::from(code.unwrap_or(Answer::Trouble as u8))
}
