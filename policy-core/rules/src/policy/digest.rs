//! The digest that pins and trust records hold. Its encoding never changes: see docs/policy.md.

use policy_types::failure::{Problem, Result};
use policy_types::interface::ErrorCode;
use sha2::{Digest, Sha256};

use super::{Isolate, Policy, Section};

impl Policy {
    /// `sha256:…`, over the rules alone.
    pub fn digest(&self) -> String {
        let mut lines: Vec<String> = Section::deciding()
            .flat_map(|section| {
                self.patterns(section)
                    .into_iter()
                    .map(move |pattern| [section.path(), " ", pattern, "\n"].concat())
            })
            .collect();
        if self.isolate != Isolate::default() {
            lines.push(format!("process.isolate {}\n", self.isolate.as_str()));
        }
        lines.sort();
        format!(
            "sha256:{:x}",
            Sha256::new_with_prefix("envsieve policy 1\n").chain_update(lines.concat()).finalize()
        )
    }

    /// Fails unless `pin` is this policy's digest.
    pub fn check_pin(&self, pin: &str) -> Result<()> {
        let digest = self.digest();
        let pin = pin.trim().to_ascii_lowercase();
        let hex = pin.strip_prefix("sha256:").unwrap_or(&pin);
        if digest.strip_prefix("sha256:") == Some(hex) {
            return Ok(());
        }
        // The error does not quote the pin: an argument given by mistake could be a secret.
        let well_formed = hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        let help = if well_formed {
            "review the change, then pin the new digest"
        } else {
            "a pin is `sha256:` and 64 hex digits, as `envsieve policy digest` prints it"
        };
        Err(Problem::new(format!("the policy is not the pinned one: its digest is {digest}"))
            .help(help)
            .fail(ErrorCode::PinMismatch))
    }
}
