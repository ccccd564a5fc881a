//! `hiparch diff`.

use super::Answer;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context) -> anyhow::Result<Answer> {
    anyhow::bail!("`diff` is not built yet")
}
