//! What a private key's file has in common with its public key and its certificates.

use std::ops::Range;

use memchr::memmem;

use super::parts::base64_decoded;

const OPENSSH: &[u8] = b"openssh-key-v1\0";
/// In DER: version 0, and then a modulus with a length of two bytes.
const RSA: &[u8] = &[2, 1, 0, 2, 0x82];
/// In DER: version 1, and then the private number with a length of one byte.
const ELLIPTIC: &[u8] = &[2, 1, 1, 4];
/// No header before those is longer.
const HEADER: usize = 48;
/// OpenSSH writes a field's length in this many bytes. The zeros of the next field's also follow in a certificate.
const LENGTH: usize = 4;
/// The character at the edge of a range stands for bits from both sides, and the next two may agree by chance.
const MARGIN: usize = 3;

/// The stretches of `body`, a private key in base64, that spell public bytes. They have no blanks.
pub(crate) fn stretches(body: &[u8]) -> Vec<Vec<u8>> {
    if !body.starts_with(b"M") && !body.starts_with(b"b3BlbnNzaC") {
        return Vec::new();
    }
    let text: Vec<u8> = String::from_utf8_lossy(body)
        .replace("\\n", "")
        .split_ascii_whitespace()
        .flat_map(str::bytes)
        .collect();
    let Some(key) = base64_decoded(&text) else { return Vec::new() };
    let ranges = if key.starts_with(OPENSSH) { in_openssh(&key) } else { in_der(&key) };
    let spelt = |range: Range<usize>| {
        text[(range.start * 4 / 3).saturating_sub(MARGIN)..text.len().min(range.end * 4 / 3 + MARGIN)]
            .to_vec()
    };
    ranges.into_iter().flatten().map(spelt).collect()
}

fn in_der(key: &[u8]) -> Option<Vec<Range<usize>>> {
    let after = |mark: &[u8]| Some(memmem::find(&key[..key.len().min(HEADER)], mark)? + mark.len());
    if let Some(at) = after(RSA) {
        let modulus = usize::from(u16::from_be_bytes(*key[at..].first_chunk()?));
        // The usual exponent follows, in five bytes.
        let public = 0..at + 2 + modulus + 5;
        return Some(vec![public]);
    }
    let at = after(ELLIPTIC)?;
    let end = at + 1 + usize::from(*key.get(at)?);
    (end <= key.len()).then(|| vec![0..at + 1, end..key.len()])
}

/// The public key stands after the header, and its fields are repeated among the private ones.
fn in_openssh(key: &[u8]) -> Option<Vec<Range<usize>>> {
    // The cipher, the key's derivation and its options come first, and then the number of keys.
    let mut at = OPENSSH.len();
    for _ in 0..3 {
        at = field(key, at)?.end;
    }
    let public = field(key, at + 4)?;
    let (mut ranges, mut at) = (Vec::new(), public.start);
    // A key has a type, and at most four numbers.
    for _ in 0..5 {
        let Some(one) = field(&key[..public.end], at).filter(|one| !one.is_empty()) else { break };
        for start in [at, one.start] {
            let repeats = memmem::find_iter(key, &key[start..one.end]).take(4);
            ranges.extend(repeats.map(|repeat| repeat..repeat + one.end - start + LENGTH));
        }
        at = one.end;
    }
    ranges.push(0..public.end);
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
        touches
    });
    Some(ranges)
}

/// The bytes of the field whose length stands `at` that place.
fn field(key: &[u8], at: usize) -> Option<Range<usize>> {
    let length = u32::from_be_bytes(*key.get(at..)?.first_chunk()?) as usize;
    Some(at + LENGTH..(at + LENGTH).checked_add(length)?).filter(|range| range.end <= key.len())
}
