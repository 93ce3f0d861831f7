//! What the child gets of a file at the moment that it opens it.

use policy_types::interface::{OpenedFile, Sight, Writing};

use super::*;
use crate::files::Viewer;

/// The last of `found` is the file that is opened.
fn opened<const N: usize>(found: [FoundFile; N]) -> OpenedFile {
    OpenedFile { real: found[N - 1].real.clone(), found: found.into(), ..OpenedFile::default() }
}

fn with_viewer<T>(rules: &str, call: impl FnOnce(Viewer<'_>) -> T) -> T {
    call(Viewer { policy: &policy(rules), known: &[], given: &Environment::default() })
}

fn show(file: &OpenedFile) -> Sight {
    with_viewer("files.expose = ['open']", |viewer| viewer.show(file).unwrap())
}

fn in_folder(kind: FileKind) -> OpenedFile {
    OpenedFile { real: "/home/ann/a/b".into(), ..opened([folder(kind, "~/a")]) }
}

#[test]
fn only_a_dotenv_file_that_is_not_exposed_has_its_edits_merged() {
    let (secret, exposed) = ("A_KEY=@@", || FoundFile { content: None, ..file(Exposed, "open", "") });
    assert_each(
        [
            (opened([file(Dotenv, ".env", "PORT=1")]), Writing::Merged),
            (opened([file(Sibling, "~/blog/.env", secret)]), Writing::Merged),
            (opened([exposed(), file(Filtered, "open", secret)]), Writing::Merged),
            (opened([exposed(), file(Filtered, "open", "PORT=1")]), Writing::Merged),
            (opened([exposed(), file(Dotenv, "open", secret)]), Writing::Free),
            (
                opened([FoundFile { content: None, is_empty: true, ..file(Dotenv, ".env", "") }]),
                Writing::Free,
            ),
            (opened([file(Suspect, "a.json", "{}")]), Writing::Free),
            (opened([file(Suspect, ".secrets", "A_TOKEN=@@")]), Writing::Refused),
            (opened([file(Dotenv, ".env", "A_KEY=\"@@")]), Writing::Refused),
        ],
        |file| show(&file).writing,
    );
}

#[test]
fn a_file_is_read_from_a_snapshot_if_a_secret_may_be_saved_into_it() {
    let settings = || opened([file(Settings, ".npmrc", "fund=false")]);
    assert_each(
        [
            (opened([file(Dotenv, ".env", "PORT=1")]), Some("PORT=1".into())),
            (OpenedFile { was_covered: true, ..settings() }, Some("fund=false".into())),
            (settings(), None),
            (opened([file(Store, "~/.netrc", "password @@")]), Some(String::new())),
            (opened([file(State, "audit.log", "a run")]), None),
        ],
        |file| show(&file).content.as_deref().map(abridged),
    );
}

#[test]
fn git_must_store_neither_a_copy_nor_an_untracked_copy_of_one() {
    let copy = |kind| file(kind, ".env.bak", "# A_KEY is withheld: see `envsieve explain`");
    assert_each(
        [
            (file(Dotenv, ".env", "A_KEY=@@"), true),
            (copy(Dotenv), true),
            (tracked("", copy(Dotenv)), false),
            (copy(Suspect), false),
            (file(Dotenv, ".env", "PORT=1"), false),
        ],
        |file| show(&opened([file])).is_kept_from_git,
    );
}

#[test]
fn a_far_file_that_is_only_named_like_a_dotenv_file_is_left_to_its_tool() {
    let far = |kind, path| opened([FoundFile { is_in_work_tree: false, ..file(kind, path, "A_KEY=@@") }]);
    assert_each(
        [
            (far(Sibling, "~/sdk/go.env"), FileView::Original),
            (far(Sibling, "/opt/tool/tool.env"), FileView::Original),
            (OpenedFile { was_covered: true, ..far(Sibling, "/opt/tool/tool.env") }, FileView::Copy),
            (far(Sibling, "/opt/tool/.env"), FileView::Copy),
            (far(Sibling, "~/blog/prod.env"), FileView::Copy),
            (far(Dotenv, "/opt/tool/go.env"), FileView::Copy),
        ],
        |file| show(&file).view,
    );
}

#[test]
fn the_child_sees_a_file_of_its_own_unless_that_is_read_only_or_in_another_project() {
    let key = || opened([file(Suspect, "a.pem", KEY)]);
    assert_each(
        [
            (key(), FileView::Original),
            (in_folder(State), FileView::ReadOnly),
            (in_folder(OtherProject), FileView::Nothing),
        ],
        |file| show(&OpenedFile { is_own: true, ..file }).view,
    );
    assert_eq!(show(&key()).secrets.len(), 1);
    assert!(show(&OpenedFile { is_own: true, ..key() }).secrets.is_empty());
}

#[test]
fn a_sight_says_whether_it_is_that_of_a_folder_around_the_file() {
    assert!(show(&in_folder(Store)).is_in_folder);
    assert!(!show(&opened([file(Hidden, "a", "")])).is_in_folder);
}

#[test]
fn an_obstruction_says_why_and_what_lifts_it() {
    assert_each(
        [
            (file(Hidden, "a", ""), "the policy hides it; take it out of `hide` in the policy"),
            (
                file(Filtered, "a", "A_KEY=@@"),
                "it holds withheld secrets; take it out of `filter` in the policy",
            ),
            (folder(OtherProject, "a"), "it belongs to another project"),
            (folder(State, "a"), "it is read-only during a run"),
            (socket(Socket, "a"), "it leads to a program outside the run; `envsieve expose a` opens it"),
            (
                file(Dotenv, "a", "A_KEY=\"@@"),
                "it may hold secrets, and cannot be parsed; `envsieve expose a` opens it",
            ),
            (
                file(Dotenv, "a", "A_KEY=@@"),
                "it holds withheld secrets; it can be changed by hand, while `envsieve expose a` would hand over \
                 all that it holds",
            ),
            (folder(Store, "a"), "it is hidden, as it may hold secrets; `envsieve expose a` opens it"),
        ],
        |file| {
            let obstruction = show(&opened([file])).obstruction.unwrap();
            Vec::from_iter([obstruction.why].into_iter().chain(obstruction.remedy)).join("; ")
        },
    );
}

#[test]
fn a_file_may_go_if_a_package_brought_it_or_a_file_of_the_users_repeats_it() {
    let dotenv = |path| opened([file(Dotenv, path, "A_KEY=@@")]);
    assert_each(
        [
            ((dotenv(".env"), "b/.env"), false),
            ((dotenv(".env"), "node_modules/b/.env"), true),
            ((dotenv(".env"), "~/blog/.env"), true),
            ((dotenv("~/blog/.env"), ".env"), false),
            ((dotenv("~/blog/.env"), "/srv/blog/.env"), false),
            ((dotenv("site-packages/a/.env"), "node_modules/b/.env"), false),
            ((opened([folder(Store, "~/a"), file(Dotenv, "~/a/.env", "A_KEY=@@")]), "b/.env"), true),
            ((opened([file(State, "audit.log", "A_KEY=@@")]), "b/.env"), true),
        ],
        |(file, other)| {
            let others = [(other.into(), format!("A_KEY={TOKEN}").into())];
            with_viewer("", |viewer| viewer.is_last_copy(&file, &others).unwrap())
        },
    );
}

#[test]
fn a_withheld_comment_must_be_held_elsewhere_but_not_the_value_beside_it() {
    let file = opened([file(Dotenv, ".env", "PORT=1 # was hunter22")]);
    assert_each([("# was hunter22", false), ("PORT=1", true)], |other| {
        with_viewer("", |viewer| viewer.is_last_copy(&file, &[("b/.env".into(), other.into())]).unwrap())
    });
}

#[test]
fn an_edit_is_judged_apart_from_the_folders_around_its_file() {
    let file = opened([folder(Visible, "~/shop"), file(Dotenv, "~/shop/.env", "A_KEY=@@\n")]);
    let (merged, own) = with_viewer("", |viewer| viewer.merge(file, None, b"PORT=1\n").unwrap());
    assert_eq!([abridged(&merged), abridged(&own)], ["PORT=1\nA_KEY=@@\n", "PORT=1\n"]);
}
