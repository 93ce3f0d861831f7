//! Tells the operators, in every way that is set up.

use std::sync::Arc;

use envsieve::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::projects::Harness;

/// Names only.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Alert {
    /// `env_var_auth_failed`, or `env_var_missing` for a `degraded` variable.
    pub alert_type: &'static str,
    pub project_slug: String,
    pub run_id: String,
    /// The likeliest variable, and all that are as likely.
    pub var_name: String,
    pub var_names: Vec<String>,
    pub locked_until: Option<Timestamp>,
    /// The whole alert in words.
    pub text: String,
    /// Why some notification did not go out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undelivered: Vec<String>,
}

pub type AlertCallback = Arc<dyn Fn(&Alert) -> Result<(), String> + Send + Sync>;

impl Alert {
    pub(crate) fn new(
        alert_type: &'static str,
        slug: &str,
        run_id: &str,
        var_names: Vec<String>,
        text: String,
    ) -> Self {
        let var_name = var_names.first().cloned().unwrap_or_default();
        Self {
            alert_type,
            project_slug: slug.into(),
            run_id: run_id.into(),
            var_name,
            var_names,
            locked_until: None,
            text,
            undelivered: Vec::new(),
        }
    }
}

impl Harness {
    /// One channel that fails stops no other. Only the audit log's failure is an error.
    pub(crate) fn raise(&self, mut alert: Alert) -> Result<Alert> {
        let audited = self.audit.record("cfo_alert", json!(alert));
        let telegram = self
            .telegram
            .as_ref()
            .map(|telegram| telegram.say(&alert.text).map_err(|error| error.to_string()));
        let webhook = self.webhook.as_ref().map(|webhook| {
            match webhook.send("notify-failed", "", None, Some(&json!(alert))) {
                Ok(reply) if (200..300).contains(&reply.status) => Ok(()),
                Ok(reply) => Err(format!("the alert webhook answered {}", reply.status)),
                Err(error) => Err(error.to_string()),
            }
        });
        let callback = self.on_alert.as_ref().map(|callback| callback(&alert));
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
