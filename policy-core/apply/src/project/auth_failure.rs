//! Reads the end of a run for a sign that a service has refused one of its secrets.

use policy_secrets::redact::visible;

use super::suspects::Clues;
use super::test_report;
use super::words::Words;

const LINES: usize = 50;
/// How many lines before and after a failure may say which service it came from.
const NEARBY: usize = 2;

const SIGNS: &[&str] = &[
    // A status.
    "401 unauthorized",
    "403 forbidden",
    "unauthorized 401",
    "401 client error",
    "http 401",
    "error 401",
    "error code 401",
    "status 401",
    "status code 401",
    "code e401",
    // An error's code or class.
    "authentication_error",
    "authenticationerror",
    "permission_denied",
    "invalid_api_key",
    "api_key_invalid",
    "invalid_auth",
    "token_revoked",
    "invalidclienttokenid",
    "invalidaccesskeyid",
    "expiredtoken",
    "wrongpass",
    // A sentence.
    "authentication failed",
    "failed to authenticate",
    "bad credentials",
    "invalid api key",
    "invalid x api key",
    "incorrect api key",
    "api key not valid",
    "api key is invalid",
    "api key expired",
    "expired api key",
    "invalid bearer token",
    "invalid access token",
    "invalid authentication credentials",
    "oauth token has expired",
    "oauth token revoked",
    "access denied for user",
];

/// The failures in the last lines of `output`.
pub(super) fn find(output: &[u8]) -> Vec<Clues> {
    let last_lines = output.trim_ascii_end().rsplit(|&byte| byte == b'\n').take(LINES);
    let mut lines: Vec<_> =
        last_lines.map(|line| String::from_utf8_lossy(&visible(line)).into_owned()).collect();
    lines.reverse();
    let mut failures = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let line = test_report::without_pytest_title(line);
        let words = Words::of(line);
        let Some(sign) = words.find_any(SIGNS) else { continue };
        let heads_tests = lines.get(number + 1).is_some_and(|next| is_heading_of(line, next));
        if heads_tests || test_report::describes(line, &words, sign) {
            continue;
        }
        let around = lines.iter().take(number + NEARBY + 1).skip(number.saturating_sub(NEARBY));
        let nearby = around.filter(|other| other.contains("://") || other.to_lowercase().contains("error"));
        let nearby: Vec<_> = nearby.map(String::as_str).collect();
        failures.push(Clues::new(line, words, &nearby.join(" ")));
    }
    failures
}

/// Whether `line` is the title of a group of tests. Such a title has no mark like `✓`, but the test indented
/// below it does.
fn is_heading_of(line: &str, next: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    indent(line) > 0 && indent(next) > indent(line) && test_report::has_title_mark(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_services_say_of_a_bad_key_is_a_failure() {
        for line in [
            "Failed to authenticate. API Error: 401 Invalid bearer token",
            "HTTP 401: Bad credentials (https://api.github.com/graphql)",
            "401 Incorrect API key provided",
            "API key not valid. Please pass a valid API key.",
            "\x1b[31mInvalid\x1b[0m API key\r",
            "✗ Authentication failed",
            " ›   Error: Invalid API key",
            "It returned 401 Unauthorized",
            "Error: the server returns 401 Unauthorized",
            "ERROR: unexpected status 401 Unauthorized",
            "curl: (22) The requested URL returned error: 401",
            "HTTP Request: POST https://api.test/v1 \"HTTP/1.1 401 Unauthorized\"",
            r#"{"ok":false,"error":"invalid_auth"}"#,
            "FAILED tests/a.py::test_live - openai.AuthenticationError: Error code: 401",
            "PASS returns 401 Unauthorized\nfatal: Authentication failed for 'https://git.test'",
        ] {
            assert_eq!(find(line.as_bytes()).len(), 1, "{line}");
        }
    }

    #[test]
    fn a_tests_title_is_no_failure_whether_it_passed_or_not() {
        for line in [
            "PASS returns 401 Unauthorized without a session",
            "web:test:   \x1b[32m✓\x1b[0m 403 Forbidden for guests (3 ms)",
            "  ● session › 401 Unauthorized",
            "  ✕ 401 Unauthorized for guests",
            "✖ invalid api key (1.2ms)",
            "ok 12 - authentication failed page",
            "not ok 3 - 401 Unauthorized",
            "# Subtest: bad credentials",
            "  1) should throw an error on an invalid API key",
            "tests/a.py::test_status[401 Unauthorized] PASSED [ 50%]",
            "FAILED tests/a.py::test_status[401 Unauthorized] - KeyError: 'user'",
            "test auth::permission_denied ... ok",
            "--- PASS: TestLogin/authentication_error (0.00s)",
            "  401 Unauthorized\n    ✔ for guests",
            "Error: expected 200 \"OK\", got 401 \"Unauthorized\"",
            "INFO: 127.0.0.1:50 - \"GET /me HTTP/1.1\" 401 Unauthorized",
            "+  return new Response('Invalid API key')",
            "401 tests passed; cat: x: Permission denied",
        ] {
            assert!(find(line.as_bytes()).is_empty(), "{line}");
        }
    }
}
