//! Whether a policy file can be relied on, by the user's record of what they have reviewed.

use serde_json::json;

use crate::environment::Environment;
use crate::failure::{Problem, Result};
use crate::interface::{Additions, ErrorCode, Provenance, Secret};
use crate::policy::{Policy, Section};

#[derive(serde::Deserialize)]
struct Record {
    path: String,
    /// The digest.
    policy: String,
    /// The resolved policy. Not every record has it.
    rules: Option<String>,
}

/// The one verdict on a policy or a manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Chosen by the user, or trusted as it is now.
    Reviewed,
    /// Trusted once, and different now.
    Changed,
    New,
}

impl Provenance {
    /// Only a path's last record counts, so an old, wider policy cannot come back.
    fn last_record(&self) -> Option<Record> {
        let spelt_path = json!(self.path).to_string();
        let finder = memchr::memmem::Finder::new(&spelt_path);
        let lines = self.records.rsplit(|&byte| byte == b'\n').filter(|line| finder.find(line).is_some());
        lines
            .filter_map(|line| serde_json::from_slice::<Record>(line).ok())
            .find(|record| record.path == self.path)
    }

    pub(crate) fn standing(&self, digest: &str) -> Standing {
        match self.last_record() {
            _ if self.is_chosen => Standing::Reviewed,
            Some(record) if record.policy == digest => Standing::Reviewed,
            Some(_) => Standing::Changed,
            None => Standing::New,
        }
    }
}

impl Policy {
    /// The line to add to the trust records.
    pub fn trust_record(&self, path: &str) -> String {
        json!({ "version": 1, "path": path, "policy": self.digest(), "rules": self.resolved() }).to_string()
    }

    /// Fails unless this policy has been reviewed, and says what it would grant of `environment`.
    pub fn check_trust(&self, provenance: &Provenance, environment: &Environment) -> Result<()> {
        let digest = self.digest();
        if provenance.standing(&digest) == Standing::Reviewed {
            return Ok(());
        }
        let kept = self.explain(environment, &[])?.decisions.into_iter().filter(|decision| decision.kept);
        let mut kept: Vec<_> =
            kept.map(|decision| decision.name + if decision.secret { " (secret)" } else { "" }).collect();
        for name in self.brokered_names() {
            kept.push(format!(
                "{name} (brokered to {})",
                self.broker_items(Section::BrokerTo, name).join(" and ")
            ));
        }
        let grants = if kept.is_empty() { "nothing".to_owned() } else { kept.join(", ") };
        Err(Problem::new(format!("{} is new or has changed, and would grant {grants}", provenance.path))
            .help(format!("review it, then run `envsieve policy trust`; on a server, pass --pin {digest}"))
            .fail(ErrorCode::UntrustedPolicy))
    }

    /// What to mask. Until an edit is reviewed, all stays masked that the built-in policy masks, and
    /// all that the last trusted one did.
    pub fn secrets_by_standing(
        &self,
        provenance: &Provenance,
        environment: &Environment,
    ) -> Result<Vec<Secret>> {
        let mut secrets = self.secrets(environment)?;
        if provenance.standing(&self.digest()) == Standing::Reviewed {
            return Ok(secrets);
        }
        secrets.extend(Self::built_in(&Additions::default(), self.windows)?.secrets(environment)?);
        let rules = provenance.last_record().and_then(|record| record.rules);
        if let Some(trusted) =
            rules.and_then(|rules| Self::from_resolved(rules.as_bytes(), self.windows).ok())
        {
            secrets.extend(trusted.secrets(environment)?);
        }
        // Of two alike, the declared one sorts first and stays.
        secrets.sort_by(|a, b| (&a.name, &a.value, b.declared).cmp(&(&b.name, &b.value, a.declared)));
        secrets.dedup_by(|a, b| (&a.name, &a.value) == (&b.name, &b.value));
        Ok(secrets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found_after_trusting(policies: &[&Policy]) -> Provenance {
        let records: Vec<_> =
            policies.iter().map(|policy| policy.trust_record("/shop/envsieve.toml")).collect();
        Provenance {
            path: "/shop/envsieve.toml".into(),
            is_chosen: false,
            records: records.join("\n").into(),
        }
    }

    #[test]
    fn only_the_last_record_of_the_same_path_counts() {
        let [old, new] =
            ["A", "B"].map(|name| Policy::parse(&format!("version = 1\nenv.allow = ['{name}']")).unwrap());
        let provenance = found_after_trusting(&[&old, &new]);
        assert_eq!(provenance.standing(&new.digest()), Standing::Reviewed);
        assert_eq!(provenance.standing(&old.digest()), Standing::Changed);
        assert_eq!(
            Provenance { path: "/blog/envsieve.toml".into(), ..provenance }.standing(&new.digest()),
            Standing::New
        );
    }

    #[test]
    fn an_edit_unmasks_nothing_until_it_is_trusted() {
        let trusted = Policy::parse("version = 1\nenv.secret = ['SHOP_CODE']").unwrap();
        let edited = Policy::parse("version = 1\nenv.public = ['*']").unwrap();
        let environment = Environment::of([("API_TOKEN", "Zr8Kq2Lm9Xw4Tb7Yc1Vd"), ("SHOP_CODE", "north")]);
        let masked = |provenance| edited.secrets_by_standing(&provenance, &environment).unwrap().len();
        assert_eq!(masked(found_after_trusting(&[&trusted])), 2);
        assert_eq!(masked(found_after_trusting(&[&trusted, &edited])), 0);
    }
}
