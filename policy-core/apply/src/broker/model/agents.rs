//! The known agents: how to tell that a child is one, and where each keeps its settings.

use policy_rules::policy::{Policy, Section};
use policy_types::environment::Variable;
use policy_types::interface::{AgentFile, AgentSite};

use crate::broker::arrange::lookup;

pub(super) struct Agent {
    pub program: &'static str,
    /// Its packages in npm, whose names also stand in the paths of their scripts.
    packages: &'static [&'static str],
    /// A variable that each version of its preset allows. A resolved policy has no presets, but has this rule.
    in_preset: &'static str,
    /// The variable that moves its own folder, and the rest of that folder's path.
    moved_by: (&'static str, &'static str),
    /// Files that can name its model's address, separated by spaces. `@/` is its own folder, `./` is the
    /// child's folder and each one above it, and `+` stands for a space.
    settings: &'static str,
    /// Further files, with its login or its MCP servers.
    logins: &'static str,
}

const AGENTS: [Agent; 3] = [
    Agent {
        program: "claude",
        packages: &["@anthropic-ai/claude-code", "@anthropic-ai/claude-agent-sdk"],
        in_preset: "CLAUDE_CONFIG_DIR",
        moved_by: ("CLAUDE_CONFIG_DIR", ""),
        settings: "~/.claude.json @/.claude.json @/settings.json @/remote-settings.json \
                   ./.claude/settings.json ./.claude/settings.local.json \
                   /etc/claude-code/managed-settings.json /etc/claude-code/managed-settings.d/*.json \
                   /Library/Application+Support/ClaudeCode/managed-settings.json \
                   C:/Program+Files/ClaudeCode/managed-settings.json",
        logins: "@/.credentials.json ./.mcp.json /etc/claude-code/managed-mcp.json",
    },
    Agent {
        program: "codex",
        packages: &["@openai/codex"],
        in_preset: "CODEX_HOME",
        moved_by: ("CODEX_HOME", ""),
        settings: "/etc/codex/config.toml /etc/codex/managed_config.toml @/*.config.toml @/config.toml @/.env \
                   ./.codex/config.toml",
        logins: "@/auth.json @/.credentials.json",
    },
    Agent {
        program: "gemini",
        packages: &["@google/gemini-cli"],
        in_preset: "GEMINI_CLI_HOME",
        moved_by: ("GEMINI_CLI_HOME", "/.gemini"),
        settings: "@/.env ~/.env ./.gemini/.env ./.env",
        logins: "@/settings.json @/oauth_creds.json @/mcp-oauth-tokens.json ./.gemini/settings.json",
    },
];

/// The MCP settings of editors, which an agent may come across.
const EDITORS: &str = "./.vscode/mcp.json ./.cursor/mcp.json ~/.cursor/mcp.json ~/.codeium/windsurf/mcp_config.json \
                       ~/Library/Application+Support/Claude/claude_desktop_config.json";

/// The programs and packages of further agents that obey the proxy. Their settings are not read.
const OTHERS: [&str; 6] = ["aider", "aider-chat", "opencode", "opencode-ai", "qwen", "qwen-code"];

fn command_of(site: &AgentSite) -> String {
    String::from_utf8_lossy(&site.command).replace('\\', "/")
}

/// Whether `command` names `program`, even in a shell's script or after `npx`.
fn names(command: &str, program: &str) -> bool {
    let is_program = |word: &str| {
        let rest = word.rsplit('/').next().unwrap_or(word).strip_prefix(program);
        rest.is_some_and(|rest| matches!(rest, "" | ".exe" | ".cmd" | ".js") || rest.starts_with('@'))
    };
    command.split(|c: char| c.is_whitespace() || "\0;&|()'\"`".contains(c)).any(is_program)
}

/// Whether the command names an agent that has no preset.
pub(super) fn names_another(site: &AgentSite) -> bool {
    let command = command_of(site);
    OTHERS.iter().any(|program| names(&command, program))
}

impl Agent {
    fn is_named_in(&self, command: &str) -> bool {
        self.packages.iter().any(|package| command.contains(package)) || names(command, self.program)
    }

    fn own_folder(&self, site: &AgentSite) -> String {
        let (variable, rest) = self.moved_by;
        match lookup(&given(site), variable) {
            Some(moved) => absolute(moved, site) + rest,
            None => format!("{}/.{}", site.home, self.program),
        }
    }

    fn settings_files(&self, site: &AgentSite) -> Vec<AgentFile> {
        let mut paths = paths(self.settings, &self.own_folder(site), site);
        if self.program == "claude" {
            paths.extend(named_by_option("--settings", site));
        }
        files(self.program, paths)
    }
}

