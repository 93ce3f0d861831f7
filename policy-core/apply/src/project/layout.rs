//! Whether an agent could have edited the *harness*: the folder with the manifests and `projects.json`.

use policy_rules::trust::{Standing, standing};
use policy_types::failure::{Failure, Problem, Result};
use policy_types::interface::{ErrorCode, Layout, Provenance};

fn lies_in(folder: &str, tree: &str) -> bool {
    let is_separator = |c: char| c == '/' || c == '\\';
    folder
        .strip_prefix(tree.trim_end_matches(is_separator))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(is_separator))
}

/// Whether the path to the file passes through the work tree, or through a repository around it. An agent
/// can create a `.git` of its own, so every enclosing repository counts, not just the nearest.
pub(super) fn is_within_reach(layout: &Layout) -> bool {
    let Some(tree) = &layout.tree else { return false };
    let mut reach = layout.repositories.iter().filter(|repository| lies_in(tree, repository)).chain([tree]);
    reach.any(|root| layout.route.iter().any(|folder| lies_in(folder, root)))
}

/// Whether an agent could have changed the `workdir` in `projects.json` to make the harness seem out of
/// reach. Whoever can edit the manifest can edit that file too, so a work tree taken from it proves
/// nothing if the harness could itself be part of a work tree.
fn may_have_been_moved(layout: &Layout) -> bool {
    let Some(tree) = layout.tree.as_ref().filter(|_| !layout.is_named) else { return false };
    let is_in_a_repository =
        |folder: &String| layout.repositories.iter().any(|repository| lies_in(folder, repository));
    layout.route.iter().any(is_in_a_repository)
        || (lies_in(tree, &layout.harness_parent) && !is_in_a_repository(tree))
}

/// Fails if an agent could have edited the manifest, and nobody has reviewed it since.
pub(super) fn check_trust(file: &str, digest: &str, provenance: &Provenance, layout: &Layout) -> Result<()> {
    let standing = standing(provenance, digest);
    let (why, remedy) = match standing {
        Standing::Reviewed => return Ok(()),
        _ if is_within_reach(layout) => ("lies inside the work tree, and is new or has changed", ""),
        Standing::Changed => ("has changed since it was trusted", ""),
        _ if may_have_been_moved(layout) => (
            "is new or has changed, and only the projects.json beside it says where the work tree is",
            ", or name the work tree",
        ),
        _ => return Ok(()),
    };
    Err(untrusted(file, digest, why, remedy))
}

/// `why` follows the file's name, and `remedy` the usual two.
pub(super) fn untrusted(file: &str, digest: &str, why: &str, remedy: &str) -> Failure {
    Problem::new(format!("{file} {why}"))
        .help(format!("review it, then run `envsieve policy trust {file}`, or pin {digest}{remedy}"))
        .fail(ErrorCode::UntrustedPolicy)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For a harness in `/srv/repo`.
    fn is_granted(tree: Option<&str>, is_named: bool, repositories: &[&str], records: &str) -> bool {
        let layout = Layout {
            tree: tree.map(String::from),
            is_named,
            harness_parent: "/srv/repo".into(),
            route: ["/", "/srv", "/srv/repo", "/srv/repo/.harness"].map(String::from).into(),
            repositories: repositories.iter().map(|folder| (*folder).into()).collect(),
        };
        let provenance = Provenance {
            path: "shop.json".into(),
            is_chosen: false,
            records: records.into(),
            repository: None,
        };
        check_trust("shop.json", "new", &provenance, &layout).is_ok()
    }

    #[test]
    fn a_named_tree_reaches_all_of_every_repository_around_it() {
        assert!(!is_granted(Some("/srv/repo"), true, &[], ""));
        assert!(!is_granted(Some("/srv/repo/src"), true, &["/srv/repo", "/srv/repo/src"], ""));
        assert!(is_granted(Some("/srv/repo/tree"), true, &["/srv/repo/tree"], ""));
        assert!(is_granted(Some("/srv/re"), true, &["/srv/repo"], ""));
    }

    #[test]
    fn the_registry_cannot_point_away_from_a_work_tree_that_holds_it() {
        assert!(!is_granted(Some("/srv/repo/src"), false, &[], ""));
        assert!(!is_granted(Some("/tmp"), false, &["/srv/repo"], ""));
        assert!(is_granted(Some("/srv/shop"), false, &["/srv/shop"], ""));
    }

    #[test]
    fn a_manifest_that_was_trusted_once_needs_trust_after_each_change() {
        let [same, other] =
            ["new", "old"].map(|digest| format!(r#"{{"path":"shop.json","policy":"{digest}"}}"#));
        assert!(is_granted(Some("/srv/repo"), false, &[], &same));
        assert!(!is_granted(Some("/tmp"), false, &[], &other) && !is_granted(None, false, &[], &other));
        assert!(!is_granted(Some("/tmp"), true, &[], &other));
    }
}
