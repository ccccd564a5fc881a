//! Runs the binary in a scratch folder.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::Command;

/// A folder to run in, removed when the test ends.
pub struct Scratch(tempfile::TempDir);

/// What a run gave.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// The binary, in this folder and with an empty environment.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hiparch"));
        command.current_dir(self.path()).env_clear();
        command
    }

    /// Runs a command line, split as a shell would.
    pub fn run(&self, line: &str) -> Run {
        Run::of(self.command().args(shlex::split(line).unwrap()))
    }
}

/// Runs a command line in an empty folder.
pub fn run(line: &str) -> Run {
    Scratch::new().run(line)
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Standard output, after checking the exit code.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &str {
        assert_eq!(self.code, code, "{self:#?}");
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self, code: i32) -> serde_json::Value {
        serde_json::from_str(self.exits(code)).unwrap()
    }

    /// Checks the exit code, and that standard error has each of the texts.
    #[track_caller]
    pub fn says(&self, code: i32, texts: &[&str]) {
        self.exits(code);
        for text in texts {
            assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        }
    }
}
