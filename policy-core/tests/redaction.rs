//! The redactor against a naive model, on seeded random secrets, texts and cuts.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use fastrand::Rng;
use policy_core::redact::Redactor;
use policy_core::secret::Secret;

const ALPHANUMERIC: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const MARKER: &str = "[redacted:S]";

fn drawn(rng: &mut Rng, alphabet: &[u8], length: usize) -> Vec<u8> {
    (0..length).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

/// Starts with a digit, so that it is never weak and never starts with a stock word.
fn token(rng: &mut Rng, length: usize) -> Vec<u8> {
    [drawn(rng, b"0123456789", 1), drawn(rng, ALPHANUMERIC, length - 1)].concat()
}

/// Bytes that no secret and no form of one holds, with every kind of gap among them.
fn filler(rng: &mut Rng) -> Vec<u8> {
    let pieces: [&[u8]; 12] = [
        b" ",
        b"\n",
        b"\r\n",
        b"\n    ",
        b"\x1b[0m",
        b"\x1b[38;5;1m",
        b"\x1b",
        b"\x1b[2J",
        b"\xff\x7f",
        b"{}[]|",
        b"\t",
        b"|||||||||||||||||||||",
    ];
    let count = if rng.bool() { rng.usize(0..4) } else { rng.usize(0..90) };
    [
        b"|".to_vec(),
        (0..count).flat_map(|_| pieces[rng.usize(..pieces.len())]).copied().collect(),
        b"|".to_vec(),
    ]
    .concat()
}

fn redactor(values: &[Vec<u8>], assignments: bool) -> Redactor {
    let mut redactor = Redactor::new(assignments);
    let secrets: Vec<_> = values
        .iter()
        .map(|value| Secret { name: "S".into(), value: value.clone(), declared: false })
        .collect();
    redactor.add(&secrets).unwrap();
    redactor
}

fn push(redactor: &mut Redactor, chunk: &[u8]) -> Vec<u8> {
    let output = redactor.push(0, chunk);
    [&output.text, &chunk[output.start as usize..output.end as usize]].concat()
}

fn redact(redactor: &mut Redactor, mut text: &[u8], mut next_size: impl FnMut() -> usize) -> Vec<u8> {
    let mut output = Vec::new();
    while !text.is_empty() {
        let (chunk, rest) = text.split_at(next_size().min(text.len()));
        output.extend(push(redactor, chunk));
        text = rest;
    }
    [output, redactor.finish(0)].concat()
}

fn whole(redactor: &mut Redactor, text: &[u8]) -> Vec<u8> {
    redact(redactor, text, || usize::MAX)
}

fn shown(bytes: &[u8]) -> String {
    bytes.escape_ascii().to_string()
}

/// Shows only where the two first differ.
#[track_caller]
fn assert_same(actual: &[u8], expected: &[u8], seed: u64) {
    let from = actual.iter().zip(expected).take_while(|(a, b)| a == b).count().saturating_sub(60);
    let near = |bytes: &[u8]| shown(&bytes[from..bytes.len().min(from + 120)]);
    assert_eq!(near(actual), near(expected), "seed {seed}");
}

/// Scatters line breaks and colour codes through `text`.
fn with_gaps(rng: &mut Rng, text: &[u8]) -> Vec<u8> {
    let gaps: [&[u8]; 6] =
        [b"\n", b"\r\n", b"\n\t  ", b"\x1b[1m", b"\x1b(B\x1b[m", b"\n\x1b[32m                   "];
    let one_in = rng.usize(1..40);
    text.iter()
        .flat_map(|byte| {
            [&[*byte][..], if rng.usize(..one_in) == 0 { gaps[rng.usize(..6)] } else { b"" }].concat()
        })
        .collect()
}

#[test]
fn it_masks_what_a_naive_search_for_runs_masks() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let secrets: Vec<_> = (0..rng.usize(1..6)).map(|_| rng.usize(6..60)).collect();
        let secrets: Vec<_> = secrets.into_iter().map(|length| token(rng, length)).collect();
        let (mut text, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..20 {
            let secret = &secrets[rng.usize(..secrets.len())];
            let start = if rng.bool() { 0 } else { rng.usize(..secret.len()) };
            let piece =
                &secret[start..if rng.bool() { secret.len() } else { rng.usize(start..secret.len()) }];
            let is_match = piece.len() >= secret.len().min(16);
            let filler = filler(rng);
            text.extend([piece, &filler].concat());
            expected.extend([if is_match { MARKER.as_bytes() } else { piece }, &filler].concat());
        }
        assert_same(&whole(&mut redactor(&secrets, false), &text), &expected, seed);
    }
}

