//! Reads users' files. The rules and the parsers make no guess, so this lends them those that keep a
//! misplaced secret out of a policy or a message.

use policy_rules::policy::{Callbacks, Policy};
use policy_secrets::secret::{label, shape};
use policy_syntax::document::DocumentFile;
use policy_types::failure::Result;
use policy_types::interface::{Environment, ErrorCode, Origin};

use crate::project::manifest::{Manifest, is_manifest};

/// Loads the policy from files, or builds the built-in one. With `windows`, names match in any letter case.
pub fn policy(origin: &Origin, windows: bool) -> Result<Policy> {
    let callbacks = Callbacks {
        is_value: shape::could_be_a_value,
        is_token: shape::is_known_token,
        label: |name| label(name),
        manifest_rules: |name, content| {
            is_manifest(content).then(|| Ok(Manifest::read(name, content)?.rules()))
        },
    };
    match origin {
        Origin::Files(files) => Policy::load(files, windows, callbacks),
        Origin::BuiltIn(additions) => Policy::built_in(additions, windows),
    }
}

/// The assignments of a dotenv file that overrides `earlier` variables.
pub fn dotenv(file: &str, content: &[u8], earlier: &Environment) -> Result<Environment> {
    policy_syntax::dotenv::parse(file, content, earlier, shape::is_random)
}

pub(crate) fn document<'a>(name: &'a str, content: &'a [u8], code: ErrorCode) -> Result<DocumentFile<'a>> {
    DocumentFile::new(name, content, code, |key| label(key))
}
