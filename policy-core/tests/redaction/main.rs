//! The redactor against a naive model, on seeded random secrets, texts and cuts.

mod cuts;
mod masks;

use fastrand::Rng;
use policy_core::redact::Redactor;
use policy_core::secret::Secret;

const ALPHANUMERIC: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const MARKER: &str = "[redacted:S]";

fn drawn(rng: &mut Rng, alphabet: &[u8], length: usize) -> Vec<u8> {
    (0..length).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

/// Starts with a digit and a letter, so that it is never weak.
fn token(rng: &mut Rng, length: usize) -> Vec<u8> {
    [
        drawn(rng, b"0123456789", 1),
        drawn(rng, &ALPHANUMERIC[..52], length.min(2) - 1),
        drawn(rng, ALPHANUMERIC, length.saturating_sub(2)),
    ]
    .concat()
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
