//! The secrets in an agent's settings: its login, and the keys of its MCP servers.

use policy_rules::policy::Policy;
use policy_secrets::secret::name::{self, Reading};
use policy_secrets::secret::{as_secret, label, parts, shape};
use policy_syntax::fields::{Field, fields};
use policy_types::environment::Variable;
use policy_types::interface::{AgentFile, Secret};

/// Tables whose entries are handed to a server, and are judged as variables are.
const HANDED_OVER: [&str; 5] = ["env", "args", "headers", "http_headers", "set"];

/// The secrets in one of the [`files_with_secrets`](super::files_with_secrets).
pub fn secrets_in(policy: &Policy, file: &AgentFile) -> Vec<Secret> {
    let file_name = file.path.rsplit('/').next().unwrap_or(&file.path);
    fields(&file.path, &file.content).iter().filter_map(|field| secret(policy, field, file_name)).collect()
}

fn secret(policy: &Policy, field: &Field, file_name: &str) -> Option<Secret> {
    let parent = field.parents.last().map_or("", String::as_str);
    let (name, value) = if parent == "args" { argument(field) } else { (&*field.name, &*field.value) };
    let value = value.strip_prefix("Bearer ").unwrap_or(value).as_bytes();
    if value.windows(2).any(|pair| pair == b"${") || shape::is_placeholder(value) {
        return None;
    }
    // Elsewhere a key such as `env_key` or `firstTokenDate` only sounds like a credential's.
    let is_candidate = HANDED_OVER.contains(&parent)
        || (name::read(name.as_bytes()).is_credential() && shape::is_drawn(value))
        || !parts::credentials_in(Reading::Identifier, value).is_empty();
    let secret = as_secret(policy, Variable { name: name.as_bytes(), value }).filter(|_| is_candidate)?;
    let is_named = !name.is_empty() && !shape::could_be_a_value(name.as_bytes());
    Some(if is_named { secret } else { Secret { name: label(file_name), ..secret } })
}

/// The name and the value in `--key VALUE`, `--key=VALUE`, `KEY=VALUE` or `Header: VALUE`.
fn argument(field: &Field) -> (&str, &str) {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let joined = ["=", ": "].into_iter().find_map(|sign| {
        field
            .value
            .split_once(sign)
            .filter(|(name, value)| is_name(name) && !value.trim_matches('=').is_empty())
    });
    let is_after_option =
        field.name.starts_with('-') && is_name(&field.name) && !field.value.starts_with('-');
    let (name, value) = joined.unwrap_or((if is_after_option { &field.name } else { "" }, &field.value));
    (name.trim_start_matches('-'), value)
}

#[test]
fn a_servers_keys_are_secrets_and_its_other_settings_are_not() {
    let content = r#"{"firstTokenDate": "2026-03-01T10:00:00Z", "env_key": "OPENAI_API_KEY", "mcpServers": {"a": {
        "command": "npx", "url": "https://mcp.test/sse?api_key=Wq83nfLz02xkTb7Y",
        "args": ["-y", "server", "--token", "Hs5Ne3Pa6UqT", "--password=Summer-2027", "postgres://app:Lm9Xw4Tb@db.test"],
        "env": {"A_TOKEN": "Zr8Kq2Lm9Xw4", "B_TOKEN": "${B_TOKEN}", "MODE": "debug"},
        "headers": {"Authorization": "Bearer Pa6UqT41mmXb92"}}}, "tokens": {"refresh_token": "Yc1VdHs5Ne3Pa6UqT41m"}}"#;
    let file = AgentFile { path: "/a/.mcp.json".into(), content: content.into(), ..AgentFile::default() };
    let secrets = secrets_in(&Policy::parse("version = 1").unwrap(), &file);
    let names: Vec<_> = secrets.iter().map(|secret| &*secret.name).collect();
    assert_eq!(names, ["url", "token", "password", ".mcp.json", "A_TOKEN", "Authorization", "refresh_token"]);
}
