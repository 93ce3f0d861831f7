//! What the place and the content of a suspect file make of it.

use super::*;

const HIDDEN: Option<FileView> = Some(FileView::Nothing);
const COPY: Option<FileView> = Some(FileView::Copy);

fn view_of(file: FoundFile) -> Option<FileView> {
    judge("env.secret = ['PEPPER_KEY']", &[file]).covers.pop().map(|cover| cover.view)
}

fn view((path, content): (&str, &str)) -> Option<FileView> {
    view_of(file(Suspect, path, content))
}

fn binary(path: &str, content: Vec<u8>) -> FoundFile {
    FoundFile { content: Some(content), ..file(Suspect, path, "") }
}

#[test]
fn a_key_outside_the_work_tree_is_left_to_a_tool_a_test_or_the_system() {
    assert_each(
        [
            ("~/a.pem", HIDDEN),
            ("~/.a.pem", HIDDEN),
            ("~/notes", HIDDEN),
            ("~/blog/a.pem", HIDDEN),
            ("~/.secrets/a.pem", HIDDEN),
            ("~/.tool/credentials", HIDDEN),
            ("/etc/notes", HIDDEN),
            ("~/.notes", None),
            ("~/.tool/a.pem", None),
            ("~/Library/a.pem", None),
            ("~/blog/tests/a.pem", None),
            ("~/blog/.claude/a.pem", None),
            ("/etc/a.pem", None),
        ],
        |path| view_of(FoundFile { is_in_work_tree: false, ..file(Suspect, path, KEY) }),
    );
    assert_eq!(view(("tests/a.pem", KEY)), HIDDEN);
}

#[test]
fn the_less_a_files_name_says_the_more_a_value_must_look_like_a_secret() {
    assert_each(
        [
            (("secrets.yml", "password: heron"), COPY),
            (("a.yml", "password: heron"), None),
            (("a.yml", "password: blue-27"), None),
            (("a.yml", "password: heron27"), COPY),
            (("a.yml", "password: heron27 flies"), None),
            (("a.yml", "password: Passwort!"), None),
            (("a.yml", "PEPPER_KEY: a-long-way-from-the-hill"), COPY),
            (("a.yml", "url: https://ann:@@@a.test"), COPY),
            (("a.yml", "build: @@"), None),
            (("a.json", &*format!("{{\"a\": {KEY:?}}}")), COPY),
            (("docs/a.yml", "token: @@"), None),
            (("tests/a.yml", "token: @@"), None),
            (("docs/a.yml", "token: ghp_@@e3Pa6UqT41mm"), COPY),
        ],
        view,
    );
}

