//! Secrets that were never known, and that have no issuer's prefix.

use serde_json::json;

use super::markers::Fate::{Refused, Restored, Unchanged};
use super::*;

const DRAWN: &str = "Hs5Ne3Pa6UqT41mm";

/// `text` as a tool's result, in each way that an agent may spell it.
fn bodies(text: &str) -> Vec<String> {
    let padded = format!("{}\n{text}\n{}", "word ".repeat(900), "word ".repeat(90));
    let spellings = [text, &padded].into_iter().flat_map(|text| {
        let plain = json!([text]).to_string();
        let escaped = plain.replace('=', "\\u003d").replace('/', "\\/");
        [json!([json!({ "output": text }).to_string()]).to_string(), plain, escaped]
    });
    spellings.collect()
}

#[test]
fn a_value_is_masked_where_its_place_and_its_look_give_it_away() {
    for (line, value, name) in [
        ("    POSTGRES_PASSWORD: %", DRAWN, "POSTGRES_PASSWORD"),
        ("      - JWT_SECRET=%", "9f2c4e71ab03d85619fe7a40c2b8d3e5", "JWT_SECRET"),
        ("-MAILGUN_API_KEY=%", OTHER_TOKEN, "MAILGUN_API_KEY"),
        ("    12\tSESSION_TOKEN='%'", "k9Jd2/Qm7Xw4Tb7Yc1Vd+r8Kq2Lm9Hs5Ne3Pa6U=", "SESSION_TOKEN"),
        ("aws_secret_access_key = %", "Tb7Yc1VdHs5N/r8Kq2Lm9Xw4Wq83nfLz02xkPb7R", "aws_secret_access_key"),
        ("  \"client_secret\": \"%\",", OTHER_TOKEN, "client_secret"),
        ("> Authorization: Bearer %", OTHER_TOKEN, "Authorization"),
        ("+DB_PASSWORD=%", "Maple402!x", "DB_PASSWORD"),
        ("PORT=1\n  password: %\n", "Kestrel7Harbor", "password"),
        ("PORT=1\nSTRIPE_KEY=%\n", OTHER_TOKEN, "STRIPE_KEY"),
        ("\x1b[31m-DB_PASSWORD=%\x1b[m", "Kestrel7Harbor", "DB_PASSWORD"),
        ("\x1b[34;1m\"api_key\"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m\"%\"\x1b[0m", DRAWN, "api_key"),
        ("Server=db;Password=%;Database=shop", "ZrqKxLmwXvTbYcQp", "Password"),
        ("A_SECRET=%", "Zr8Kq2_keyLm9Xw4Tb7Yc1VdHs5N", "A_SECRET"),
        ("A_SECRET=%", "ZR8KQ2_LM9XW4TB7YC1VDHS5N", "A_SECRET"),
        ("db.password=%", "Kestrel7Harbor", "db.password"),
        ("  POSTGRES_PASSWORD: %", "Kestrel7Harbor", "POSTGRES_PASSWORD"),
        ("//registry.acme.test/:_authToken=%", OTHER_TOKEN, "_authToken"),
        ("old.txt-4-API_KEY=%", DRAWN, "API_KEY"),
        ("- name: API_KEY\n  value: %", OTHER_TOKEN, "API_KEY"),
        ("7\t- name: API_KEY\r\n8\t  value: '%'", OTHER_TOKEN, "API_KEY"),
        ("{\"name\":\"API_KEY\",\"value\":\"%\"}", OTHER_TOKEN, "API_KEY"),
        ("variable \"db_password\" {\n  type = string\n  default = \"%\"", OTHER_TOKEN, "db_password"),
        ("ENV API_KEY %", "k9Jd2/Qm7Xw4Tb7Yc1VdZr8Kq2Lm9+s5Ne3Pa6U=", "API_KEY"),
        ("  A: ${API_KEY:-%}", OTHER_TOKEN, "API_KEY"),
        ("  API_KEY: >-\n    %", OTHER_TOKEN, "API_KEY"),
        ("  api_key: str = \"%\"", OTHER_TOKEN, "api_key"),
        ("os.getenv(\"API_KEY\", \"%\")", OTHER_TOKEN, "API_KEY"),
        ("os.environ[\"API_KEY\"] = \"%\"", OTHER_TOKEN, "API_KEY"),
        ("<password>%</password>", OTHER_TOKEN, "password"),
        ("--password %.", OTHER_TOKEN, "password"),
        ("cannot reach postgres://app:%@localhost/shop", DRAWN, "URL_PASSWORD"),
        ("cannot reach mysql://app:%@db.acme.io:3306/shop", "maple2027", "URL_PASSWORD"),
        ("dsn: app:%@tcp(localhost:3306)/shop", DRAWN, "URL_PASSWORD"),
        ("sql.Open(\"mysql\", \"app:%@tcp(db.acme.io:3306)/shop\")", "maple2027", "URL_PASSWORD"),
        ("url: jdbc:oracle:thin:app/%@//db:1521/shop", DRAWN, "URL_PASSWORD"),
        ("PORT=1\nPROXY=bob:%@proxy:3128", DRAWN, "URL_PASSWORD"),
        ("origin\thttps://%@git.acme.io/shop.git", "9f2c4e71ab03d85619fe7a40c2b8d3e5", "URL_TOKEN"),
        ("url: https://hooks.slack.com/services/T024BE7LD/B05QX2M8R/%", OTHER_TOKEN, "URL_TOKEN"),
        ("[alerts](https://discord.com/api/webhooks/1187263541/%?wait=1)", OTHER_TOKEN, "URL_TOKEN"),
        ("See https://chat.acme.io/hooks/%.", "k9jd2qm7xw4tb7yc1vdzr8kq2l", "URL_TOKEN"),
        ("POST https://api.telegram.org/bot718263541:%/sendMessage", OTHER_TOKEN, "URL_TOKEN"),
        ("https://api.telegram.org/file/bot718263541:%/a.jpg", OTHER_TOKEN, "URL_TOKEN"),
        ("https://chat.acme.io/hooks/%?a=1", OTHER_TOKEN, "URL_TOKEN"),
        ("https://a.logic.azure.com:443/workflows/a/invoke?sv=1.0&sig=%&b=1", OTHER_TOKEN, "URL_TOKEN"),
        ("https://chat.acme.io/v1/spaces/a/messages?token=%", OTHER_TOKEN, "URL_TOKEN"),
        ("https://api.acme.io/webhook/send?key=%", OTHER_TOKEN, "URL_TOKEN"),
        (
            "Pool(host='hooks.slack.com', port=443): Max retries exceeded with url: /services/T0/B0/% (Caused",
            OTHER_TOKEN,
            "URL_TOKEN",
        ),
        ("app:%@tcp(db.acme.io:3306)/shop", "Tundra47@canyon2", "URL_PASSWORD"),
        ("app:%@(db.acme.io:3306)/shop", "maple2027", "URL_PASSWORD"),
        ("main.go:14:app:%@tcp(db:3306)/shop", DRAWN, "URL_PASSWORD"),
        ("curl -u 'ann:%' https://a.test", "Tundra_97(harbor", "PASSWORD"),
        ("mysql://app:%@db.acme.io/shop", "admin7391826", "URL_PASSWORD"),
        ("mysql -uroot -p%", "Root8841937!", "PASSWORD"),
        ("redis-server --requirepass %", "Kestrel7Harbor", "PASSWORD"),
        ("keytool -list -storepass %", DRAWN, "PASSWORD"),
        ("run([\n  \"mysqldump\",\r\n  \"-p%\",\n])", "Kestrel7Harbor", "PASSWORD"),
        ("command:\n  - redis-cli\n  - -a\n  - %\n  - ping", "Kestrel7Harbor", "PASSWORD"),
        ("set -e\ncurl -su ann:% https://a.test", DRAWN, "PASSWORD"),
        ("curl https://a.test \\\n\t--user \"ann:%\"", "Kestrel7Harbor", "PASSWORD"),
        ("mysqldump shop \\\n-p%", "Kestrel7Harbor", "PASSWORD"),
        ("curl -u %: https://a.test", OTHER_TOKEN, "PASSWORD"),
        ("0 3 * * * /usr/bin/mysqldump -p'%' shop", "Maple402!x", "PASSWORD"),
        ("x=$(mysql -h db -p%); echo", "Kestrel7Harbor", "PASSWORD"),
        ("Command '['mysql', '-uroot', '-p%']' failed", DRAWN, "PASSWORD"),
        ("CMD [\"redis-cli\",\"-a\",\"%\"]", DRAWN, "PASSWORD"),
        ("  412  sshpass -p % ssh box", "Zr8,Kq2:Lm9;Xw4Tb7Yc1Vd", "PASSWORD"),
        ("Run `docker login -u ann -p %`.", "ZrqKxLmwXvTbYcQp", "PASSWORD"),
    ] {
        let (sent, masked) = (line.replace('%', value), line.replace('%', &format!("[redacted:{name}]")));
        assert_eq!(Run::new().send_json(&json!([sent])), json!([masked]));
        for body in bodies(&sent) {
            let got = Run::new().send(&body);
            assert!(
                got.contains(&format!("[redacted:{name}]")) && !got.contains(&value[value.len() - 8..]),
                "{line}: {got}"
            );
        }
    }
}

