//! Lists the playground's files for the binary to hold. `cargo xtask dist` names their folder, and
//! any other build has none.

use std::{env, fmt::Write, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=TOKENWEIR_EMBEDDED_SITE");
    let mut files = String::new();
    if let Some(folder) = env::var_os("TOKENWEIR_EMBEDDED_SITE").map(PathBuf::from) {
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in fs::read_dir(folder.canonicalize()?)? {
            let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            write!(files, "({name:?}, include_bytes!({path:?})),")?;
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("site.rs"), format!("&[{files}]"))?)
}
