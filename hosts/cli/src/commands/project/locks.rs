//! `project locks` and `listen`.

use std::time::Duration;

use envsieve::{ErrorCode, Result};
use envsieve_workflow::{Projects, Settings};
use serde_json::json;

use super::harness::Report;
use crate::Outcome;
use crate::ui::{self, BAD, DIM, PLAIN, Table};

pub fn list(report: Report) -> Result<Outcome> {
    let locks = report.harness.open(Settings::default())?.locks()?;
    if report.json {
        ui::print_json(&json!({ "locks": locks }))?;
    } else if locks.is_empty() {
        ui::notice("no project is locked");
    } else {
        let mut table = Table::with_heading(&["PROJECT", "UNTIL", "RUN", "SUSPECTED"]);
        for lock in &locks {
            table.row([
                (BAD, &lock.project_slug),
                (PLAIN, &lock.until),
                (DIM, &lock.run_id),
                (PLAIN, &lock.var_names.join(", ")),
            ]);
        }
        table.print()?;
    }
    Ok(Outcome::Clean)
}

pub fn listen(projects: &Projects, once: bool) -> Result<Outcome> {
    let mut offset = 0;
    loop {
        match projects.listen_once(offset) {
            Ok((next, unlocked)) => {
                offset = next;
                ui::notices(unlocked.iter().map(|slug| format!("{slug} is unlocked")));
            }
            Err(error) if error.kind() == ErrorCode::NotifyFailed && !once => ui::error(&error),
            Err(error) => return Err(error),
        }
        if once {
            return Ok(Outcome::Clean);
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
