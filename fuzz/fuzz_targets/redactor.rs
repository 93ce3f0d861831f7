//! A chunk size, two secrets and a text, apart by NULs. How the text is cut must not matter.
#![no_main]

use policy_core::redact::Redactor;
use policy_core::secret::Secret;

fn redact(redactor: &mut Redactor, text: &[u8], size: usize) -> Vec<u8> {
    let mut output = Vec::new();
    for chunk in text.chunks(size) {
        let shown = redactor.push(0, chunk);
        output.extend([&shown.text, &chunk[shown.start as usize..shown.end as usize]].concat());
    }
    [output, redactor.finish(0)].concat()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [&[size], first, second, text] = data.splitn(4, |&byte| byte == 0).collect::<Vec<_>>()[..] else {
        return;
    };
    let secret = |name: &str, value: &[u8], declared| Secret {
        name: name.into(),
        value: value[..value.len().min(80)].to_vec(),
        declared,
    };
    let mut redactor = Redactor::new(size % 2 == 0);
    redactor.add(&[secret("A_TOKEN", first, false), secret("B", second, size % 3 == 0)]).unwrap();
    // A capital A or B stands for a secret, which the fuzzer would seldom spell by itself.
    let text: Vec<u8> = text
        .iter()
        .flat_map(|byte| match byte {
            b'A' => &first[..first.len().min(80)],
            b'B' => &second[..second.len().min(80)],
            _ => std::slice::from_ref(byte),
        })
        .copied()
        .collect();
    assert_eq!(
        redact(&mut redactor, &text, size.into()).escape_ascii().to_string(),
        redact(&mut redactor, &text, usize::MAX).escape_ascii().to_string()
    );
});