#[test]
fn what_the_days_work_needs_stays() {
    for line in [
        "POSTGRES_PASSWORD: devpass123",
        "MSSQL_SA_PASSWORD=Strong!Passw0rd",
        "DATABASE_URL=postgres://app:shop2027@db:5432/shop",
        "DATABASE_URL=postgres://app:shop2027@127.0.0.1/shop",
        "DATABASE_URL=postgres://app:shop2027@db.example.com/shop",
        "DATABASE_URL=postgres://app:envsieve_9f2c4e71ab03d85619fe7a40c2b8d3e5@127.0.0.1:4000/shop",
        "SENTRY_DSN=https://9f2c4e71ab03d85619fe7a40c2b8d3e5@o1.ingest.sentry.io/1",
        "AUTH_SECRET=dummyHs5Ne3Pa6UqT41mmZr8Kq2Lm",
        "NEXT_PUBLIC_MAPS_API_KEY=Hs5Ne3Pa6UqT41mmZr8Kq2Lm",
        "{\"access_token\": \"Hs5Ne3Pa6UqT41mmZr8Kq2Lm\"}",
        "GET /confirm?token=Hs5Ne3Pa6UqT41mmZr8Kq2Lm",
        "login(password=\"Maple402!x\")",
        "API_TOKEN = os.environ[\"DEPLOY_API_TOKEN_2\"]",
        "clientSecret: \"AUTH_BOXYHQ_SAML_SECRET\"",
        "E2E_PASSWORD = \"Cypress123\"",
        "DB_PASSWORD=LocalDev2024",
        "1c Reset the PASSWORD\n  9f2c4e71ab03d85619fe7a40c2b8d3e5 Start",
        "git tag new-password 9f2c4e71ab03d85619fe7a40c2b8d3e5",
        "- name: API_KEY\n  uid: 9f2c4e71ab03d85619fe7a40c2b8d3e5",
        "app:shop2027@tcp(127.0.0.1:3306)/shop",
        "From:Kestrel7Harbor@mail.acme.io",
        "2027-01-04:87bq3sxqg0.fsf@mail.acme.io",
        "FUNC:_ZNSsC1EPKcmRKSaIcE@@GLIBCXX_3.4",
        "FROM node:9f2c4e71ab03d85619fe@sha256:9f2c4e71ab03d85619fe7a40c2b8d3e5",
        "POST http://localhost:3000/webhooks/Hs5Ne3Pa6UqT41mmZr8Kq2Lm",
        "https://git.acme.io/acme/webhooks/commit/9f2c4e71ab03d85619fe7a40c2b8d3e5",
        "https://react-hooks.acme.io/assets/9f2c4e71ab03d85619fe7a40c2b8d3e5",
        "https://hooks.slack.com/services/T00000000/B00000000/XXXXXXXXXXXXXXXXXXXXXXXX",
        "GET https://api.acme.io/v1/webhooks/Hs5Ne3Pa6UqT41mmZr8Kq2Lm",
        "https://shop.acme.io/assets/hooks/useAuth-Hs5Ne3Pa6UqT41mm.js",
        "https://shop.acme.io/cache?key=Hs5Ne3Pa6UqT41mmZr8Kq2Lm",
        "http://localhost:3000/confirm?token=Hs5Ne3Pa6UqT41mmZr8Kq2Lm",
        "ssh://9f2c4e71ab03d85619fe7a40@git.acme.io/shop.git",
        "curl -u admin:Admin123 http://localhost:3000",
        "restic --password-file Backup2027.txt",
        "mysql -uroot -pLocalDev2024",
        "mysql -uroot -p\"$MYSQL_ROOT_PASSWORD_2\"",
        "mysql -p Shop2027Orders",
        "mysql shop\nmkdir -pHs5Ne3Pa6UqT41mm",
        "git log -p 9f2c4e71ab03d85619fe7a40c2b8d3e5",
        "COMMIT_SHA=9f2c4e71ab03d85619fe7a40c2b8d3e5",
    ] {
        for body in bodies(line) {
            assert!(Run::new().send(&body) == body, "{line}");
        }
    }
}

