//! Whether a value was randomly generated (*drawn*) by a machine, or written by a person.
//!
//! Each byte has two costs in bits: to a machine that draws evenly from the value's alphabet, and to a
//! person who writes words and numbers. A value is random if it is much cheaper for the machine.

/// The cost in bits of each letter (column) after another (row), as one digit. Counted over the 7,437 words
/// that occur three times or more in the top-level modules and help text of Python 3.11's standard library.
const LETTER_PAIRS: [&[u8; 26]; 26] = [
    b"95449759597344959342666769", // a
    b"36563777358367459446499947", // b
    b"39673894594468279463579979", // c
    b"46652689288576469546579879", // d
    b"47435569798553757334866579", // e
    b"48664378299477368355488969", // f
    b"57672764499464569446468987", // g
    b"29762798397666389565599969", // h
    b"56455559998452459543959795", // i
    b"37673777575677357556277767", // j
    b"48652658398475568736584978", // k
    b"38652799398387369855579949", // l
    b"25852899397657339856599979", // m
    b"38433538496686469843669979", // n
    b"76448669696442549345465899", // o
    b"38763686497387349354597959", // p
    b"77757677667675767547177777", // q
    b"37552659396656369544677959", // r
    b"58473774396577549742487969", // s
    b"37662694299567469345587958", // t
    b"54564569599342649343999999", // u
    b"28891688398867478778988899", // v
    b"36653684389674477346876799", // w
    b"56353586387568538652777566", // x
    b"65564567488543538633765776", // y
    b"47761676377666477665677766", // z
];

/// Costs are in tenths of a bit.
const BIT: i32 = 10;
const MIN_LENGTH: usize = 12;

/// What one byte costs a machine with the smallest usual alphabet that holds `value`.
fn machine_cost(value: &[u8]) -> i32 {
    let has = |test: fn(&u8) -> bool| value.iter().any(test);
    let is_mixed_case = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    if has(|byte| !byte.is_ascii_alphanumeric() && !b"-_+/=.".contains(byte)) {
        64
    } else if is_hex(value) || (value.len() >= 32 && is_hex(&value[2..value.len() - 4])) {
        // Issuers put a few letters before or after hex.
        40
    } else if is_mixed_case {
        60
    } else if has(u8::is_ascii_digit) {
        52
    } else {
        47
    }
}

/// Whether people put `byte` between words. A zero byte stands for the start of the value.
fn is_separator(byte: u8) -> bool {
    matches!(byte, 0 | b'-' | b'_' | b'.' | b'/' | b' ' | b',' | b':' | b'=') || !byte.is_ascii()
}

/// What `byte` costs a person after `previous` and `earlier`, where the last `stretch` bytes were one
/// word or one number. Also whether that word or number goes on.
fn person_cost(earlier: u8, previous: u8, byte: u8, stretch: usize) -> (i32, bool) {
    let step = byte.wrapping_sub(previous);
    let is_word = previous.is_ascii_alphabetic()
        && byte.is_ascii_alphabetic()
        && !(previous.is_ascii_lowercase() && byte.is_ascii_uppercase());
    let goes_on = is_word || (previous.is_ascii_digit() && byte.is_ascii_digit());
    let cost = if step <= 1 && step == previous.wrapping_sub(earlier) {
        // `aaa`, `123`.
        BIT
    } else if is_word {
        let letter = |byte: u8| usize::from(byte.to_ascii_lowercase() - b'a');
        let pair = i32::from(LETTER_PAIRS[letter(previous)][letter(byte)] - b'0') * BIT;
        // A word is all small, all capitals, or has one capital at its start.
        match (stretch > 1, previous.is_ascii_uppercase(), byte.is_ascii_uppercase()) {
            (true, true, false) => pair + 4 * BIT,
            (false, true, true) => pair + 2 * BIT,
            _ => pair,
        }
    } else if goes_on || is_separator(byte) {
        4 * BIT
    } else if !previous.is_ascii_alphanumeric() && byte.is_ascii_alphanumeric() {
        if is_separator(previous) { 5 * BIT } else { 7 * BIT }
    } else if stretch < 3 {
        // People seldom stop a word or a number after one or two characters.
        105
    } else {
        75
    };
    (cost, goes_on)
}

/// For each byte, how much more it costs a person than a machine.
pub fn evidence(value: &[u8]) -> impl Iterator<Item = i32> {
    let machine = machine_cost(value);
    let (mut earlier, mut previous, mut stretch) = (0x80, 0, 0);
    value.iter().map(move |&byte| {
        let (person, goes_on) = person_cost(earlier, previous, byte, stretch);
        (earlier, previous, stretch) = (previous, byte, if goes_on { stretch + 1 } else { 1 });
        person - machine
    })
}

/// Hex digits, and perhaps a UUID's dashes.
pub(crate) fn is_hex(value: &[u8]) -> bool {
    value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// How much cheaper a value must be for the machine to count as random. Long text made of words falls short
/// by more than short text does, so a longer value needs a smaller margin.
fn margin(length: usize) -> i32 {
    (27 - length.min(23) as i32) * BIT
}

/// Whether a machine drew the value.
pub fn is_random(value: &[u8]) -> bool {
    // The first 256 bytes are enough to decide, and the limit bounds the work.
    let value = &value[..value.len().min(256)];
    value.len() >= MIN_LENGTH
        && value.iter().all(u8::is_ascii_graphic)
        && evidence(value).sum::<i32>() >= margin(value.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_one_drawn_value_in_a_thousand_is_missed() {
        let base62 = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
        let base64 = [&base62[..], b"+/"].concat();
        let symbols: Vec<u8> = (b'!'..=b'~').collect();
        let base36 = &base62[26..];
        let mut rng = fastrand::Rng::with_seed(1);
        for (alphabet, length) in
            [(&base62[..], 32), (&base64, 43), (b"0123456789abcdef", 32), (base36, 32), (&symbols, 48)]
        {
            let mut draw = || (0..length).map(|_| alphabet[rng.usize(..alphabet.len())]).collect::<Vec<_>>();
            let missed = (0..20_000).filter(|_| !is_random(&draw())).count();
            assert!(missed < 20, "{missed} from an alphabet of {}", alphabet.len());
        }
    }

    #[test]
    fn what_people_spell_is_not_random() {
        for value in [
            "correct-horse-battery-staple",
            "Wintr2027zq!",
            "P@ssw0rd2027!",
            "getUserByIdAndOrgIdV2",
            "XMLHttpRequestEventTarget",
            "dependabot/npm_and_yarn/aws-sdk/client-s3-3.600.0",
            "x86_64-unknown-linux-gnu",
            "123456789012345678901234",
            "2027-01-02T08:00:00Z",
        ] {
            assert!(!is_random(value.as_bytes()), "{value}");
        }
    }
}
