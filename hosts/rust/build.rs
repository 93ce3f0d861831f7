//! Compiles the component to machine code, so that no host carries a compiler or reads code from a file.

use std::path::PathBuf;
use std::{env, fs};

#[path = "src/sandbox/config.rs"]
mod config;

fn main() -> wasmtime::Result<()> {
    println!("cargo::rerun-if-changed=component/envsieve.wasm");
    let mut config = config::shared(env::var_os("CARGO_CFG_WINDOWS").is_some());
    // Naming the target turns off detection of this machine's processor, which the user's may not match.
    config.target(&env::var("TARGET")?)?;
    let output = PathBuf::from(env::var("OUT_DIR")?);
    let component = fs::read("component/envsieve.wasm")?;
    let mut compile = |name: &str, features: &[&str]| -> wasmtime::Result<()> {
        for feature in features {
            // SAFETY: Wasmtime refuses to load the code on a processor that lacks the feature.
            unsafe { config.cranelift_flag_enable(feature) };
        }
        Ok(fs::write(output.join(name), wasmtime::Engine::new(&config)?.precompile_component(&component)?)?)
    };
    // x86-64-v3: every server and laptop processor since 2013 to 2015.
    let x86 = [
        "has_sse3",
        "has_ssse3",
        "has_sse41",
        "has_sse42",
        "has_popcnt",
        "has_avx",
        "has_avx2",
        "has_bmi1",
        "has_bmi2",
        "has_lzcnt",
    ];
    let is_x86 = env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64";
    compile("envsieve.cwasm", if is_x86 { &x86 } else { &[] })
}
