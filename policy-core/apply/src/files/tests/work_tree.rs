use super::*;
use crate::files::names::{is_dotenv_name, kind_of};
use crate::files::search_for;

/// What the child sees of a file that a search would find, or `None` if that is the file itself.
fn seen(path: &str, content: &str) -> Option<String> {
    copy("", kind_of(path).unwrap_or(Suspect), path, content)
}

#[test]
fn names_suggest_a_kind() {
    let dotenv = ".envrc.local .env-prod #.env# .envs/.production/.django a/Prod.ENV .flaskenv";
    let suspect = "config/master.key a.tfvars terraform.tfstate.backup .streamlit/secrets.toml docker-compose.override.yml \
                   local.settings.json appsettings.Development.json wp-config.php secrets/prod/db id_rsa .vault_pass \
                   .env_setup.sh .env.example .env-sample";
    let neither = "secrets.py secrets/vault.go env.d.ts .env.ts id_rsa.pub debug.keystore \
                   package.json tokenizer.json secrets.example.yml credentials.yml.enc bin/env .envs/notes \
                   .envs/.gitkeep icons/key.png index.php keys/index.ts config.py instance/app.py notes.bak";
    for (paths, kind) in
        [(dotenv, Some(Dotenv)), (".npmrc", Some(Settings)), (suspect, Some(Suspect)), (neither, None)]
    {
        assert_eq!(paths.split(' ').filter(|path| kind_of(path) != kind).collect::<Vec<_>>(), [""; 0]);
    }
    assert_eq!([".env", ".npmrc", "notes"].map(is_dotenv_name), [true, false, false]);
}

#[test]
fn a_search_is_told_the_common_names_and_the_folders_to_pass_over() {
    let search = search_for(&policy(""), &Site::default());
    let common: Vec<_> = search.names.iter().filter(|name| name.is_common).collect();
    let [settings, code] = common[..] else { panic!("{common:?}") };
    assert!(settings.endings.starts_with("json ") && settings.patterns == "*");
    assert!(code.endings.starts_with("py ") && code.patterns.starts_with("*settings.* "));
    assert!(search.skipped.contains(&"node_modules".into()) && search.bulky.contains(&"target".into()));
}

