//! Checks whole manifests.

use std::collections::BTreeMap;

use policy_rules::policy::Policy;
use policy_secrets::secret::label;
use policy_syntax::document::Input;
use policy_types::failure::{Failure, Result, limit, refuse};
use policy_types::interface::PassedOver;

use super::checker::Checker;
use super::exemption::Exemptions;
use super::grouping::Grouping;
use super::key_sources::KeySources;
use super::object::{self, Object};
use super::pod::violations_of;
use super::violation::Violation;
use super::workload::{self, Workload};
use super::{CheckReport, INVALID};
use crate::read;

const MAX_TOTAL_BYTES: usize = 256 << 20;
const MAX_FINDINGS: usize = 500_000;

/// What became of one object.
pub enum Judgement<'a> {
    /// Judged, with these violations.
    Judged(Vec<Violation<'a>>),
    /// An exemption covers it.
    Exempt,
    /// Nothing in it is known to reach a container.
    PassedOver,
}

/// Calls `each` with every object of `input`, which fails if any of them is malformed.
pub fn for_each_object(input: &Input, mut each: impl FnMut(Object<'_>)) -> Result<()> {
    let file = read::document(&input.name, &input.content, INVALID)?;
    file.for_each(|document| object::all_in(document.root(), "").into_iter().for_each(&mut each))?;
    file.verdict()
}

/// Judges every object of `inputs`. Input that cannot be judged is an error, never a clean report.
/// `exempt` lists service accounts as `NAMESPACE/NAME` or `NAMESPACE/NAME/jobs`, as for the webhook.
pub fn check_workloads(policy: &Policy, inputs: &[Input], exempt: &[String]) -> Result<CheckReport> {
    limit("the input", inputs.iter().map(|input| input.content.len()).sum(), MAX_TOTAL_BYTES, "bytes")?;
    let exemptions = Exemptions::parse(exempt)?;
    let (mut report, mut count) = (CheckReport::default(), 0);
    let (mut passed_over, mut failures) = (BTreeMap::<_, u32>::new(), Vec::<Failure>::new());
    for input in inputs {
        let mut grouping = Grouping::default();
        let read = for_each_object(input, |object| match judge_object(policy, object, &exemptions) {
            Judgement::Judged(violations) => {
                report.judged += 1;
                count += violations.len();
                if count <= MAX_FINDINGS {
                    grouping.add(object, &violations);
                }
            }
            Judgement::Exempt => report.exempt += 1,
            Judgement::PassedOver => *passed_over.entry(label(object.kind)).or_insert(0) += 1,
        });
        failures.extend(read.err());
        report.findings.extend(grouping.finish());
    }
    if let Some(first) = failures.first() {
        refuse(first.code, failures.into_iter().flat_map(|failure| failure.problems).collect())?;
    }
    limit("the report", count, MAX_FINDINGS, "findings")?;
    if report.judged + report.exempt == 0 {
        return Err(workload::none_found(None));
    }
    report.passed_over = passed_over.into_iter().map(|(kind, count)| PassedOver { kind, count }).collect();
    Ok(report)
}

/// Finds the violations of one object, unless it is exempt.
pub fn judge_object<'a>(policy: &Policy, object: Object<'a>, exemptions: &Exemptions<'_>) -> Judgement<'a> {
    let (exempt, workloads): (Vec<_>, Vec<Workload<'a>>) = workload::all_of(object)
        .into_iter()
        .partition(|workload| exemptions.exempt_workload(*workload, object.metadata("namespace")));
    let mut violations: Vec<_> =
        workloads.iter().flat_map(|workload| violations_of(policy, *workload, None)).collect();
    let mut is_judged = !workloads.is_empty();
    if let Some(mut beside) = violations_beside_pods(policy, object, &workloads) {
        is_judged |= exempt.is_empty() || !beside.is_empty();
        violations.append(&mut beside);
    }
    if is_judged {
        Judgement::Judged(violations)
    } else if exempt.is_empty() {
        Judgement::PassedOver
    } else {
        Judgement::Exempt
    }
}

/// The violations in a custom resource outside its pod specs, or `None` if there is nothing to judge.
pub(super) fn violations_beside_pods<'a>(
    policy: &Policy,
    object: Object<'a>,
    workloads: &[Workload<'a>],
) -> Option<Vec<Violation<'a>>> {
    if object.is_idle() || workload::built_in_spec(object).is_some() {
        return None;
    }
    let literals: Vec<_> = workloads.iter().flat_map(|workload| workload.literals()).collect();
    let mut checker = Checker::new(policy, None, &literals, KeySources::of(policy, object.node));
    let has_judged = checker.custom_resource(object.node);
    (has_judged || !checker.violations.is_empty()).then_some(checker.violations)
}

#[cfg(test)]
mod tests {
    use policy_types::interface::ErrorCode;

    use super::super::testing::{input, pod, policy};
    use super::check_workloads;

    #[test]
    fn one_unreadable_file_fails_the_check_though_another_is_clean() {
        let failure = check_workloads(&policy(""), &[input(&pod("")), input("a: [")], &[]).unwrap_err();
        assert_eq!(failure.code, ErrorCode::InvalidWorkload);
    }

    #[test]
    fn input_without_a_workload_is_not_clean() {
        let failure = check_workloads(&policy(""), &[input("kind: Service")], &[]).unwrap_err();
        assert_eq!(failure.code, ErrorCode::NoWorkload);
    }
}
