//! Converts the larger data files to JSON, which every run then parses several times faster.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data");
    for name in ["processors", "products", "registry"] {
        let table: toml::Table = fs::read_to_string(format!("data/{name}.toml"))?.parse()?;
        let converted = Path::new(&env::var("OUT_DIR")?).join(format!("{name}.json"));
        fs::write(converted, serde_json::to_string(&table)?)?;
    }
    Ok(())
}
