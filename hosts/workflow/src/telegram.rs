//! Telegram's Bot API.

use envsieve::project::Unlockers;
use envsieve::{Error, ErrorCode, Result};
use serde_json::{Value, json};

use crate::http::{Endpoint, encode};

const CODE: ErrorCode = ErrorCode::NotifyFailed;
/// Telegram allows 4,096 UTF-16 units, and one character may take two.
const MOST_CHARACTERS: usize = 4096 / 2;
const MOST_DESCRIPTION: usize = 200;

pub(crate) struct Telegram {
    pub api: Endpoint,
    pub token: String,
    /// The chat that gets the alerts, and who in it may give commands.
    pub operators: Unlockers,
}

impl Telegram {
    pub(crate) fn call(&self, method: &str, body: &Value) -> Result<Value> {
        let reply =
            self.api.send(CODE, &format!("/bot{}/{method}", encode(&self.token)), None, Some(body))?;
        // A proxy's error page is not JSON. The error then gives only the status.
        let mut answer = serde_json::from_slice(reply.body()).unwrap_or(Value::Null);
        if reply.status() == 200 && answer["ok"] == true {
            return Ok(answer["result"].take());
        }
        Err(self.error(method, reply.status().as_u16(), &answer))
    }

    fn error(&self, method: &str, status: u16, answer: &Value) -> Error {
        let mut message = format!("Telegram answered {status} to {method}");
        if let Some(description) = answer["description"].as_str() {
            // The description may repeat the URL, which holds the token. The part before the colon is a
            // public id.
            let secret = self.token.split_once(':').map_or(&*self.token, |(_, secret)| secret);
            let description = description.replace(secret, "…").replace(&encode(secret), "…");
            message += &format!(": {}", description.chars().take(MOST_DESCRIPTION).collect::<String>());
        }
        if let Some(chat) = answer["parameters"]["migrate_to_chat_id"].as_i64() {
            message += &format!(" (set TELEGRAM_CHAT_ID to {chat})");
        }
        let is_lasting = (400..500).contains(&status) && !matches!(status, 408 | 429);
        let error = Error::new(if is_lasting { ErrorCode::TelegramRefused } else { CODE }, message);
        if status == 409 {
            return error
                .help("a bot can have one listener or one webhook: stop the other, or use a bot of its own");
        }
        error
    }

    /// Sends `text` to the chat. No `parse_mode` is set, so a variable's name is never read as markup.
    pub(crate) fn say(&self, text: &str) -> Result<()> {
        let text: String = text.chars().take(MOST_CHARACTERS).collect();
        self.call("sendMessage", &json!({ "chat_id": self.operators.chat, "text": text })).map(drop)
    }
}
