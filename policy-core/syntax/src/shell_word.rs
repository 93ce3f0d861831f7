//! One word of a shell script, read without running anything.

#![expect(clippy::indexing_slicing, reason = "a miss would be a bug, and a trap lets nothing through")]

/// What the shell would make of a word.
#[derive(Default)]
pub struct Word {
    /// How many bytes it takes up in the script.
    pub length: usize,
    /// Without its quotes and escapes. An expansion stays as it is written.
    pub text: Vec<u8>,
    /// Whether it holds a variable or a command's output.
    pub expands: bool,
}

/// The word that `script` starts with, unless a quote or a bracket in it is never closed.
pub fn read(script: &[u8]) -> Option<Word> {
    let (mut word, mut is_quoted) = (Word::default(), false);
    loop {
        let rest = &script[word.length..];
        word.length += match rest {
            [] if is_quoted => return None,
            [] => return Some(word),
            [b'"', ..] => {
                is_quoted = !is_quoted;
                1
            }
            [b'\\', b'\n', ..] => 2,
            [b'\\', escaped, ..] if !is_quoted || b"\"\\$`".contains(escaped) => {
                word.text.push(*escaped);
                2
            }
            [b'$', b'\'', ..] if !is_quoted => 1,
            [b'\'', inner @ ..] if !is_quoted => {
                let length = memchr::memchr(b'\'', inner)?;
                word.text.extend(&inner[..length]);
                length + 2
            }
            [b'`', ..] | [b'$', b'(' | b'{' | b'_' | b'@' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z', ..] => {
                let length = expansion_length(rest)?;
                word.text.extend(&rest[..length]);
                word.expands = true;
                length
            }
            [byte, ..] if !is_quoted && (byte.is_ascii_whitespace() || b";&|<>()".contains(byte)) => {
                return Some(word);
            }
            [byte, ..] => {
                word.text.push(*byte);
                1
            }
        };
    }
}

/// The length of the expansion that `text` starts with: all of `$(…)`, `${…}` or a command in backticks, but
/// only the `$` of `$NAME`.
fn expansion_length(text: &[u8]) -> Option<usize> {
    let (open, close) = match text {
        [b'`', inner @ ..] => return Some(memchr::memchr(b'`', inner)? + 2),
        [b'$', b'(', ..] => (b'(', b')'),
        [b'$', b'{', ..] => (b'{', b'}'),
        _ => return Some(1),
    };
    let mut depth = 0;
    let closes = |&at: &usize| {
        depth += if text[at] == open { 1 } else { -1 };
        depth == 0
    };
    Some(memchr::memchr2_iter(open, close, text).find(closes)? + 1)
}

#[test]
fn a_word_loses_its_quotes_and_ends_where_the_shell_ends_it() {
    let text = |script: &str| read(script.as_bytes()).map(|word| String::from_utf8(word.text).unwrap());
    assert_eq!(text(r#"'a'\''b'"c\"d\e"\ f; g"#).unwrap(), r#"a'bc"d\e f"#);
    assert_eq!(text(r#""$(pass show "a b")"/x y"#).unwrap(), r#"$(pass show "a b")/x"#);
    assert_eq!(text("'open"), None);
}
