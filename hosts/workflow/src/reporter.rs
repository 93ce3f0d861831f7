//! The end of a project's run: its audit record, and the lock and the alert after an authentication failure.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use envsieve::project::{AuthAlarm, EndedRun};
use envsieve::{Alert, AlertType, Input, Result};
use serde_json::json;

use crate::alerts::new_alert;
use crate::harness::Harness;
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
    /// names the brokered keys that got a 401.
    pub(crate) fn report(
        &self,
        log_tail: &[u8],
        exit_code: Option<i32>,
        rejected: &[String],
    ) -> Result<Option<Alert>> {
        let audited = self.audit_end(exit_code);
        let alert = self.check_output(log_tail, exit_code, rejected)?;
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

    /// Locks and alerts if `rejected`, `log_tail`, or what is new in Sandcastle's logs, shows an authentication
    /// failure.
    pub(crate) fn check_output(
        &self,
        log_tail: &[u8],
        exit_code: Option<i32>,
        rejected: &[String],
    ) -> Result<Option<Alert>> {
        let mut outputs = self.logs().take_new();
        outputs.push(Input::new("output", &log_tail[log_tail.len().saturating_sub(MOST_READ)..]));
        let run = EndedRun {
            held: self.held.clone(),
            outputs: outputs.into_iter().map(Into::into).collect(),
            rejected: rejected.to_vec(),
            exited_0: exit_code == Some(0),
            lock_on: self.harness.lock_on.into(),
        };
        self.reviewed.manifest.auth_failure(&run)?.map(|alarm| self.lock_and_alert(alarm)).transpose()
    }

    fn lock_and_alert(&self, AuthAlarm { suspects, evidence, locks_project }: AuthAlarm) -> Result<Alert> {
        let (harness, slug, run_id) = (&self.harness, &self.reviewed.project.slug, &self.run_id);
        // Lock first, so that the lock holds even if no alert gets through. Alert even if locking fails.
        let locked = locks_project.then(|| harness.locks.set(slug, run_id, suspects.clone())).transpose();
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
