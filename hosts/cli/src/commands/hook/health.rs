//! Checks whether an installed hook can run. Anyone may have written the settings, so the check never runs a
//! command from them.

use std::path::{Path, PathBuf};

use envsieve::process::find_program;
use serde_json::Value;

use super::settings::{self, SUBCOMMAND};
use super::{ClaudeCode, PREFIX, PROJECT};

/// Each settings file whose hook cannot work in `project`, with the reason.
pub fn faults(project: &Path) -> Vec<(String, String)> {
    let users = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
    let users = users.or_else(|| Some(std::env::home_dir()?.join(".claude")));
    // A later file overrides an earlier one.
    let files =
        users.map(|folder| folder.join("settings.json")).into_iter().chain(settings::files_of(project));

    let (mut faults, mut hooked) = (Vec::new(), None);
    let (mut prefix, mut is_disabled) = (std::env::var(PREFIX).ok(), false);
    for file in files {
        let name = file.display().to_string();
        let settings = match settings::read(&file) {
            Ok(Some(settings)) => settings,
            Err(_) if std::fs::read_to_string(&file).is_ok_and(|text| text.contains(SUBCOMMAND)) => {
                faults.push((name, "it is not valid JSON, so Claude Code ignores it".into()));
                continue;
            }
            Ok(None) | Err(_) => continue,
        };
        prefix = settings["env"][PREFIX].as_str().map(String::from).or(prefix);
        is_disabled = settings["disableAllHooks"].as_bool().unwrap_or(is_disabled);
        for command in commands(&settings) {
            hooked = Some(name.clone());
            faults.extend(fault_of(command, project).map(|why| (name.clone(), why)));
        }
    }
    if let Some(name) = hooked {
        if is_disabled {
            faults.push((name.clone(), "`disableAllHooks` is set".into()));
        }
        if !prefix.is_some_and(|prefix| Path::new(&prefix).ends_with("envsieve")) {
            faults.push((
                name,
                format!("{PREFIX} is not envsieve, so the output of failing commands is not masked"),
            ));
        }
    }
    faults.sort();
    faults.dedup();
    faults
}

fn commands(settings: &Value) -> impl Iterator<Item = &str> {
    let events = settings["hooks"].as_object().into_iter().flat_map(|events| events.values());
    let groups = events.filter_map(Value::as_array).flatten();
    groups.filter_map(|group| group["hooks"].as_array()).flatten().filter_map(settings::command_of)
}

fn fault_of(command: &str, project: &Path) -> Option<String> {
    let (launcher, options) = command.split_once(SUBCOMMAND)?;
    let program = shlex::split(launcher)?.into_iter().next()?;
    if find_program(&program.replace(&format!("${PROJECT}"), &project.to_string_lossy())).is_none() {
        return Some(format!("its program, {program}, is not there for the agent"));
    }
    let loaded = ClaudeCode::from_options(options, project).and_then(|hook| {
        hook.policy.load()?;
        hook.env.variables()
    });
    loaded.err().map(|error| format!("it fails with error[{}]", error.code()))
}
