//! Tells the operators, in every way that is set up.

use std::sync::Arc;

use envsieve::{Alert, AlertType, Audit, ErrorCode, Result};
use serde_json::{Value, json};

use crate::http::Endpoint;
use crate::telegram::Telegram;

/// Discord allows 2,000 UTF-16 units, and one character may take two.
const MOST_DISCORD_CHARACTERS: usize = 2000 / 2;

/// Takes an alert, or says why it could not.
pub type AlertCallback = Arc<dyn Fn(&Alert) -> Result<(), String> + Send + Sync>;

pub(crate) fn new_alert(
    alert_type: AlertType,
    slug: &str,
    run_id: &str,
    var_names: Vec<String>,
    text: String,
) -> Alert {
    Alert {
        alert_type,
        project_slug: slug.into(),
        run_id: run_id.into(),
        var_name: var_names.first().cloned(),
        var_names,
        locked_until: None,
        text,
        undelivered: Vec::new(),
    }
}

/// Where alerts go.
pub(crate) struct Alerts {
    pub audit: Audit,
    pub telegram: Option<Telegram>,
    pub webhook: Option<Endpoint>,
    pub callback: Option<AlertCallback>,
}

impl Alerts {
    /// Whether there are channels, and `alert` got through none of them.
    pub(crate) fn reached_nobody(&self, alert: &Alert) -> bool {
        let channels = [self.telegram.is_some(), self.webhook.is_some(), self.callback.is_some()];
        !alert.undelivered.is_empty()
            && alert.undelivered.len() == channels.iter().filter(|is_set| **is_set).count()
    }

    /// Audits `alert` and sends it on every channel, even if some fail. Only a failure to audit is an error.
    pub(crate) fn raise(&self, mut alert: Alert) -> Result<Alert> {
        let mut fields = json!(alert);
        if let Some(fields) = fields.as_object_mut() {
            // `undelivered` means nothing yet, since no channel has been tried.
            fields.shift_remove("undelivered");
        }
        let audited = self.audit.record("cfo_alert", fields.clone());
        let telegram = self
            .telegram
            .as_ref()
            .map(|telegram| telegram.say(&alert.text).map_err(|error| error.to_string()));
        let webhook = self.webhook.as_ref().map(|webhook| {
            match webhook.send(ErrorCode::NotifyFailed, "", None, Some(&webhook_body(fields, &alert.text))) {
                Ok(reply) if reply.status().is_success() => Ok(()),
                Ok(reply) => Err(format!("the alert webhook answered {}", reply.status().as_u16())),
                Err(error) => Err(error.to_string()),
            }
        });
        let callback = self.callback.as_ref().map(|callback| callback(&alert));
        alert.undelivered =
            [telegram, webhook, callback].into_iter().flatten().filter_map(Result::err).collect();
        audited?;
        if !alert.undelivered.is_empty() {
            let fields = json!({ "project_slug": alert.project_slug, "run_id": alert.run_id, "errors": alert.undelivered });
            self.audit.record("alert_undelivered", fields)?;
        }
        Ok(alert)
    }
}

/// The alert's `fields`, plus those that Slack and Discord need, escaped so that no name becomes a mention.
fn webhook_body(mut fields: Value, text: &str) -> Value {
    fields["text"] = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").into();
    fields["content"] = text.chars().take(MOST_DISCORD_CHARACTERS).collect::<String>().into();
    fields["allowed_mentions"] = json!({ "parse": [] });
    fields
}
