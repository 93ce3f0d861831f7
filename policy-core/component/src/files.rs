use policy_core::failure::Result;
use policy_core::files;
use policy_core::interface::{Environment, FileVerdict, FoundFile, Place, Search, Secret, Site};
use policy_core::policy::Policy;

use crate::Component;
use crate::exports::envsieve::sieve::files::{Guest, PolicyBorrow};

impl Guest for Component {
    fn search_for(policy: PolicyBorrow<'_>, site: Site) -> Search {
        files::search_for(policy.get::<Policy>(), &site)
    }

    fn sourced(scripts: Vec<Vec<u8>>) -> Vec<Place> {
        scripts.iter().flat_map(|script| files::sourced(script)).collect()
    }

    fn judge(
        policy: PolicyBorrow<'_>,
        found: Vec<FoundFile>,
        known: Vec<Secret>,
        given: Environment,
        can_cover: bool,
    ) -> Result<FileVerdict> {
        files::judge_files(policy.get::<Policy>(), &found, &known, &given, can_cover)
    }

    fn copy_again(
        policy: PolicyBorrow<'_>,
        recipe: String,
        path: String,
        saved: FoundFile,
        known: Vec<Secret>,
        given: Environment,
    ) -> Result<Option<Vec<u8>>> {
        files::copy_again(policy.get::<Policy>(), &recipe, &path, saved, &known, &given)
    }
}
