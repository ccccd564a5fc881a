//! `hiparch cmake_hip`.

use super::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> anyhow::Result<Answer> {
    anyhow::bail!("`cmake_hip` is not built yet")
}
