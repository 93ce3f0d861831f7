//! Obeys `/sandcastle clear-lock SLUG` from Telegram.

use envsieve::{Error, ErrorCode, Result, project};
use serde_json::json;

use crate::projects::Projects;

impl Projects {
    /// Waits up to 15 seconds for Telegram commands from `offset` on, and obeys those of the
    /// configured chat. Returns the next offset, and the projects that it unlocked.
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
            offset = offset.max(update["update_id"].as_i64().unwrap_or(0).saturating_add(1));
            let message = update.get("message").unwrap_or(&update["channel_post"]);
            let words: Vec<_> = message["text"].as_str().unwrap_or_default().split_whitespace().collect();
            let [command, "clear-lock", slug] = words[..] else { continue };
            if command.split('@').next() != Some("/sandcastle") || !telegram.is_from_our_chat(message) {
                continue;
            }
            let answer = match project::check_slug(slug).and_then(|()| self.0.locks.get(slug)) {
                // Telegram keeps a command for a day, and an old one must not clear a new lock.
                Ok(Some(lock))
                    if message["date"].as_i64().is_some_and(|sent| sent < lock.since.as_second()) =>
                {
                    continue;
                }
                Ok(Some(_)) => {
                    self.0.unlock(slug, "telegram")?;
                    unlocked.push(slug.to_owned());
                    format!("{slug} is unlocked.")
                }
                Ok(None) => format!("{slug} is not locked."),
                Err(error) => error.to_string(),
            };
            // The lock is what matters, and it is gone whether or not this arrives.
            let _ = telegram.say(&answer);
        }
        Ok((offset, unlocked))
    }
}
