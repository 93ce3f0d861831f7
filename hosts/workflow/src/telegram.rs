//! Telegram's Bot API: alerts out, and `/sandcastle clear-lock SLUG` in.

use envsieve::{Error, ErrorCode, Result};
use serde_json::{Value, json};

use crate::Projects;
use crate::http::{Endpoint, encode};

const CODE: ErrorCode = ErrorCode::NotifyFailed;
/// Telegram counts UTF-16 units, of which a character may be two.
const MOST_CHARACTERS: usize = 4096 / 2;

pub(crate) struct Telegram {
    pub api: Endpoint,
    pub token: String,
    pub chat: String,
}

impl Telegram {
    fn call(&self, method: &str, body: &Value) -> Result<Value> {
        let reply =
            self.api.send(CODE, &format!("/bot{}/{method}", encode(&self.token)), None, Some(body))?;
        let mut answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if reply.status == 200 && answer["ok"] == true {
            return Ok(answer["result"].take());
        }
        let code = if matches!(reply.status, 401 | 404) { ErrorCode::TelegramRefused } else { CODE };
        Err(Error::new(code, format!("Telegram answered {} to {method}", reply.status)))
    }

    /// With no `parse_mode`, a name stays text.
    pub(crate) fn say(&self, text: &str) -> Result<()> {
        self.call(
            "sendMessage",
            &json!({ "chat_id": self.chat, "text": text.chars().take(MOST_CHARACTERS).collect::<String>() }),
        )
        .map(drop)
    }

    fn is_from_our_chat(&self, message: &Value) -> bool {
        let chat = &message["chat"];
        chat["id"].as_i64().is_some_and(|id| id.to_string() == self.chat)
            || chat["username"].as_str().is_some_and(|name| self.chat.strip_prefix('@') == Some(name))
    }
}

impl Projects {
    /// Waits up to 15 seconds for Telegram commands from `offset` on, and obeys those of the
    /// configured chat. Returns the next offset, and the projects that it unlocked.
    pub fn listen_once(&self, mut offset: i64) -> Result<(i64, Vec<String>)> {
        let unset =
            || Error::new(ErrorCode::Usage, "listening needs TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID");
        let telegram = self.0.telegram.as_ref().ok_or_else(unset)?;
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
            let answer = match self.0.rules.check_slug(slug).and_then(|()| self.0.locks.get(slug)) {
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
