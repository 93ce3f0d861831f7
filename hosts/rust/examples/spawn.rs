//! `spawn POLICY COMMAND…`: runs a command filtered, isolated and redacted.

#[cfg(unix)]
fn main() -> envsieve::Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [policy, program, arguments @ ..] = &arguments[..] else {
        return Err(envsieve::Error::new(envsieve::ErrorCode::Usage, "spawn POLICY COMMAND…"));
    };
    let status = envsieve::Policy::load(policy)?.command(program).args(arguments).status()?;
    std::process::exit(status.code().unwrap_or(1))
}

#[cfg(not(unix))]
fn main() {
    eprintln!("Policy::command needs Linux or macOS");
}
