//! Obeys `/sandcastle clear-lock SLUG` from Telegram.

use envsieve::{Error, ErrorCode, Result, project};
use serde_json::{Value, json};

use crate::projects::Projects;

impl Projects {
    /// Waits up to 15 seconds for Telegram commands from `offset` on, and obeys those of the
    /// configured chat and users. Returns the next offset, and the projects that it unlocked.
    pub fn listen_once(&self, mut offset: i64) -> Result<(i64, Vec<String>)> {
        let unset =
            || Error::new(ErrorCode::Usage, "listening needs TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID");
        let telegram = self.0.alerts.telegram.as_ref().ok_or_else(unset)?;
        let updates = telegram.call(
            "getUpdates",
            &json!({ "offset": offset, "timeout": 15, "allowed_updates": ["message", "channel_post"] }),
        )?;
        let mut unlocked = Vec::new();
        for update in updates.as_array().into_iter().flatten() {
            // After a quiet week Telegram starts its ids anew, so the next may be lower than the last.
            if let Some(id) = update["update_id"].as_i64() {
                offset = id.saturating_add(1);
            }
            let message = update.get("message").unwrap_or(&update["channel_post"]);
            let Some(slug) = slug_to_clear(message) else { continue };
            if !telegram.is_from_our_chat(message) {
                continue;
            }
            let answer = if !telegram.may_command(message["from"]["id"].as_i64()) {
                "You are not among the users who may clear a lock.".into()
            } else if let Err(error) = project::check_slug(slug) {
                error.to_string()
            } else if self.clear_lock(slug, message)? {
                unlocked.push(slug.to_owned());
                format!("{slug} is unlocked.")
            } else if self.0.locks.get(slug)?.is_none() {
                format!("{slug} is not locked.")
            } else {
                continue;
            };
            // A failed reply is ignored, since the command has been dealt with either way.
            let _ = telegram.say(&answer);
        }
        Ok((offset, unlocked))
    }

    /// Returns whether there was a lock that `message` could clear.
    fn clear_lock(&self, slug: &str, message: &Value) -> Result<bool> {
        self.0.locks.remove(slug, |lock| {
            // Telegram keeps a command for a day, and an old one must not clear a new lock.
            if message["date"].as_i64().is_some_and(|sent| sent < lock.since.as_second()) {
                return Ok(false);
            }
            let fields =
                json!({ "project_slug": slug, "by": "telegram", "user_id": message["from"]["id"].as_i64() });
            self.0.audit.record("project_unlocked", fields)?;
            Ok(true)
        })
    }
}

/// In a group, a command may be addressed to one bot, as `/sandcastle@name`.
fn slug_to_clear(message: &Value) -> Option<&str> {
    let words: Vec<_> = message["text"].as_str()?.split_whitespace().collect();
    match words[..] {
        [command, "clear-lock", slug] if command.split('@').next() == Some("/sandcastle") => Some(slug),
        _ => None,
    }
}
