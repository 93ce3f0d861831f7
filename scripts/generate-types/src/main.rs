//! `generate-types [--check]`, from the checkout's root: writes each type that `wit/` declares in every
//! language that needs it. With `--check`, fails instead if a file would change.

mod model;
mod python;
mod rust;
mod typescript;

use std::error::Error;
use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs};

const NOTICE: &str =
    "Written by scripts/generate-types from wit/. Change that, and run scripts/build-component.";

fn main() -> Result<(), Box<dyn Error>> {
    let all = model::read("hosts/rust/wit")?;
    let core: Vec<_> = all.iter().filter(|declared| declared.interface != model::REPORTS).collect();
    let reports: Vec<_> = all.iter().filter(|declared| declared.is_report).collect();
    let files = [
        ("policy-core/types/src/interface.rs", rustfmt(&rust::core_types(&core))?),
        ("policy-core/component/src/bindings.rs", rustfmt(&rust::guest_bindings(&core))?),
        ("hosts/rust/src/sandbox/reports.rs", rustfmt(&rust::host_reports(&reports))?),
        ("bindings/node/lib/reports.ts", typescript::reports(&reports)),
        ("bindings/python/envsieve/reports.py", python::reports(&reports)),
    ];
    let only_check = env::args().any(|argument| argument == "--check");
    for (path, text) in files {
        if fs::read_to_string(path).is_ok_and(|current| current == text) {
            continue;
        }
        if only_check {
            return Err(format!("{path} is not what wit/ declares: run scripts/build-component").into());
        }
        fs::write(path, text)?;
    }
    Ok(())
}

fn rustfmt(code: &str) -> Result<String, Box<dyn Error>> {
    let mut rustfmt =
        Command::new("rustfmt").arg("--edition=2024").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    rustfmt.stdin.take().ok_or("rustfmt has no input")?.write_all(code.as_bytes())?;
    let output = rustfmt.wait_with_output()?;
    if !output.status.success() {
        return Err("rustfmt refused the generated code".into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
