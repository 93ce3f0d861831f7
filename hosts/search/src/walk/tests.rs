use std::fs;
use std::process::Command;

use super::*;
use crate::git::{Blobs, Repositories, origin_of};

/// A folder in which `script` has run, with the real git.
fn folder_after(script: &str) -> (tempfile::TempDir, PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let tree = scratch.path().canonicalize().unwrap().join("shop");
    fs::create_dir(&tree).unwrap();
    let script = format!("git init -q; git config user.name a; git config user.email a@a.test; {script}");
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(&tree).env("HOME", scratch.path());
    assert!(shell.status().unwrap().success());
    (scratch, tree)
}

fn query() -> Query {
    Query::new(&[".env", "*.env"], &["example.*".into()], &[".git".into(), "node_*".into()])
}

fn names(found: Found, tree: &Path) -> Vec<String> {
    found.files.iter().map(|(path, _)| path.strip_prefix(tree).unwrap().display().to_string()).collect()
}

#[test]
fn an_ignored_folder_is_searched_only_if_git_tracks_something_in_it() {
    let (_scratch, tree) = folder_after(
        "mkdir -p build dist/old node_modules; echo build > .gitignore; echo dist >> .gitignore
         touch A.ENV example.env build/.env dist/.env dist/old/.env node_modules/.env; git add -f dist/.env",
    );
    let repository = Repositories::default().around(&tree).unwrap();
    assert_eq!(names(query().in_work_tree(&tree, repository, &tree).unwrap(), &tree), ["A.ENV", "dist/.env"]);
    assert_eq!(names(query().in_levels(&[&tree], 2).unwrap(), &tree), ["A.ENV", "build/.env", "dist/.env"]);
}

#[test]
fn a_damaged_index_tracks_nothing_and_hides_no_folder_from_the_search() {
    let (_scratch, tree) =
        folder_after("mkdir build; echo build > .gitignore; touch build/.env; echo DIRC > .git/index");
    let repository = Repositories::default().around(&tree).unwrap();
    assert_eq!(Blobs::default().of(repository.as_ref().unwrap(), &tree.join("build/.env")), None);
    assert_eq!(names(query().in_work_tree(&tree, repository, &tree).unwrap(), &tree), ["build/.env"]);
}

#[test]
fn each_stage_of_a_conflict_is_stored() {
    let (_scratch, tree) = folder_after(
        "save() { printf $1 > .env; git add .env; git commit -qm $1; }
         save a; git checkout -qb other; save b; git checkout -q -; save c; git gc -q; ! git merge -q other > /dev/null",
    );
    let stored = Blobs::default().of(&Repository::at(&tree).unwrap(), &tree.join(".env"));
    assert_eq!(stored.unwrap(), [b"a", b"c", b"b"]);
}

#[test]
fn a_work_tree_is_linked_only_if_its_repository_says_so() {
    let (_scratch, tree) = folder_after(
        "git remote add origin https://git.test/shop; git commit -qm a --allow-empty; git worktree add -q ../linked
         mkdir ../claims; cp ../linked/.git ../claims",
    );
    for (name, is_linked) in [("linked", true), ("claims", false)] {
        let other = tree.with_file_name(name);
        assert_eq!(Repository::at(&other).unwrap().is_linked, is_linked);
        assert_eq!(origin_of(&other).unwrap().unwrap(), "https://git.test/shop");
    }
}
