//! Runs CMake, and looks in its output for the cause of a failure.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use hiparch_host::spawn_reading;
use hiparch_targets::message::{Role, Search};
use hiparch_targets::{Finding, Fix};

use crate::error::{Error, Result};
use crate::job::{Event, Job};

/// How long the output may be silent before CMake is checked for its end.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub fn run(job: &Job, cmake: Command, step: &'static str) -> Result<()> {
    log::debug!("running {cmake:?}");
    // Advice to set one of these would change nothing.
    let exports = cmake.get_envs().map(|(name, _)| name.display());
    let exports = Vec::from_iter(exports.map(|name| format!("export {name}=")));
    let is_open = |fix: &&Fix| {
        let command = fix.command.as_deref().unwrap_or_default();
        !exports.iter().any(|it| command.starts_with(it))
    };
    let mut search = Search::new(job.project.catalog.messages());
    let status = relay(cmake, |output| {
        (job.listener)(Event::Output(output));
        search.feed(output);
    });
    let status = status.map_err(|error| Error::Start("cmake".into(), error))?;
    if status.success() {
        return Ok(());
    }
    let found = search.finish();
    let cause = found.iter().find(|it| it.role == Role::Cause).map(|it| {
        let fix = it.fixes.iter().find(is_open).cloned();
        let finding = Finding::error("build-failed", &*it.meaning, fix.unwrap_or(it.fix()));
        Box::new((it.id.to_string(), finding))
    });
    Err(Error::Cmake {
        step,
        status,
        cause,
    })
}

/// Runs `command`, and hands both of its output streams to `take`.
fn relay(command: Command, mut take: impl FnMut(&[u8])) -> io::Result<ExitStatus> {
    let (sender, chunks) = mpsc::sync_channel(16);
    let mut child = spawn_reading(command, u64::MAX, move |it| sender.send(it).is_ok())?;
    let mut has_ended = false;
    loop {
        match chunks.recv_timeout(POLL_INTERVAL) {
            Ok(chunk) => take(&chunk),
            Err(RecvTimeoutError::Timeout) if !has_ended => has_ended = child.try_wait()?.is_some(),
            Err(_) => return child.wait(),
        }
    }
}