#[test]
fn each_key_of_a_webhook_is_masked() {
    for url in [
        format!("https://chat.acme.io/hooks/65a1f2c3d4e5b6a7c8d9e0f1/{OTHER_TOKEN}"),
        format!("https://api.telegram.org/bot718263541%3A{OTHER_TOKEN}/getMe"),
    ] {
        assert!(!Run::new().send(&url).contains(OTHER_TOKEN), "{url}");
    }
}

#[test]
fn a_long_guess_is_masked_to_its_end() {
    let mut rng = fastrand::Rng::with_seed(1);
    let value = String::from_iter((1..900).map(|at| if at % 19 == 0 { '/' } else { rng.alphanumeric() }));
    assert_eq!(
        Run::new().send_json(&json!([format!("A_SECRET={value} b")])),
        json!(["A_SECRET=[redacted:A_SECRET] b"])
    );
}

#[test]
fn a_body_may_end_in_a_sign() {
    let body = format!("{}A_SECRET=", "word ".repeat(90));
    assert_eq!(Run::new().send(&body), body);
}

#[test]
fn a_known_secret_keeps_its_name_unless_a_guess_lengthens_it() {
    let (mut run, end) = (Run::new(), &TOKEN[16..]);
    run.send(&format!("A_SECRET={end} B_SECRET={end}x7"));
    assert_eq!(run.send(TOKEN), MARKER);
    assert_eq!(run.send(&format!("ghp_{TOKEN}")), "[redacted:API_TOKEN#2]");
    assert_eq!(run.send(&format!("{TOKEN}x7")), "[redacted:B_SECRET#2]");
}

