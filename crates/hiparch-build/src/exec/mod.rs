//! Runs any build command with the selection, and verifies what it made.

mod directory;
mod environment;
mod outputs;
mod unrelated;
mod wrapper;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use hiparch_targets::Request;

use self::environment::Environment;
use self::outputs::Snapshot;
use crate::choice::CXX;
use crate::error::{Error, Result};
use crate::job::{Event, Job, JobOptions};
use crate::jobserver::Jobserver;
use crate::project::Project;
use crate::report::{Outcome, Report, Stage};
use crate::variables::{Origin, Variables};

/// What to run, and what to verify.
#[derive(Clone, Debug, Default)]
pub struct ExecOptions {
    /// The options that `build` has too.
    pub job: JobOptions,
    /// The program, then its arguments.
    pub command: Vec<OsString>,
    /// The files and directories to verify, in place of the outputs below the current directory.
    pub verify: Vec<PathBuf>,
    /// The compiler behind the driver: clang on AMD, and nvcc's host compiler on NVIDIA.
    pub cxx: Option<PathBuf>,
}

/// Runs a command whose `hipcc` builds `request`, and verifies its outputs. What `request` leaves
/// out comes from `hiparch.toml`.
///
/// `run` starts the command and waits for it. It is the caller's, because a program's signals are.
pub fn exec(
    project: &Project,
    request: &Request,
    options: &ExecOptions,
    listener: &dyn Fn(Event),
    run: impl FnOnce(&mut Command) -> io::Result<ExitStatus>,
) -> Result<Report> {
    let Some((program, arguments)) = options.command.split_first() else {
        return Err(Error::Usage("give a command after `--`".into()));
    };
    // Like hipcc, the driver ignores CXX. That is often a wrapper which runs the driver.
    let mut variables = Variables::default();
    let cxx = options.cxx.clone().unwrap_or_default();
    variables.set(CXX, &cxx.to_string_lossy(), Origin::User);
    let requests = (request, &project.config.select);
    let settings = (variables, project.env);
    let job = match Job::start(project, &options.job, requests, settings, listener)? {
        Ok(job) => job,
        Err(report) => return Ok(report),
    };

    let environment = Environment::prepare(&job, &options.command)?;
    let before = Snapshot::take(&options.verify, &job, &options.command);
    let mut command = Command::new(program);
    command.args(arguments).envs(&environment.variables);
    let pool = Jobserver::provide(&options.command, None, project.env)?;
    pool.iter().for_each(|pool| pool.configure(&mut command));
    log::debug!("running {command:?}");
    let status = run(&mut command);
    let status = status.map_err(|error| Error::Start(program.display().to_string(), error))?;
    if !status.success() {
        wrapper::advise(&job, &options.command, &environment);
        return Err(Error::Command(status));
    }
    let outcome = job
        .is_verifiable()
        .then(|| before.judge(&job, &options.command));
    let is_bare = |it: &Outcome| it.outputs.is_empty() && !job.passes(it);
    if outcome.as_ref().is_some_and(is_bare) {
        if options.verify.is_empty() {
            job.note("if the outputs lie outside this directory, name them with --verify");
        }
        wrapper::advise(&job, &options.command, &environment);
    }
    Ok(job.finish(Stage::Built, outcome))
}
