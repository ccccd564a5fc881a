//! The package `hip`.

pub fn write(_: &super::Prefix, _: &crate::context::Context) -> anyhow::Result<()> {
    Ok(())
}