#[test]
fn a_requests_own_fields_stay() {
    let body = json!({ "mcp_servers": [{ "client_secret": DRAWN }], "API_KEY": DRAWN });
    assert_eq!(Run::new().send_json(&body), body);
}

#[test]
fn a_stand_in_and_a_public_name_stay() {
    let policy = policy_core::policy::Policy::parse("version = 1\nenv.public = ['MAPS_*']").unwrap();
    let mut run = Run { masker: Masker::new(vec![DRAWN.into()]), files: Vec::new() };
    run.masker.follow(policy);
    let lines = |value| json!([format!("A_API_KEY={DRAWN}\nMAPS_API_KEY={TOKEN}\nB_API_KEY={value}")]);
    assert_eq!(run.send_json(&lines(OTHER_TOKEN)), lines("[redacted:B_API_KEY]"));
}

#[test]
fn a_guess_stays_masked_without_its_name() {
    let mut run = Run::new();
    assert_eq!(
        run.send_json(&json!([DRAWN, format!("DB_SECRET={DRAWN}")])),
        json!(["[redacted:DB_SECRET]", "DB_SECRET=[redacted:DB_SECRET]"])
    );
    assert_eq!(run.send(DRAWN), "[redacted:DB_SECRET]");
    assert_eq!(run.masker.masked_names().kept, ["DB_SECRET"]);
}

