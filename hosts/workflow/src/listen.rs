//! Obeys `/sandcastle clear-lock SLUG` from Telegram.

use envsieve::project::unlock_order_in;
use envsieve::{Error, ErrorCode, Result};
use serde_json::json;

use crate::locks::StoredLock;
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
            let locks = self.0.locks.all()?;
            let began: Vec<_> =
                locks.iter().map(|lock| (lock.project_slug.clone(), lock.since.as_second())).collect();
            let order = unlock_order_in(&message.to_string(), &telegram.operators, &began)?;
            let Some(order) = order else { continue };
            if let Some(lock) = order.lock.map(|position| &locks[position as usize]) {
                let slug = &lock.project_slug;
                let fields = json!({ "project_slug": slug, "by": "telegram", "user_id": message["from"]["id"].as_i64() });
                // Another run may have set a new lock meanwhile, which the order is not about.
                let audit_if_same = |now: &StoredLock| match now.since == lock.since {
                    true => self.0.audit.record("project_unlocked", fields).map(|()| true),
                    false => Ok(false),
                };
                if !self.0.locks.remove(slug, audit_if_same)? {
                    continue;
                }
                unlocked.push(slug.clone());
            }
            // A failed reply is ignored, since the command has been dealt with either way.
            let _ = telegram.say(&order.answer);
        }
        Ok((offset, unlocked))
    }
}
