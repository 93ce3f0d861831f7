//! Seeded random requests, in every way that JSON can spell them.

use fastrand::Rng;

use super::*;

const SECRETS: [(&str, &str); 4] = [
    ("A_TOKEN", TOKEN),
    ("B_PASSWORD", PASSWORD),
    ("C_PASSWORD", "x7Kq2p"),
    ("D_TOKEN", "nW4tb7Yc1VdHs5Ne3"),
];

/// Text with near misses, and if `is_dirty` with secrets, as it is and as the model should get it.
fn text(rng: &mut Rng, is_dirty: bool) -> [String; 2] {
    let plain = [
        "\\",
        "\"",
        "\n",
        "\\u00",
        "é😀",
        "\x1b[0m",
        "/",
        " ",
        "\0",
        "W4tb7Yc1VdHs5Ne3 ",
        &TOKEN[1..],
        "x7Kq2 ",
    ];
    let mut both = [String::new(), String::new()];
    for _ in 0..rng.usize(..12) {
        let (name, value) = rng.choice(SECRETS).unwrap();
        let pieces = match rng.u8(..8) {
            0 | 1 if is_dirty => [value.into(), format!("[redacted:{name}]")],
            2 => [rng.usize(..600); 2].map(|length| " ".repeat(length)),
            _ => [rng.choice(plain).unwrap(); 2].map(String::from),
        };
        both.iter_mut().zip(pieces).for_each(|(text, piece)| *text += &piece);
    }
    both
}

/// `text` as a JSON string, with one character in about `rarity` escaped without need.
fn spelt(rng: &mut Rng, text: &str, rarity: u32) -> String {
    let spell = |character: char| match character {
        _ if rng.u32(..rarity) == 0 => {
            character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
        }
        _ => {
            let quoted = Value::from(character.to_string()).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}

/// A request, and what the model should get once that is parsed.
fn request(rng: &mut Rng, is_dirty: bool) -> (String, Value) {
    let rarity = rng.choice([3, 100, u32::MAX]).unwrap();
    let [content, key, argument] = [(); 3].map(|()| text(rng, is_dirty));
    let arguments = format!("[{}]", spelt(rng, &argument[0], rarity));
    let [a, b, c] = [&content[0], &key[0], &arguments].map(|text| spelt(rng, text, rarity));
    let body = format!(r#"{{"messages": [{a}, 1.50e3, {{{b} : null}}], "arguments":{c}}}"#);
    (
        body,
        serde_json::json!({ "messages": [content[1], 1500.0, { &key[1]: null }], "arguments": [argument[1]] }),
    )
}

#[test]
fn a_clean_request_passes_byte_for_byte() {
    let mut run = Run::knowing(&SECRETS);
    for seed in 0..500 {
        let (body, _) = request(&mut Rng::with_seed(seed), false);
        assert_eq!(run.send(&body), body, "seed {seed}");
    }
}

#[test]
fn masked_json_parses_and_differs_only_in_its_secrets() {
    let mut run = Run::knowing(&SECRETS);
    for seed in 0..1500 {
        let (body, expected) = request(&mut Rng::with_seed(seed), true);
        let mut masked: Value = serde_json::from_str(&run.send(&body)).unwrap();
        masked["arguments"] = serde_json::from_str(masked["arguments"].as_str().unwrap()).unwrap();
        assert_eq!(masked, expected, "seed {seed}");
    }
}