#[test]
fn what_the_model_made_up_itself_stays() {
    let (mut run, line) = (Run::new(), format!("jwt:\n  JWT_SECRET: {DRAWN}\n"));
    assert_eq!(run.write("compose.yml", &line), Unchanged);
    assert_eq!(run.send_json(&json!([line])), json!([line]));
}

#[test]
fn a_guess_is_kept_in_its_file_and_may_move_to_a_dotenv_file() {
    let line = |value: &str| format!("DB_SECRET: {value}\n");
    let mut run = Run::new().with_file("tracked/compose.yml", &line(DRAWN));
    let masked = run.send(&line(DRAWN));
    for path in ["tracked/compose.yml", ".env"] {
        assert_eq!(run.write(path, &masked), Restored(json!({ "file_path": path, "content": line(DRAWN) })));
    }
    assert_eq!(run.write("README.md", &masked), Refused);
}

#[test]
fn a_guess_in_a_command_or_an_address_is_kept_in_its_file() {
    for line in [
        "mysqldump -p% shop",
        "curl -u ann:% https://a.test",
        "dsn: app:%@tcp(db:3306)/shop",
        "git clone https://%@git.acme.io/shop.git",
        "curl https://api.telegram.org/bot718263541:%/sendMessage",
    ] {
        let text = format!("#!/bin/sh\n{}\n", line.replace('%', OTHER_TOKEN));
        let mut run = Run::new().with_file("tracked/nightly.sh", &text);
        let masked = run.send(&text);
        let call = json!({ "file_path": "tracked/nightly.sh", "content": text });
        assert_eq!(run.write("tracked/nightly.sh", &masked), Restored(call), "{line}");
    }
}

#[test]
fn a_guess_is_kept_where_it_stands_without_its_name() {
    let call = |value: &str| format!("log_in(\"ann\", \"{value}\")");
    let mut run = Run::new().with_file("a.py", &call(DRAWN));
    run.send(&format!("DB_SECRET={DRAWN}"));
    let restored = json!({ "file_path": "a.py", "content": call(DRAWN) });
    assert_eq!(run.write("a.py", &call("[redacted:DB_SECRET]")), Restored(restored));
}

#[test]
fn an_earlier_runs_marker_is_not_saved_over_a_guess() {
    let mut run = Run::new().with_file("compose.yml", &format!("DB_SECRET: {DRAWN}"));
    assert_eq!(run.write("compose.yml", "DB_SECRET: [redacted:DB_SECRET]"), Refused);
    assert_eq!(run.write("notes.md", "DB_SECRET: [redacted:DB_SECRET]"), Unchanged);
}

/// Otherwise a child could read a covered file, by trying one more character each time.
#[test]
fn a_marker_does_not_tell_whether_a_file_holds_a_piece() {
    let key =
        |line: &str| format!("-----BEGIN PRIVATE KEY-----\n{OTHER_TOKEN}\n{line}\n-----END PRIVATE KEY-----");
    for (sent, marker) in [
        (format!("A_SECRET={}", &TOKEN[..20]), "[redacted:A_SECRET]"),
        (format!("A_SECRET={}!", &TOKEN[..20]), "[redacted:A_SECRET]"),
        (key(&TOKEN[..4]), "[redacted:PRIVATE_KEY#2]"),
    ] {
        let mut run = Run::new().with_file("credentials", &format!("a_token = {TOKEN}\n"));
        assert!(run.send(&sent).contains(marker));
        assert_eq!(run.write("credentials", marker), Refused, "{sent}");
    }
}
