//! Telegram's Bot API.

use envsieve::{Error, ErrorCode, Result};
use serde_json::{Value, json};

use crate::http::{Endpoint, encode};

const CODE: ErrorCode = ErrorCode::NotifyFailed;
/// Telegram counts UTF-16 units, of which a character may be two.
const MOST_CHARACTERS: usize = 4096 / 2;
const MOST_DESCRIPTION: usize = 200;

pub(crate) struct Telegram {
    pub api: Endpoint,
    pub token: String,
    pub chat: String,
    /// Those who may give commands, if not everyone in the chat.
    pub users: Option<Vec<i64>>,
}

impl Telegram {
    pub(crate) fn call(&self, method: &str, body: &Value) -> Result<Value> {
        let reply =
            self.api.send(CODE, &format!("/bot{}/{method}", encode(&self.token)), None, Some(body))?;
        // A proxy's error page is no JSON, and then the status is all there is to say.
        let mut answer = serde_json::from_slice(&reply.body).unwrap_or(Value::Null);
        if reply.status == 200 && answer["ok"] == true {
            return Ok(answer["result"].take());
        }
        Err(self.error(method, reply.status, &answer))
    }

    fn error(&self, method: &str, status: u16, answer: &Value) -> Error {
        let mut message = format!("Telegram answered {status} to {method}");
        if let Some(description) = answer["description"].as_str() {
            // A server may repeat the URL. The token's first part is the bot's public id.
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

    /// With no `parse_mode`, a name stays text.
    pub(crate) fn say(&self, text: &str) -> Result<()> {
        self.call(
            "sendMessage",
            &json!({ "chat_id": self.chat, "text": text.chars().take(MOST_CHARACTERS).collect::<String>() }),
        )
        .map(drop)
    }

    /// A channel's post has no user, so a list of users shuts it out.
    pub(crate) fn may_command(&self, user: Option<i64>) -> bool {
        match &self.users {
            Some(users) => user.is_some_and(|user| users.contains(&user)),
            None => true,
        }
    }

    pub(crate) fn is_from_our_chat(&self, message: &Value) -> bool {
        let chat = &message["chat"];
        chat["id"].as_i64().is_some_and(|id| id.to_string() == self.chat)
            || chat["username"].as_str().is_some_and(|name| self.chat.strip_prefix('@') == Some(name))
    }
}
