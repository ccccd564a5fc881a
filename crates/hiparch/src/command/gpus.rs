//! `hiparch gpus`.

use super::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> anyhow::Result<Answer> {
    anyhow::bail!("`gpus` is not built yet")
}
