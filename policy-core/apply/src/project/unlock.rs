//! Who may clear a project's lock with `/sandcastle clear-lock SLUG` in Telegram.

use policy_types::interface::{UnlockOrder, Unlockers};
use serde_json::Value;

use super::check_slug;

/// What `message` asks for, unless it is to be passed over. `locks` has each locked project, with the second
/// in which its lock began.
pub fn unlock_order_in(message: &str, unlockers: &Unlockers, locks: &[(String, i64)]) -> Option<UnlockOrder> {
    let message: Value = serde_json::from_str(message).ok()?;
    let (text, number) = (|path| message.pointer(path)?.as_str(), |path| message.pointer(path)?.as_i64());
    // In a group, a command may be addressed to one bot, as `/sandcastle@name`.
    let slug = match text("/text")?.split_whitespace().collect::<Vec<_>>()[..] {
        [command, "clear-lock", slug] if command.split('@').next() == Some("/sandcastle") => slug,
        _ => return None,
    };
    let is_our_chat = number("/chat/id").is_some_and(|id| id.to_string() == unlockers.chat)
        || text("/chat/username").is_some_and(|name| unlockers.chat.strip_prefix('@') == Some(name));
    if !is_our_chat {
        return None;
    }
    let refusal = |answer| Some(UnlockOrder { lock: None, answer });
    // A channel's post has no user, so it is refused if users are listed.
    if unlockers.users.as_ref().is_some_and(|users| number("/from/id").is_none_or(|id| !users.contains(&id)))
    {
        return refusal("You are not among the users who may clear a lock.".into());
    }
    if let Err(failure) = check_slug(slug) {
        return refusal(failure.problems.into_iter().map(|problem| problem.message).collect());
    }
    match (0..).zip(locks).find(|(_, (locked, _))| locked == slug) {
        None => refusal(format!("{slug} is not locked.")),
        // Telegram keeps a command for a day, and an old one must not clear a new lock.
        Some((_, (_, since))) if number("/date").is_some_and(|sent| sent < *since) => None,
        Some((position, _)) => {
            Some(UnlockOrder { lock: Some(position), answer: format!("{slug} is unlocked.") })
        }
    }
}

#[test]
fn only_a_listed_user_of_the_chat_clears_a_lock_that_is_older_than_the_command() {
    let unlockers = Unlockers { chat: "5".into(), users: Some(vec![7]) };
    let cleared = |chat: i64, user: i64, date: i64| {
        let message = serde_json::json!({
            "text": "/sandcastle@bot clear-lock shop", "chat": { "id": chat }, "from": { "id": user }, "date": date
        });
        unlock_order_in(&message.to_string(), &unlockers, &[("shop".into(), 100)])
            .and_then(|order| order.lock)
    };
    assert_eq!(
        [cleared(5, 7, 100), cleared(6, 7, 100), cleared(5, 8, 100), cleared(5, 7, 99)],
        [Some(0), None, None, None]
    );
}