#[test]
fn how_the_input_is_cut_never_matters() {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        // A small alphabet makes secrets overlap, repeat themselves and nearly match.
        let alphabet = [ALPHANUMERIC, b"ab1", b"abcdefg1/:"][rng.usize(..3)];
        let shortest = [1, 6, 16][rng.usize(..3)];
        let lengths: Vec<_> = (0..rng.usize(1..5)).map(|_| rng.usize(shortest..40)).collect();
        let secrets: Vec<_> = lengths.into_iter().map(|length| drawn(rng, alphabet, length)).collect();
        let mut text = Vec::new();
        for _ in 0..30 {
            let secret = &secrets[rng.usize(..secrets.len())];
            let piece = match rng.usize(..7) {
                0 => STANDARD.encode(secret).into_bytes(),
                1 => secret[rng.usize(..secret.len())..].to_vec(),
                2 => secret[..rng.usize(..secret.len())].to_vec(),
                3 => [&b" X_TOKEN="[..], &token(rng, 20)].concat(),
                4 => [[&b"x://S="[..], b"x://u:9z"][rng.usize(..2)], secret, b"@"].concat(),
                _ => secret.clone(),
            };
            text.extend(if rng.bool() { with_gaps(rng, &piece) } else { piece });
            text.extend(if rng.usize(..4) > 0 { filler(rng) } else { Vec::new() });
        }
        let redactor = &mut redactor(&secrets, seed % 2 == 0);
        // Byte by byte, only the exact matcher runs; in one piece, it mostly skips.
        let expected = redact(redactor, &text, || 1);
        assert_same(&whole(redactor, &text), &expected, seed);
        for most in [9, 400] {
            assert_same(&redact(redactor, &text, || rng.usize(..most)), &expected, seed);
        }
    }
}

#[test]
fn skipping_misses_nothing_when_secrets_and_gaps_share_their_bytes() {
    let alphabets: [&[u8]; 5] = [b"13;[m", b"a1 \t(B", b"ab1\x1b[K", b"z1{}\xc3\xa9\xff\x0c", b"01289"];
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let alphabet = [alphabets[rng.usize(..5)], &ALPHANUMERIC[..rng.usize(..3) * 13]].concat();
        let shortest = [4, 9, 16][rng.usize(..3)];
        let lengths: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.usize(shortest..30)).collect();
        let secrets: Vec<_> = lengths.into_iter().map(|length| drawn(rng, &alphabet, length)).collect();
        let mut text = Vec::new();
        while text.len() < if seed % 50 == 0 { 40_000 } else { 1500 } {
            let (secret, length) = (&secrets[rng.usize(..secrets.len())], rng.usize(..60));
            let piece = match rng.usize(..8) {
                0 => secret[rng.usize(..secret.len())..].to_vec(),
                1 => secret[..rng.usize(..secret.len())].to_vec(),
                2 => secret.clone(),
                3 => [&b"\x1b["[..], &drawn(rng, b"13;", length), b"m"].concat(),
                4 => [&b"\n"[..], &drawn(rng, b" \t", length)].concat(),
                5 => b"\x1b[0m".repeat(length * rng.usize(..3)),
                _ => drawn(rng, &[&alphabet[..], b"Q|"].concat(), length),
            };
            text.extend(if rng.bool() { with_gaps(rng, &piece) } else { piece });
        }
        let redactor = &mut redactor(&secrets, false);
        let expected = redact(redactor, &text, || 1);
        assert_same(&whole(redactor, &text), &expected, seed);
        assert_same(&redact(redactor, &text, || rng.usize(100..700)), &expected, seed);
    }
}

#[test]
fn skipping_misses_no_assignment() {
    let words =
        ["API", "_", "KEY", "token", "Password", "-", ".", "v1", "V2", "X", "a_long_word", " ", "/", "\n"];
    let signs = ["=", " = ", ": ", "\":\"", "\\\": \\\"", "' : '", "     =", "==", "::", "://u:"];
    let mut masked = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut text = Vec::new();
        for _ in 0..40 {
            (0..rng.usize(1..6)).for_each(|_| text.extend(words[rng.usize(..words.len())].bytes()));
            text.extend([signs[rng.usize(..signs.len())].as_bytes(), &token(rng, 20), b"@ "].concat());
        }
        let redactor = &mut redactor(&[], true);
        let expected = redact(redactor, &text, || 1);
        assert_same(&whole(redactor, &text), &expected, seed);
        masked += shown(&expected).matches("[redacted:").count();
    }
    assert!(masked > 1000, "{masked}");
}

