//! Telegram's Bot API.

use envsieve::{Error, ErrorCode, Result};
use serde_json::{Value, json};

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
    pub(crate) fn call(&self, method: &str, body: &Value) -> Result<Value> {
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

    pub(crate) fn is_from_our_chat(&self, message: &Value) -> bool {
        let chat = &message["chat"];
        chat["id"].as_i64().is_some_and(|id| id.to_string() == self.chat)
            || chat["username"].as_str().is_some_and(|name| self.chat.strip_prefix('@') == Some(name))
    }
}
