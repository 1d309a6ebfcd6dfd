//! Writes the header. A test compares it with the copy in `include/`.

use std::env;
use std::error::Error;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=cbindgen.toml");
    let builder =
        cbindgen::Builder::new().with_config(cbindgen::Config::from_file("cbindgen.toml")?);
    let header = builder.with_src("src/lib.rs").generate()?;
    header.write_to_file(Path::new(&env::var("OUT_DIR")?).join("stencl.h"));
    Ok(())
}