#[test]
fn pauses_and_breaks_together_show_at_most_seven_characters_and_under_half() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let length = rng.usize(6..50);
        let secret = token(rng, length);
        let text = [filler(rng), with_gaps(rng, &secret), filler(rng)].concat();
        let redactor = &mut redactor(&[secret], false);
        let mut output = Vec::new();
        for chunk in text.chunks([1, 2, 5, 11, 1000][rng.usize(..5)]) {
            output.extend(push(redactor, chunk));
            output.extend(if rng.usize(..4) > 0 { redactor.idle(0) } else { Vec::new() });
        }
        output.extend(redactor.finish(0));
        let mut rest = String::from_utf8_lossy(&output).into_owned();
        assert!(rest.contains(MARKER), "seed {seed}");
        for noise in [MARKER, "\x1b[0m", "\x1b[38;5;1m", "\x1b[2J", "\x1b[1m", "\x1b(B", "\x1b[m", "\x1b[32m"]
        {
            rest = rest.replace(noise, "");
        }
        let leaked = rest.bytes().filter(u8::is_ascii_alphanumeric).count();
        assert!(
            leaked <= 7 && leaked * 2 < length,
            "seed {seed}: {leaked} of {length} in {}",
            shown(&output)
        );
    }
}

#[test]
fn no_form_survives() {
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let length = rng.usize(6..70);
        let special = drawn(rng, b"+/=&<>\"'\\ %$!~*?", 3);
        let secret = [token(rng, length / 2), special, token(rng, length.div_ceil(2))].concat();
        let text = String::from_utf8(secret.clone()).unwrap();
        let json = serde_json::to_string(&text).unwrap();
        let nested = serde_json::to_string(&json[1..json.len() - 1]).unwrap();
        let hex: String = secret.iter().map(|byte| format!("{byte:02x}")).collect();
        let escaped = [
            text.clone(),
            json,
            nested,
            hex.to_uppercase(),
            hex,
            text.bytes()
                .map(|byte| {
                    if byte.is_ascii_alphanumeric() {
                        char::from(byte).into()
                    } else {
                        format!("%{byte:02X}")
                    }
                })
                .collect(),
            text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
            text.replace('\'', r"'\''"),
        ];
        let redactor = &mut redactor(std::slice::from_ref(&secret), false);
        for form in escaped {
            let output = shown(&whole(redactor, form.as_bytes()));
            assert!(
                output.contains(MARKER) && output.replace(MARKER, "").replace("\\\"", "").is_empty(),
                "seed {seed}: {output}"
            );
        }
        for before in 0..3 {
            let framed = [&b"xx"[..before], &secret, &b"\nz"[..rng.usize(..3)]].concat();
            for form in [STANDARD.encode(&framed), URL_SAFE_NO_PAD.encode(&framed)] {
                let output = shown(&whole(redactor, form.as_bytes()));
                let (head, tail) = output.split_once(MARKER).unwrap();
                assert!(head.len() <= 3 && tail.trim_end_matches('=').len() <= 4, "seed {seed}: {output}");
            }
        }
    }
}

#[test]
fn text_without_secrets_is_unchanged() {
    let rng = &mut Rng::with_seed(1);
    let secrets: Vec<_> = (0..300).map(|index| token(rng, 16 + index % 50)).collect();
    let redactor = &mut redactor(&secrets, false);
    let all_bytes: Vec<u8> = (0..=255).collect();
    let texts = [
        include_bytes!("../../LICENSE").to_vec(),
        drawn(rng, &all_bytes, 300_000),
        drawn(rng, b"0123456789abcdef\n", 300_000),
        drawn(rng, &[ALPHANUMERIC, b"\n"].concat(), 300_000),
        drawn(rng, b"\x1b[;1mK(B \n\r", 300_000),
    ];
    for text in texts {
        assert!(redact(redactor, &text, || rng.usize(..70_000)) == text);
    }
}

#[test]
fn a_repeating_number_is_no_run_of_a_secret_that_repeats_a_little() {
    let redactor = &mut redactor(
        &[b"28a668500278ad304a476b9c3334d757".to_vec(), b"x00000000q7Kq2Lm9Xw4Tb7Y".to_vec(), vec![b'7'; 30]],
        false,
    );
    let text = b"0.3333333333333333333333334 0x00000000000000000000000000, 33333333333333333333\n";
    assert_eq!(shown(&whole(redactor, text)), shown(text));
    assert_eq!(shown(&whole(redactor, &[b'7'; 30])), MARKER);
}