#[test]
fn a_tools_salt_is_no_login() {
    assert_each(
        [
            (("~/.tool/config.json", r#"{"secretSalt": "@@"}"#), None),
            (("~/.tool/config.json", r#"{"token": "@@"}"#), COPY),
            (("secrets.json", r#"{"secretSalt": "@@"}"#), COPY),
        ],
        view,
    );
}

#[test]
fn a_key_is_told_by_its_form() {
    let numbers = |count| format!("{:?}", vec![27; count]);
    assert_each(
        [
            (("a.json", r#"{"kty": "oct", "k": "a"}"#), HIDDEN),
            (("a.json", r#"{"kty": "OKP", "x": "a"}"#), None),
            (("a.json", r#"{"d": 1}"#), None),
            (("keypair.json", &*numbers(64)), HIDDEN),
            (("keypair.json", &*numbers(63)), None),
            (("keypair.json", &*numbers(64).replace("27", "true")), None),
            (("a.json", &*numbers(64)), None),
            (("notes", "-----BEGIN PGP PRIVATE KEY BLOCK-----\na"), HIDDEN),
            (("a.p12", "ask Ann\nor Bo"), None),
            (("a.token", "\0token = @@"), None),
        ],
        view,
    );
    assert_eq!(view_of(binary("a.p12", vec![0x30, 0x82])), HIDDEN);
}

#[test]
fn all_of_an_armoured_key_is_secret() {
    let pgp = KEY.replace("KEY", "KEY BLOCK");
    assert_each(
        [(&*pgp, [pgp.trim()]), ("PuTTY-User-Key-File-3: a\nPrivate-Lines: 1\nheron", ["heron"])],
        |key| {
            Vec::from_iter(
                secrets("", Suspect, "a.key", key).iter().map(|secret| abridged(secret.as_bytes())),
            )
        },
    );
}

#[test]
fn a_file_of_one_line_is_a_secret_if_that_looks_like_one_for_its_name() {
    assert_each(
        [
            (("secrets/db", "heron27"), HIDDEN),
            (("secrets/db", "aGVyb24yNw=="), HIDDEN),
            (("secrets/db", "her!on=27"), HIDDEN),
            (("secrets/db", "heron"), None),
            (("secrets/db", "heron27 is the host"), None),
            (("secrets/db", "heron27\nheron28"), None),
            (("secrets/db", "#heron27"), None),
            (("secrets/db", "a_host=heron27"), None),
            (("secrets/password.txt", "heron"), HIDDEN),
            (("secrets/password.txt", "postgres"), None),
            (("secrets/client_id", "heron27"), None),
            (("notes", "heron27"), None),
            (("notes", "@@"), HIDDEN),
        ],
        view,
    );
}

#[test]
fn text_of_no_known_syntax_gets_a_copy_only_if_it_is_settings_or_a_dotenv_file() {
    assert_each(
        [
            (("credentials", "[a]\ntoken = @@"), Some("[a]\n# token is withheld".to_owned())),
            (("secrets.conf", "a b\ntoken = @@"), Some("a b\n# token is withheld".into())),
            (("credentials", "a b\ntoken = @@"), Some(String::new())),
            (("credentials", "a:\n  token: @@"), Some("a:\n  token: \"\"".into())),
            (("secrets.ini", "a b\ntoken = @@"), Some("a b\n# token is withheld".into())),
        ],
        |(path, content)| copy("", Suspect, path, content),
    );
}

#[test]
fn a_random_word_in_prose_counts_only_in_a_file_that_is_named_for_secrets() {
    assert_each(
        [
            (("keys.txt", "shop,key\nann,@@"), HIDDEN),
            (("notes.txt", "shop,key\nann,@@"), None),
            (("keys.txt", "shop,key\nann,Zr8Kq2Lm9Xw4Tb7Y"), None),
            (("keys.txt", "shop,key\nann,the-one-in-the-top-drawer"), None),
            (("keys.txt", "ann,@@\nssh-ed25519 a"), None),
        ],
        view,
    );
    assert_eq!(secrets("", Suspect, "keys.txt", "shop,key\nann,Ł@@"), [TOKEN]);
}

#[test]
fn text_in_utf_16_is_hidden_whole_if_it_holds_a_secret() {
    assert_each([("token: @@", HIDDEN), ("port: 1", None)], |text| {
        let wide = format!("\u{feff}{text}").replace("@@", TOKEN);
        view_of(binary("secrets.yml", wide.encode_utf16().flat_map(u16::to_le_bytes).collect()))
    });
}

#[test]
fn a_tracked_key_in_which_no_secret_is_recognised_is_hidden_once_it_changes() {
    assert_each([("\0a", 0), ("\0b", 1)], |blob| {
        judge("", &[tracked(blob, file(Suspect, "a.p12", "\0a"))]).files.len()
    });
}

#[test]
fn a_large_state_of_terraforms_still_gets_a_copy() {
    let padded = |size| format!("{{\"password\": \"@@\"}}{}", " ".repeat(size));
    assert_each(
        [(("a.tfstate", &*padded(256 << 10)), COPY), (("secrets.json", &*padded(256 << 10)), HIDDEN)],
        view,
    );
}

#[test]
fn a_file_of_logins_or_a_state_that_is_too_large_to_read_is_hidden_whole() {
    let state = |size| format!("{{}}{}", " ".repeat(size - 2));
    let most = policy_syntax::dotenv::MAX_BYTES;
    assert_each(
        [
            ((".netrc", "machine a"), HIDDEN),
            (("a.tfstate", &*state(most)), HIDDEN),
            (("a.tfstate", "{}"), None),
        ],
        view,
    );
}

#[test]
fn an_example_is_covered_only_for_what_nobody_makes_up() {
    let key =
        |body: &str| format!("KEY=\"-----BEGIN PRIVATE KEY-----\\n{body}\\n-----END PRIVATE KEY-----\"");
    let long = [TOKEN, "Hs5Ne3Pa6UqT41mmXb92Qe7R", "Mn3Bv7Cx1Zl9Kj5Hg2Fd"].concat();
    let cases = [
        ("A_SECRET=@@".into(), false),
        (format!("A_SECRET={long}"), false),
        (key("..."), false),
        (key(TOKEN), false),
        (key(&"x".repeat(70)), false),
        (key(&long), true),
        ("A_TOKEN=ghp_@@".into(), true),
        ("A_ID=AKIAIOSFODNN7EXAMPLE".into(), false),
        ("A_TOKEN=ghp_1234567890abcdefghijklmnopqrstuvwxyz".into(), false),
    ];
    assert_each(cases, |content| copy("", Suspect, ".env.example", &content).is_some());
    let shown = copy("", Suspect, ".env.example", &format!("A_KEY=your-key\n{}", key(&long))).unwrap();
    assert!(shown.starts_with(&format!("A_KEY=your-key\n{}", key(""))), "{shown}");
    let shown = copy("", Suspect, ".env.example", &key(&format!("{long}\\nqz7w"))).unwrap();
    assert!(shown.starts_with(&key("\\n")), "{shown}");
}

#[test]
fn a_key_or_a_setting_is_told_from_a_log_by_name_and_content() {
    assert_each(
        [
            (("a.pem", KEY), true),
            (("config", "[default]"), true),
            (("notes.md", "ask Ann"), true),
            (("a.log", "started"), false),
            ((".last_prompt.yaml", "day: 3"), false),
            ((".netrc", ""), false),
        ],
        |(name, content)| crate::files::is_worth_saving(&policy(""), name, content.as_bytes()),
    );
}
