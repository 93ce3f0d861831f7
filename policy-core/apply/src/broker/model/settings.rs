//! What the environment, the command line and the agents' files say about the way to a model.

use policy_secrets::secret::label;
use policy_syntax::fields::{Field, fields};
use policy_types::interface::{AgentFile, AgentSite};

use super::agents;
use super::endpoints::{BASE_URLS, CODEX_BASE_URLS};

/// The servers that `codex --oss` uses: Ollama's and LM Studio's.
const LOCAL_MODELS: [&str; 2] = ["http://localhost:11434", "http://localhost:1234"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The child's environment, which envsieve can change.
    Environment,
    /// A file from which an agent sets a variable, over any value that it inherited.
    Override,
    Other,
}

pub(super) struct Setting {
    pub name: String,
    pub value: String,
    pub origin: Origin,
    /// Where it is, for messages.
    pub source: String,
}

impl Setting {
    pub(super) fn overrides_variable(&self) -> bool {
        self.origin == Origin::Override
    }
}

/// Every setting that is not blank, and that a variable could hold.
pub(super) fn in_force(site: &AgentSite, files: &[AgentFile]) -> Vec<Setting> {
    let inherited = agents::given(site).into_iter().map(|variable| Setting {
        name: String::from_utf8_lossy(variable.name).into(),
        value: String::from_utf8_lossy(variable.value).into(),
        origin: Origin::Environment,
        source: label(variable.name),
    });
    let in_files = files.iter().flat_map(|file| in_file(file, &site.home));
    let all = inherited.chain(in_files).chain(in_command(&String::from_utf8_lossy(&site.command)));
    let trimmed = all.map(|setting| Setting { value: setting.value.trim_ascii().into(), ..setting });
    trimmed
        .filter(|setting| {
            !(setting.value.is_empty() || setting.name.contains('\0') || setting.value.contains('\0'))
        })
        .collect()
}

fn in_file(file: &AgentFile, home: &str) -> Vec<Setting> {
    let in_home = file.path.strip_prefix(home).filter(|rest| rest.starts_with('/'));
    let path = in_home.map_or_else(|| file.path.clone(), |rest| format!("~{rest}"));
    let setting = |Field { parents, name, value }| {
        let origin = match (&*file.agent, &parents[..]) {
            // Gemini CLI loads the application's dotenv file too, but it lets inherited variables win.
            ("gemini", _) if name.starts_with("GOOGLE_") || name == "CODE_ASSIST_ENDPOINT" => Origin::Other,
            ("codex", _) if CODEX_BASE_URLS.contains(&&*name) => Origin::Other,
            ("claude" | "codex", [parent]) if parent == "env" => Origin::Override,
            _ => return None,
        };
        Some(Setting { source: format!("{} in {}", label(&name), path.escape_debug()), name, value, origin })
    };
    fields(&file.path, &file.content).into_iter().filter_map(setting).collect()
}

/// The base URLs in a command: in an assignment, in Codex's `-c` or in the JSON of Claude Code's `--settings`.
fn in_command(command: &str) -> Vec<Setting> {
    let mut found = Vec::new();
    let mut add = |name: &str, value: &str| {
        let source = format!("{name} on the command line");
        found.push(Setting { name: name.into(), value: value.into(), origin: Origin::Other, source });
    };
    // Elsewhere `base_url` may be in a prompt, and name the application's own server.
    let has_provider = command.contains("model_providers");
    for name in
        BASE_URLS.into_iter().chain(CODEX_BASE_URLS).filter(|name| *name != "base_url" || has_provider)
    {
        for after in command.split(name).skip(1) {
            let value = after.trim_start_matches(['=', ':', ' ', '"', '\'', '\\']);
            let value = value.split(|c: char| c.is_whitespace() || "\0\"'\\,;}".contains(c)).next();
            value.filter(|value| value.starts_with("http")).inspect(|value| add(name, value));
        }
    }
    if command.split(['\0', ' ']).any(|word| word == "--oss") {
        LOCAL_MODELS.iter().for_each(|url| add("base_url", url));
    }
    found
}

/// The variable that holds Codex's key and the address that it sends it to, if its `config.toml` names one.
pub fn codex_provider(config: &[u8]) -> Option<(String, String)> {
    let all = fields("config.toml", config);
    let get = |parents: &[&str], name: &str| {
        all.iter().find(|field| field.parents == parents && field.name == name).map(|field| &*field.value)
    };
    let in_profile = get(&[], "profile").and_then(|profile| get(&["profiles", profile], "model_provider"));
    let (key, url) = match in_profile.or_else(|| get(&[], "model_provider")) {
        None | Some("openai") => ("OPENAI_API_KEY", get(&[], "openai_base_url")?),
        Some(name) => {
            let provider = ["model_providers", name];
            (get(&provider, "env_key").unwrap_or("OPENAI_API_KEY"), get(&provider, "base_url")?)
        }
    };
    Some((key.into(), url.into()))
}
