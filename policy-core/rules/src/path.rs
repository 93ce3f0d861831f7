//! The paths of `[files]`. Each starts at `~`, at `/` or at the work tree, and stands for all that lies
//! below it too. A `*` stays within one name.

use crate::pattern;

/// What a path is relative to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// `~`.
    Home,
    /// `/`, or a drive.
    Root,
    /// The top of the work tree.
    WorkTree,
}

/// Where `path` starts, and the rest of it.
pub fn split(path: &str) -> (Start, &str) {
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => (Start::Home, rest),
        _ if path.starts_with('/') || path.get(1..3) == Some(":/") => (Start::Root, path),
        _ => (Start::WorkTree, path),
    }
}

pub(crate) fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// Whether `pattern` matches `path` or a folder that contains `path`.
pub fn is_within(pattern: &str, path: &str) -> bool {
    let ((start, pattern), (path_start, path)) = (split(pattern), split(path));
    let mut actual = names(path);
    start == path_start
        && names(pattern).all(|wanted| {
            actual.next().is_some_and(|name| pattern::matches(wanted.as_bytes(), name.as_bytes()))
        })
}

/// Why `pattern` could never name what its author meant.
pub(crate) fn fault(pattern: &str) -> Option<&'static str> {
    Some(match split(pattern) {
        _ if pattern.trim() != pattern => "a path starts or ends with a space",
        _ if pattern.contains('\\') => "a path is written with `/`, on Windows too",
        _ if pattern.contains("**") || pattern.contains('?') => {
            "`*` is the only wildcard, and it stays within one name"
        }
        (Start::WorkTree, path) if path.starts_with(['~', '$', '%', '!']) => {
            "a path starts at `~/`, at `/` or at the work tree, and nothing else in it is expanded"
        }
        (_, path) if names(path).any(|name| name == "..") => {
            "a path cannot hold `..`: start it at `~` or `/`"
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Policy;

    fn policy(files: &str) -> Policy {
        Policy::parse(&format!("version = 1\n[files]\n{files}")).unwrap()
    }

    fn widened(old: &str, new: &str) -> Vec<String> {
        policy(old).diff(&policy(new)).unwrap().widened.into_iter().map(|change| change.rule).collect()
    }

    #[test]
    fn a_star_stays_within_one_name_and_a_folder_takes_in_its_files() {
        assert!(is_within("config/*.secrets", "./config/db.secrets"));
        assert!(!is_within("config/*.secrets", "config/old/db.secrets"));
        assert!(is_within("~/My Clients/", "~/My Clients/acme/.env"));
        assert!(!is_within("*", "~/clients"));
    }

    #[test]
    fn a_path_that_would_silently_match_nothing_is_refused() {
        for path in ["$HOME/.aws", "~ann/.aws", "**/.env", "../shop", "a\\b", " .env"] {
            assert!(fault(path).is_some(), "{path}");
        }
    }

    #[test]
    fn only_a_lost_cover_or_a_new_exposure_widens() {
        assert_eq!(widened("hide = ['~/a']", "hide = ['~/a/b']"), ["~/a"]);
        assert_eq!(widened("hide = ['a']", "filter = ['a']"), ["a"]);
        assert_eq!(widened("", "expose = ['~/.ssh']"), ["~/.ssh"]);
        assert!(widened("hide = ['~/a/b']\nfilter = ['c']", "hide = ['~/*', 'c']").is_empty());
        assert!(widened("", "hide = ['~/.ssh']\nexpose = ['~/.ssh/id']").is_empty());
    }

    #[test]
    fn each_list_is_in_the_digest_and_survives_being_resolved() {
        let all = ["", "filter = ['a b']", "hide = ['a b']", "expose = ['a b']"].map(policy);
        let digests: std::collections::BTreeSet<_> = all.iter().map(Policy::digest).collect();
        assert_eq!(digests.len(), all.len());
        for policy in all {
            assert_eq!(Policy::parse(&policy.resolved()).unwrap().digest(), policy.digest());
        }
    }
}
