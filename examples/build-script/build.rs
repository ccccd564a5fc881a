use std::error::Error;
use std::process::Command;

use hiparch_host::{Env, cargo};

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = cargo::targets(&Env::process(), "clang@22")?;
    print!("{}", gpu.directives);
    println!("cargo::rerun-if-changed=src/fill.hip");

    let bundle = format!("{}/fill.hipfb", std::env::var("OUT_DIR")?);
    let status = Command::new("clang++-22")
        .args(&gpu.flags)
        .args(["-nogpulib", "-nogpuinc", "--cuda-device-only", "-O2"])
        .args(["-c", "src/fill.hip", "-o", &bundle])
        .status()?;
    if !status.success() {
        return Err(format!("clang failed: {status}").into());
    }
    Ok(())
}