#[test]
fn a_secret_that_repeats_itself_is_masked_whole_in_every_form() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let lengths = [rng.usize(1..5), rng.usize(1..5), rng.usize(6..24), rng.usize(0..4)];
        let unit = drawn(rng, b"03ab", lengths[1]);
        let secret = [
            token(rng, lengths[0]),
            unit.into_iter().cycle().take(lengths[2]).collect(),
            drawn(rng, ALPHANUMERIC, lengths[3]),
        ]
        .concat();
        let redactor = &mut redactor(std::slice::from_ref(&secret), false);
        let hex = secret.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        for form in [STANDARD.encode(&secret).into_bytes(), hex.into_bytes(), secret] {
            assert_eq!(
                shown(&whole(redactor, &[b"|", &form[..], b"|"].concat())),
                format!("|{MARKER}|"),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn finished_lines_and_boilerplate_are_never_held() {
    let rng = &mut Rng::with_seed(2);
    let mut secrets: Vec<_> = (0..100).map(|_| drawn(rng, &[ALPHANUMERIC, b"/?"].concat(), 40)).collect();
    secrets.push(b"https://hooks.chat.test/Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N".to_vec());
    let redactor = &mut redactor(&secrets, false);
    for text in ["Zr8Kq2L\n", "see https://", "Password: ", "50%\r"] {
        assert_eq!(shown(&push(redactor, text.as_bytes())), shown(text.as_bytes()));
    }
}

#[test]
fn what_is_held_is_bounded_whatever_the_input() {
    let secrets = [b"Zr8Kq2Lm9Xw4Tb7Yc1Vd".to_vec(), b"a-a-a-a-a-a-a-a-a-a-Hs5Ne3Pa6UZr8Kq2Lm".to_vec()];
    for (start, again) in
        [("Zr8Kq2Lm9", "\x1b[0m"), ("", "a-"), ("\x1b[", "1;"), ("X_TOKEN=", " "), ("X_TOKEN=", "a")]
    {
        let redactor = &mut redactor(&secrets, true);
        push(redactor, (start.to_owned() + &again.repeat(100_000)).as_bytes());
        assert!(redactor.finish(0).len() < 1000, "{again}");
    }
}

#[test]
fn a_secret_added_in_mid_stream_is_masked_from_then_on() {
    let redactor = &mut redactor(&[], false);
    let mut output = push(redactor, b"Zr8Kq2Lm9Xw4Tb7Yc1Vd ");
    let rng = &mut Rng::with_seed(3);
    for value in std::iter::once(b"Zr8Kq2Lm9Xw4Tb7Yc1Vd".to_vec()).chain((0..200).map(|_| token(rng, 30))) {
        redactor.add(&[Secret { name: "S".into(), value, declared: true }]).unwrap();
    }
    output.extend(whole(redactor, b"Zr8Kq2Lm9Xw4Tb7Yc1Vd"));
    assert_eq!(shown(&output), format!("Zr8Kq2Lm9Xw4Tb7Yc1Vd {MARKER}"));
}

#[test]
fn in_binary_and_framed_streams_a_mask_keeps_the_length_however_they_are_cut() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let secrets = [token(rng, 8), token(rng, 11), token(rng, 40)];
        let mut text = Vec::new();
        for _ in 0..4 {
            let padding = b"| \n".repeat(rng.usize(..3000));
            let secret = &secrets[rng.usize(..3)];
            let body = [
                padding,
                if rng.bool() { secret.clone() } else { STANDARD.encode(secret).into() },
                filler(rng),
            ]
            .concat();
            let head = if seed % 2 == 0 {
                "name\0".into()
            } else {
                format!("Content-Length: {}\r\n\r\n", body.len())
            };
            text.extend([head.into_bytes(), body].concat());
        }
        let redactor = &mut redactor(&secrets, false);
        let expected = whole(redactor, &text);
        assert_eq!(expected.len(), text.len(), "seed {seed}");
        assert!(secrets.iter().all(|secret| !shown(&expected).contains(&shown(secret))), "seed {seed}");
        assert_eq!(redactor.summary().altered_binary, seed % 2 == 0);
        for most in [3, 5000] {
            assert_same(&redact(redactor, &text, || rng.usize(..most)), &expected, seed);
        }
    }
}

#[test]
fn all_lanes_are_apart_and_share_one_summary() {
    let mut redactor = Redactor::new(false);
    let secret = |name: &str, value: &str| Secret { name: name.into(), value: value.into(), declared: false };
    redactor.add(&[secret("A", "Zr8Kq2Lm9Xw4Tb7Yc1Vd"), secret("B", "Hs5Ne3Pa6UqT41mmXk3f")]).unwrap();
    for lane in 0..=255 {
        assert!(redactor.push(lane, b"Zr8Kq2").holding);
    }
    assert_eq!(redactor.summary().masked, [""; 0]);
    for lane in 0..=255 {
        assert_eq!(redactor.push(lane, b"Lm9Xw4Tb7Yc1Vd").text, b"[redacted:A]");
    }
    assert_eq!(redactor.summary().masked, ["A"]);
}
