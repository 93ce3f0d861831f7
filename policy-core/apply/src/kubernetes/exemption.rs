//! Which workloads are the server's own, and so not judged.
//!
//! Anyone can name an account in a template, so naming an exempt one is not enough. Agents run as Jobs,
//! and the server creates them: neither a Job nor anything that the server asks for is exempt.

use policy_types::failure::{Problem, Result};
use policy_types::interface::ErrorCode;

use super::workload::Workload;

struct Exemption<'s> {
    namespace: &'s str,
    account: &'s str,
    /// Whether Jobs are exempt too, as for an account that runs migrations.
    covers_jobs: bool,
}

/// The objects that are not judged.
pub struct Exemptions<'s>(Vec<Exemption<'s>>);

impl<'s> Exemptions<'s> {
    /// Reads the entries of `--exempt`.
    pub fn parse(entries: &'s [String]) -> Result<Self> {
        let parse = |entry: &'s String| match entry.split(['/', ':']).collect::<Vec<_>>()[..] {
            [namespace, account] => Ok(Exemption { namespace, account, covers_jobs: false }),
            [namespace, account, "jobs"] => Ok(Exemption { namespace, account, covers_jobs: true }),
            _ => Err(Problem::new("an exemption must read NAMESPACE/NAME or NAMESPACE/NAME/jobs")
                .fail(ErrorCode::Usage)),
        };
        Ok(Self(entries.iter().map(parse).collect::<Result<_>>()?))
    }

    /// Whether `workload` runs as an exempt account. A manifest that names no namespace matches any.
    pub(super) fn exempt_workload(&self, workload: Workload<'_>, namespace: Option<&str>) -> bool {
        self.0.iter().any(|exemption| {
            namespace.is_none_or(|namespace| namespace == exemption.namespace)
                && workload.account() == exemption.account
                && (exemption.covers_jobs || !workload.is_batch)
        })
    }

    /// Whether `user`, as the API server names it, is one of the exempt accounts.
    pub(super) fn exempt_user(&self, user: &str) -> bool {
        let account = user.strip_prefix("system:serviceaccount:").and_then(|name| name.split_once(':'));
        self.0.iter().any(|exemption| account == Some((exemption.namespace, exemption.account)))
    }
}
