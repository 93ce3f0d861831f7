//! The part of `explain` about the masking of requests to a model.

use envsieve::{ModelReport, Result};

use crate::ui::{self, DIM, GOOD, PLAIN, Table};

pub fn print(report: &ModelReport) -> Result<()> {
    if !report.endpoints.is_empty() {
        let mut table = Table::with_heading(&["MODEL", "REQUESTS", "SOURCE"]);
        let (built_in, named): (Vec<_>, Vec<_>) =
            report.endpoints.iter().partition(|endpoint| endpoint.source == "built-in");
        table.row([
            (PLAIN, &*format!("{} providers' hosts", built_in.len())),
            (GOOD, "masked"),
            (DIM, "built-in"),
        ]);
        for endpoint in named {
            table.row([(PLAIN, &*endpoint.address), (GOOD, "masked"), (DIM, &endpoint.source)]);
        }
        ui::print("\n")?;
        table.print()?;
    } else if report.mask == "off" {
        ui::notice("requests to a model are not masked, since the policy has `mask = \"off\"`");
    }
    ui::notices(report.obstacles.iter().map(|one| format!("{}: {}", one.message, one.remedy)));
    Ok(())
}
