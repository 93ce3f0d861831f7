//! envsieve as Claude Code's shell prefix. No hook can change the result of a command that fails, so each
//! command's output is masked before Claude Code reads it.
//!
//! The prefix must be a program's name alone: Claude Code starts MCP servers through it too, and does not
//! split it for them. So it is `envsieve 'the whole command'`, with the hook's options in a variable.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use envsieve::process::{Invocation, Plan, Relays};
use envsieve::{Error, ErrorCode, Result};

use super::{ClaudeCode, OPTIONS, PROJECT, settings};
use crate::{Outcome, masking, shim, ui};

/// The command, if Claude Code has started this process as its prefix.
pub fn command(is_subcommand: impl Fn(&str) -> bool) -> Option<OsString> {
    env::var_os(OPTIONS)?;
    let [_, command] = <[OsString; 2]>::try_from(env::args_os().collect::<Vec<_>>()).ok()?;
    let text = command.to_string_lossy();
    // The agent's own commands inherit `OPTIONS` too. A typo like `envsieve doctr` must not be run in a
    // shell.
    let is_from_claude_code = text.contains(' ') || env::var_os(PROJECT).is_some();
    (is_from_claude_code && !text.starts_with('-') && !is_subcommand(&text)).then_some(command)
}

/// Runs `command`, and ends as it does.
pub fn run(command: OsString) -> Result<Outcome> {
    let text = command.to_string_lossy().into_owned();
    // Hooks and MCP servers run unmasked, since masking could break their protocols. Claude Code sets
    // `PROJECT` only for them, and only a tool's command ends by saving its folder with `pwd -P >`.
    if env::var_os(PROJECT).is_some() && !text.contains("pwd -P >") {
        return become_shell(command);
    }
    // Any notice of ours would reach the model as part of the command's output.
    ui::withhold_notices();
    let options =
        env::var(OPTIONS).map_err(|_| Error::new(ErrorCode::Usage, format!("{OPTIONS} is not text")))?;
    let (_, _, secrets) = ClaudeCode::from_options(&options, &project()?)?.prepare(|_| {})?;
    let words = [shell_for(&text), "-c".into(), command];
    let invocation = Invocation {
        #[cfg(unix)]
        descriptors: envsieve::process::inherited_descriptors(),
        mask_assignments: true,
        ..Invocation::new(words)
    };
    let plan = Plan::masking_only(invocation, secrets.and_those_of_the_run())?;
    masking::use_secrets(plan.secrets());
    let relays = Relays::new(plan.secrets().redactor()?, false);
    shim::exit_as(shim::run_masked(plan, relays, || Ok(()))?.0)
}

fn become_shell(command: OsString) -> Result<Outcome> {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(command);
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut shell).into());
    #[cfg(not(unix))]
    shim::exit_as(shell.status()?)
}

/// The shell that `command` was written for. Claude Code writes for zsh or bash, and the command names a
/// shell snapshot file whose name says which.
fn shell_for(command: &str) -> OsString {
    let name = if command.contains("/snapshot-zsh-") { "zsh" } else { "bash" };
    let mut chosen = ["CLAUDE_CODE_SHELL", "SHELL"].into_iter().filter_map(env::var_os);
    chosen.find(|path| Path::new(path).ends_with(name)).unwrap_or_else(|| name.into())
}

/// Finds the project's folder, which a tool's command is not told. It is the nearest folder with the hook in
/// its settings. The search goes up from Claude Code's working folder if `/proc` shows that, and otherwise
/// from ours.
fn project() -> Result<PathBuf> {
    let of_claude_code =
        env::var("CLAUDE_PID").ok().and_then(|pid| std::fs::read_link(format!("/proc/{pid}/cwd")).ok());
    let start = of_claude_code.map_or_else(env::current_dir, Ok)?;
    let names_options = |file: &PathBuf| matches!(settings::read(file), Ok(Some(settings)) if settings["env"][OPTIONS].is_string());
    let has_hook = |folder: &&Path| settings::files_of(folder).iter().any(names_options);
    // Stop below the home folder, whose settings apply to every project and so identify none.
    let home = env::home_dir();
    let found = start.ancestors().take_while(|folder| Some(*folder) != home.as_deref()).find(has_hook);
    Ok(found.unwrap_or(&start).to_owned())
}
