//! Checks whole manifests.

use super::workload;
use super::{Finding, INVALID};
use crate::document::{DocumentFile, Input};
use crate::failure::{Failure, Result, limit, refuse};
use crate::policy::Policy;

const MAX_TOTAL_BYTES: usize = 256 << 20;
const MAX_FINDINGS: usize = 500_000;

#[derive(Default)]
struct Tally {
    findings: Vec<Finding>,
    workloads: usize,
}

impl Policy {
    /// The findings in every workload of `inputs`. Input that cannot be judged is never "clean".
    pub fn check_workloads(&self, inputs: &[Input]) -> Result<Vec<Finding>> {
        limit("the input", inputs.iter().map(|input| input.content.len()).sum(), MAX_TOTAL_BYTES, "bytes")?;
        let mut tally = Tally::default();
        let failures: Vec<Failure> =
            inputs.iter().filter_map(|input| self.check_file(input, &mut tally).err()).collect();
        if let Some(first) = failures.first() {
            refuse(first.code, failures.into_iter().flat_map(|failure| failure.problems).collect())?;
        }
        limit("the report", tally.findings.len(), MAX_FINDINGS, "findings")?;
        if tally.workloads == 0 {
            return Err(workload::none_found(None));
        }
        Ok(tally.findings)
    }

    fn check_file(&self, input: &Input, tally: &mut Tally) -> Result<()> {
        let file = DocumentFile::new(&input.name, &input.content, INVALID)?;
        file.for_each(|document| {
            for workload in workload::all_in(document.root(), "") {
                tally.workloads += 1;
                let title = workload.title();
                let room = (MAX_FINDINGS + 1).saturating_sub(tally.findings.len());
                for violation in self.violations(workload, &[]).iter().take(room) {
                    tally.findings.push(violation.finding(workload.object, &title));
                }
            }
        })?;
        file.verdict()
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{input, pod, policy};
    use crate::interface::ErrorCode;

    #[test]
    fn one_unreadable_file_fails_the_check_though_another_is_clean() {
        let failure = policy("").check_workloads(&[input(&pod("")), input("a: [")]).unwrap_err();
        assert_eq!(failure.code, ErrorCode::InvalidWorkload);
    }

    #[test]
    fn input_without_a_workload_is_not_clean() {
        let failure = policy("").check_workloads(&[input("kind: Service")]).unwrap_err();
        assert_eq!(failure.code, ErrorCode::NoWorkload);
    }
}
