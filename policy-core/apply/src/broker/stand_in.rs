//! What the child holds in place of a key.

use policy_secrets::secret::token::PREFIXES;
use sha2::{Digest, Sha256};

/// Prefixes that a stand-in keeps besides `PREFIXES`, because clients use them to tell kinds of key apart.
const LONGER_PREFIXES: [&str; 8] = [
    "sk-ant-",
    "sk-ant-api03-",
    "sk-ant-oat01-",
    "sk-ant-admin01-",
    "sk-proj-",
    "sk-svcacct-",
    "sk-or-v1-",
    "eyJ",
];

/// How many final characters of an Anthropic stand-in stay the same in every run. Claude Code asks its user
/// to approve each key whose last characters it has not seen before.
const REMEMBERED_END: usize = 20;

/// An endless stream of pseudo-random bytes, seeded by `parts`.
fn stream(parts: &[&[u8]]) -> impl Iterator<Item = u8> + use<> {
    let add =
        |hash: Sha256, part: &&[u8]| hash.chain_update((part.len() as u64).to_le_bytes()).chain_update(part);
    let start = parts.iter().fold(Sha256::new(), add);
    (0u64..).flat_map(move |block| start.clone().chain_update(block.to_le_bytes()).finalize())
}

/// An endless stream of uniformly distributed characters of `alphabet`, seeded by `parts`.
fn draw<'a>(alphabet: &'a [u8], parts: &[&[u8]]) -> impl Iterator<Item = char> + use<'a> {
    let mask = alphabet.len().next_power_of_two() - 1;
    stream(parts).filter_map(move |byte| alphabet.get(usize::from(byte) & mask)).map(|&byte| byte.into())
}

/// The run's token, which the child must present to use the broker.
pub(super) fn token(seed: &[u8]) -> String {
    draw(b"0123456789abcdef", &[b"token", seed]).take(32).collect()
}

/// The digits and letters that a key like `text` is made of.
fn alphabet(text: &[u8]) -> Vec<u8> {
    let is_hex = text.iter().all(|byte| byte.is_ascii_hexdigit() || !byte.is_ascii_alphabetic());
    let [small, capital] = if is_hex { [b'f', b'F'] } else { [b'z', b'Z'] };
    let classes = [b'0'..=b'9', b'a'..=small, b'A'..=capital].into_iter();
    let used: Vec<_> =
        classes.filter(|class| text.iter().any(|byte| class.contains(byte))).flatten().collect();
    if used.is_empty() { (b'a'..=b'z').collect() } else { used }
}

/// A fake key with the known prefix, the length and the alphabet of `value`, which reveals nothing else of
/// it. The same seed, name and value always give the same stand-in.
pub(crate) fn stand_in(seed: &[u8], name: &str, value: &[u8]) -> String {
    let value = value.trim_ascii();
    let known = PREFIXES.iter().chain(&LONGER_PREFIXES).copied();
    let fitting =
        known.filter(|prefix| value.starts_with(prefix.as_bytes()) && value.len() >= prefix.len() + 8);
    let prefix = fitting.max_by_key(|prefix| prefix.len()).unwrap_or("");
    let (_, rest) = value.split_at(prefix.len());
    let alphabet = alphabet(rest);
    let is_uuid = rest.len() == 36 && rest.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    let is_separator = |byte: u8| (prefix == "eyJ" && byte == b'.') || (is_uuid && byte == b'-');
    let steady = if prefix.starts_with("sk-ant-") && rest.len() >= 64 { REMEMBERED_END } else { 0 };

    let mut fresh = draw(&alphabet, &[b"stand-in", seed, name.as_bytes(), value]);
    loop {
        let drawn = fresh.by_ref().take(rest.len() - steady).chain(draw(&alphabet, &[b"end", value]));
        let body =
            rest.iter().zip(drawn).map(|(&byte, drawn)| if is_separator(byte) { byte.into() } else { drawn });
        let stand_in: String = prefix.chars().chain(body).collect();
        if stand_in.as_bytes() != value || rest.iter().copied().all(is_separator) {
            return stand_in;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_has_the_keys_shape_and_is_new_in_each_run() {
        let hex = |text: &str| text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'));
        let [marked, uuid] = ["sk-proj-Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N", "3f2b8c1e-9a4d-4e7b-b6c0-5d1e8f7a2c94"];
        let [first, second] = [b"1", b"2"].map(|seed| stand_in(seed, "KEY", marked.as_bytes()));
        assert!(first.starts_with("sk-proj-") && first.len() == marked.len());
        assert!(first != second && first != marked);
        let drawn = stand_in(b"1", "KEY", uuid.as_bytes());
        assert!(hex(&drawn) && drawn.split('-').map(str::len).eq([8, 4, 4, 4, 12]));
    }

    #[test]
    fn no_stand_in_is_the_value_itself() {
        for seed in 0..100 {
            assert_ne!(stand_in(&[seed], "KEY", b"7"), "7");
        }
    }

    #[test]
    fn an_anthropic_stand_in_keeps_the_end_that_claude_code_remembers() {
        let key = format!("sk-ant-api03-{}", "Zr8Kq2Lm9Xw4Tb7Yc1V".repeat(5));
        let [first, second] = [b"1", b"2"].map(|seed| stand_in(seed, "KEY", key.as_bytes()));
        let end = key.len() - REMEMBERED_END;
        assert!(first[..end] != second[..end] && first[end..] == second[end..] && first[end..] != key[end..]);
    }
}
