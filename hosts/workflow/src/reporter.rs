//! The end of a project's run: its audit record, and the lock and the alert after an authentication failure.

use std::sync::Arc;

use envsieve::{Alert, AlertType, Result};
use serde_json::json;

use crate::alerts::new_alert;
use crate::harness::Harness;
use crate::locks::{LockOn, StoredLock};
use crate::reviewed::Reviewed;

/// It holds no secret, and may outlive its grant.
#[derive(Clone)]
pub(crate) struct Reporter {
    pub harness: Arc<Harness>,
    pub reviewed: Arc<Reviewed>,
    pub run_id: String,
    pub granted: Vec<String>,
}

impl Reporter {
    pub(crate) fn report(&self, log_tail: &[u8], exit_code: Option<i32>) -> Result<Option<Alert>> {
        let (harness, slug, run_id) = (&self.harness, &self.reviewed.project.slug, &self.run_id);
        let log_tail = &log_tail[log_tail.len().saturating_sub(1 << 20)..];
        let names = self.reviewed.manifest.suspects(&self.granted, log_tail)?;
        // The lock comes first, so that it holds whatever else fails.
        let is_spared = names.is_empty() || (harness.lock_on == LockOn::Failure && exit_code == Some(0));
        let locked = if is_spared { Ok(None) } else { self.lock(&names).map(Some) };
        let fields = json!({ "run_id": run_id, "project_slug": slug, "exit_code": exit_code });
        let audited = harness.audit.record("sandcastle_run_finished", fields);
        if names.is_empty() {
            return audited.map(|()| None);
        }
        let locked_until = locked.clone().ok().flatten();
        let mut text = format!(
            "envsieve: run {run_id} of {slug} met an authentication failure. Likeliest: {}.",
            names.join(", ")
        );
        if let Some(until) = &locked_until {
            text +=
                &format!(" The project is locked until {until}. To clear it: /sandcastle clear-lock {slug}");
        }
        let alert = harness.alerts.raise(Alert {
            locked_until,
            ..new_alert(AlertType::EnvVarAuthFailed, slug, run_id, names, text)
        });
        locked?;
        audited?;
        alert.map(Some)
    }

    /// Returns when the lock ends.
    fn lock(&self, names: &[String]) -> Result<String> {
        let lock = StoredLock::new(
            &self.reviewed.project.slug,
            &self.run_id,
            names.to_vec(),
            jiff::Timestamp::now(),
        );
        self.harness.locks.set(&lock)?;
        Ok(lock.until.to_string())
    }
}
