//! The end of a project's run: its audit record, and the lock and the alert after an authentication failure.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use envsieve::{Alert, AlertType, Input, Result};
use serde_json::json;

use crate::alerts::new_alert;
use crate::harness::Harness;
use crate::locks::LockOn;
use crate::reviewed::Reviewed;
use crate::sandcastle_logs::SandcastleLogs;

const MOST_READ: usize = 1 << 20;

/// Reports the end of a run. It holds no secret, so it may outlive its grant.
#[derive(Clone)]
pub(crate) struct Reporter {
    pub harness: Arc<Harness>,
    pub reviewed: Arc<Reviewed>,
    pub run_id: String,
    /// The names of all the child's variables, granted or inherited.
    pub held: Vec<String>,
    pub logs: Arc<Mutex<SandcastleLogs>>,
    /// Whether a lock has ended the run.
    pub was_stopped: Arc<AtomicBool>,
}

impl Reporter {
    pub(crate) fn logs(&self) -> MutexGuard<'_, SandcastleLogs> {
        self.logs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Audits the end of the run, and acts on an authentication failure even if the audit fails. `rejected`
    /// names the brokered keys that got a 401. If there are any, the output need not be searched.
    pub(crate) fn report(
        &self,
        log_tail: &[u8],
        exit_code: Option<i32>,
        rejected: &[String],
    ) -> Result<Option<Alert>> {
        let audited = self.audit_end(exit_code);
        let alert = if rejected.is_empty() {
            self.check_output(log_tail, exit_code)?
        } else {
            let evidence = format!("A service answered 401 to {}.", rejected.join(", "));
            Some(self.lock_and_alert(rejected.to_vec(), &evidence, exit_code)?)
        };
        audited?;
        Ok(alert)
    }

    fn audit_end(&self, exit_code: Option<i32>) -> Result<()> {
        let (audit, slug) = (&self.harness.audit, &self.reviewed.project.slug);
        if self.was_stopped.load(Ordering::SeqCst) {
            audit.record("sandcastle_run_stopped", json!({ "run_id": self.run_id, "project_slug": slug }))?;
        }
        audit.record(
            "sandcastle_run_finished",
            json!({ "run_id": self.run_id, "project_slug": slug, "exit_code": exit_code }),
        )
    }

    /// Locks and alerts if `log_tail`, or what is new in Sandcastle's logs, shows an authentication failure.
    pub(crate) fn check_output(&self, log_tail: &[u8], exit_code: Option<i32>) -> Result<Option<Alert>> {
        let mut outputs = self.logs().take_new();
        outputs.push(Input::new("output", &log_tail[log_tail.len().saturating_sub(MOST_READ)..]));
        let Some(suspects) = self.reviewed.manifest.auth_failure(&self.held, outputs)? else {
            return Ok(None);
        };
        let evidence = if suspects.is_empty() {
            "Its output does not show which variable failed.".to_owned()
        } else {
            format!("The output points to {}.", suspects.join(", "))
        };
        self.lock_and_alert(suspects, &evidence, exit_code).map(Some)
    }

    fn lock_and_alert(&self, suspects: Vec<String>, evidence: &str, exit_code: Option<i32>) -> Result<Alert> {
        let (harness, slug, run_id) = (&self.harness, &self.reviewed.project.slug, &self.run_id);
        let is_to_lock = match harness.lock_on {
            LockOn::Always => true,
            LockOn::Failure => exit_code != Some(0),
            LockOn::Never => false,
        };
        // Lock first, so that the lock holds even if no alert gets through. Alert even if locking fails.
        let locked = is_to_lock.then(|| harness.locks.set(slug, run_id, suspects.clone())).transpose();
        let text = format!("envsieve: run {run_id} of {slug} met an authentication failure. {evidence}");
        let mut alert = new_alert(AlertType::EnvVarAuthFailed, slug, run_id, suspects, text);
        if let Ok(Some(until)) = &locked {
            alert.text += &format!(
                " The project is locked until {until}. To clear it, run `envsieve project unlock {slug}`"
            );
            if harness.alerts.telegram.is_some() {
                alert.text += &format!(", or send /sandcastle clear-lock {slug}");
            }
            alert.locked_until = Some(until.to_string());
        }
        let alert = harness.alerts.raise(alert);
        locked?;
        alert
    }
}