#[expect(clippy::expect_used, reason = "these variables have been judged already")]
pub(super) fn given(site: &AgentSite) -> Vec<Variable<'_>> {
    site.given.unpack().expect("a child's environment")
}

fn absolute(path: &str, site: &AgentSite) -> String {
    let path = path.replace('\\', "/");
    let has_root = path.starts_with('/') || path.get(1..3) == Some(":/");
    if has_root { path } else { format!("{}/{path}", site.folder) }
}

fn paths(list: &str, own_folder: &str, site: &AgentSite) -> Vec<String> {
    let mut paths = Vec::new();
    for path in list.split(' ').map(|path| path.replace('+', " ")) {
        match path.split_once('/') {
            Some(("~", rest)) => paths.push(format!("{}/{rest}", site.home)),
            Some(("@", rest)) => paths.push(format!("{own_folder}/{rest}")),
            Some((".", rest)) => {
                let folder = format!("{}/", site.folder);
                let above = folder.match_indices('/').filter_map(|(end, _)| folder.get(..end));
                paths.extend(above.map(|above| format!("{above}/{rest}")));
            }
            _ => paths.push(path),
        }
    }
    paths
}

/// The files that the command gives to `option`.
fn named_by_option(option: &str, site: &AgentSite) -> Vec<String> {
    let command = String::from_utf8_lossy(&site.command);
    let values = command.split(option).skip(1).filter_map(|after| match after.split_at_checked(1)? {
        ("\0" | "=", value) => value.split('\0').next(),
        (" ", script) => script.split(['\0', ' ']).next(),
        _ => None,
    });
    values.filter(|value| !value.starts_with('{')).map(|value| absolute(value, site)).collect()
}

fn files(agent: &str, paths: Vec<String>) -> Vec<AgentFile> {
    paths.into_iter().map(|path| AgentFile { agent: agent.into(), path, content: Vec::new() }).collect()
}

/// Whether `policy` has the preset of an agent.
pub(crate) fn has_agents_preset(policy: &Policy) -> bool {
    !shown_by(policy, &AgentSite::default()).is_empty()
}

/// The agents that the command names, or whose presets the policy has.
pub(super) fn shown_by(policy: &Policy, site: &AgentSite) -> Vec<&'static Agent> {
    let command = command_of(site);
    let allowed = policy.patterns(Section::Allow);
    AGENTS.iter().filter(|agent| allowed.contains(&agent.in_preset) || agent.is_named_in(&command)).collect()
}

/// The files that [`plan`](super::plan) needs. There are none if the child's requests are not to be masked.
pub fn files_for_plan(policy: &Policy, site: &AgentSite) -> Vec<AgentFile> {
    if !super::is_wanted(policy, site) {
        return Vec::new();
    }
    let shown = shown_by(policy, site);
    // A child that is not known to be one agent may start any.
    let possible = if shown.is_empty() { AGENTS.iter().collect() } else { shown };
    possible.iter().flat_map(|agent| agent.settings_files(site)).collect()
}

/// The files that may hold an agent's login, or the keys of MCP servers.
pub fn files_with_secrets(site: &AgentSite) -> Vec<AgentFile> {
    let mut all = paths(EDITORS, "", site);
    all.extend(named_by_option("--mcp-config", site));
    for agent in &AGENTS {
        all.extend(agent.settings_files(site).into_iter().map(|file| file.path));
        all.extend(paths(agent.logins, &agent.own_folder(site), site));
    }
    all.sort();
    all.dedup();
    files("", all)
}

#[test]
fn an_agent_is_known_however_it_is_started() {
    let policy = Policy::parse("version = 1").unwrap();
    for (command, expected) in [
        ("/home/dev/.local/bin/claude\0-p\0go\0", Some("claude")),
        ("npx\0@openai/codex@latest\0", Some("codex")),
        ("sh\0-c\0cd api&&gemini -y\0", Some("gemini")),
        ("node\0C:\\npm\\@anthropic-ai\\claude-agent-sdk\\cli.js\0", Some("claude")),
        ("cat\0/home/claude/notes\0codex.md\0", None),
    ] {
        let site = AgentSite { command: command.into(), ..AgentSite::default() };
        assert_eq!(shown_by(&policy, &site).first().map(|agent| agent.program), expected, "{command}");
    }
}

#[test]
fn an_agent_with_no_preset_is_masked_too() {
    let policy = Policy::parse("version = 1").unwrap();
    for (command, expected) in
        [("aider\0", true), ("npx\0opencode-ai@latest\0", true), ("cat\0aider.md\0", false)]
    {
        let site = AgentSite { command: command.into(), ..AgentSite::default() };
        assert_eq!(super::is_wanted(&policy, &site), expected, "{command}");
    }
}
