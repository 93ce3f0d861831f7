//! What may be done with the body of a request to a model.

use policy_types::interface::BodyRule;

use crate::broker::swap::Headers;

/// Headers that hold a checksum of the body.
const CHECKSUMS: [&str; 5] = ["content-digest", "repr-digest", "digest", "content-md5", "x-content-sha256"];
/// Where a login is exchanged for a token. The body holds a credential on purpose, and no model reads it.
const LOGINS: [&str; 2] = ["/oauth/token", "/oauth2/token"];

/// `None` for a request that passes as it is. A refusal has its status and its message.
pub(in crate::broker) fn body_rule(
    path: &str,
    headers: &Headers<'_>,
) -> Result<Option<BodyRule>, (u16, String)> {
    if headers.all("upgrade").any(|protocol| protocol.eq_ignore_ascii_case(b"websocket")) {
        // At this status Codex falls back to HTTP at once.
        return Err((426, "a WebSocket to a model cannot be masked, so use HTTP".into()));
    }
    if LOGINS.iter().any(|login| path.ends_with(login)) {
        return Ok(None);
    }
    let is_signed = headers.all("authorization").any(|value| value.starts_with(b"AWS4-"))
        || CHECKSUMS.iter().any(|name| headers.all(name).next().is_some());
    Ok(Some(if is_signed { BodyRule::Signed } else { BodyRule::Mask }))
}