#[test]
fn a_key_or_a_store_is_hidden_and_its_secret_is_known() {
    for (path, content) in [
        ("certs/a.pem", KEY),
        (".netrc", "machine a.test login ann password @@"),
        ("~/.openai_key", "@@"),
        ("config/master.key", "@@\n"),
        ("secrets/db_password.txt", "@@\r\n"),
        ("keys.txt", "# public key: age1x\nAGE-SECRET-KEY-1@@"),
        ("ann_accessKeys.csv", "Access key ID,Secret access key\nann,@@"),
        ("signing.json", r#"{"kty": "OKP", "d": "@@"}"#),
    ] {
        assert_eq!(seen(path, content).as_deref(), Some(""), "{path}");
        assert!(secrets("", Suspect, path, content).iter().any(|secret| secret.contains(TOKEN)), "{path}");
    }
    for (path, content) in [("a.p12", "0\u{82}\0"), ("a.key", HEX), (".vault_pass", "heron on a hill")] {
        assert_eq!(seen(path, content).as_deref(), Some(""), "{path}");
    }
}

#[test]
fn settings_get_a_copy() {
    for (path, content, expected) in [
        ("secrets.toml", &*format!("a = '{HEX}'\nb = 1"), "a = \"\"\nb = 1"),
        (
            "database.yml",
            "a:\n  password: postgres\nb:\n  password: heron",
            "a:\n  password: postgres\nb:\n  password: \"\"",
        ),
        (".secrets", "PORT=1\nA_TOKEN=@@", "PORT=1\n# A_TOKEN is withheld"),
        ("secrets.sh", "cd a\nexport A_TOKEN=@@", "cd a\nexport A_TOKEN=\"${A_TOKEN-}\""),
        ("local_settings.py", "DEBUG = True\nSECRET_KEY = '@@'", "DEBUG = True\nSECRET_KEY = \"\""),
        ("shop-4f2a.json", &format!("{{\"private_key\": {KEY:?}}}"), "{\"private_key\": \"\"}"),
        ("a.local.php", "$a['b'] = ['password' => 'heron'];", "$a['b'] = ['password' => \"\"];"),
        ("config.yml", "api_key: @@", "api_key: \"\""),
    ] {
        assert_eq!(seen(path, content).as_deref(), Some(expected), "{path}");
    }
}

#[test]
fn what_work_needs_is_left_alone() {
    for (path, content) in [
        ("certs/a.pem", "-----BEGIN CERTIFICATE-----\n@@\n-----END CERTIFICATE-----"),
        ("node_modules/a/key.pem", KEY),
        ("~/.codex/auth.json", r#"{"token": "@@"}"#),
        ("talk.key", "PK\0"),
        ("database.yml", "password: postgres"),
        ("prod.tfvars", "region = \"eu-west-1\""),
        ("locales/en.json", r#"{"password": "Your password", "token": "Token"}"#),
        ("build-info.json", r#"{"build": "@@"}"#),
        ("secrets/notes", "ask Ann"),
        ("compose.yaml", "environment:\n  DB_PASSWORD: heron2027"),
        ("~/.claude.json", r#"{"token": "@@"}"#),
    ] {
        let verdict = judge("", &[file(Suspect, path, content)]);
        assert!(
            verdict.covers.is_empty() && verdict.files.is_empty() && verdict.secrets.is_empty(),
            "{path}"
        );
    }
}

#[test]
fn a_large_file_is_hidden_whole_if_its_start_holds_a_secret() {
    let data = "region: eu\n".repeat(30_000);
    assert_eq!(seen("secrets.yml", &data), None);
    assert_eq!(seen("secrets.yml", &format!("token: @@\n{data}")).as_deref(), Some(""));
}

#[test]
fn a_tracked_suspect_counts_only_for_what_was_added() {
    let covers = |stored: &str, content| {
        let stored = Some(vec![stored.replace("@@", TOKEN).into()]);
        let verdict = judge("", &[FoundFile { stored, ..file(Suspect, "secrets.yml", content) }]);
        (verdict.covers.len(), verdict.secrets.len())
    };
    assert_eq!(covers("token: @@", "token: @@\nport: 1"), (0, 0));
    assert_eq!(covers("", "token: @@"), (1, 1));
}

#[test]
fn a_line_stays_if_a_tracked_example_has_it_and_its_name_is_not_denied() {
    let shown = |rules, content| {
        let examples = vec![b"A_PASSWORD=heron27\nB_PASSWORD=x\n# or C_TOKEN=heron28".into()];
        let verdict = judge(rules, &[FoundFile { examples, ..file(Dotenv, ".env", content) }]);
        (verdict.covers.len(), verdict.secrets.len())
    };
    assert_eq!(shown("", "A_PASSWORD=\"heron27\"\n# or C_TOKEN=heron28"), (0, 0));
    assert_eq!(shown("", "B_PASSWORD=heron27"), (1, 1));
    assert_eq!(shown("env.deny = ['A_*']", "A_PASSWORD=heron27"), (1, 1));
}

#[test]
fn a_sibling_keeps_only_its_plain_lines_and_stops_nothing() {
    let found = [file(Sibling, "~/blog/.env", "PORT=1\nA_KEY=@@\nB_KEY=x@@")];
    let verdict = judge("env.allow = ['A_KEY']\nenv.deny = ['B_KEY']", &found);
    assert!(!String::from_utf8_lossy(&verdict.covers[0].content).contains(TOKEN));
    assert!(verdict.covers[0].content.starts_with(b"PORT=1\n") && verdict.uncovered.is_ok());
    assert_eq!((verdict.secrets.len(), verdict.variables.unpack().unwrap().len()), (2, 0));
}

#[test]
fn a_withheld_variable_has_its_file_hidden_and_a_kept_one_opens_it() {
    let variables = Environment::of([
        ("DB_PASSWORD_FILE", "/a"),
        ("TLS_KEY_FILE", "b.pem"),
        ("LOG_FILE", "/c"),
        ("A_PATH", "/d"),
    ]);
    let places =
        crate::files::pointed::places(&policy("env.allow = ['TLS_KEY_FILE']"), &variables.unpack().unwrap());
    let places: Vec<_> = places.iter().map(|place| (&*place.path, place.selected_by.is_some())).collect();
    assert_eq!(places, [("/a", false), ("b.pem", true)]);

    let selected = FoundFile { selected_by: Some("TLS_KEY_FILE".into()), ..file(Credential, "b.pem", KEY) };
    let found =
        [file(Credential, "/a", "heron27"), file(Suspect, "b.pem", KEY), selected, folder(Credential, "/")];
    assert_eq!(judge("", &found).covers.iter().map(|cover| cover.found).collect::<Vec<_>>(), [0]);
}
