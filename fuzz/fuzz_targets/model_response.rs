//! A chunk size and a model's response. How it is cut must not matter, and the child must not get a secret that it
//! did not send, though every file holds that.
#![no_main]

use policy_core::masking::{Masker, TargetFile};
use policy_core::secret::Secret;

const SENT: &str = "Zr8Kq2Lm9Xw4Tb7Yc1Vd";
const UNSENT: &str = "Hs5Ne3Pa6UqT41mmWq83";

fn receive(masker: &mut Masker, response: &[u8], size: usize) -> Vec<u8> {
    let read = |path| TargetFile {
        path,
        real_name: ".env".into(),
        is_tracked: false,
        content: [SENT, UNSENT].join("\n").into(),
    };
    let mut output = Vec::new();
    for chunk in response.chunks(size).chain([&[][..]]) {
        let files: Vec<_> = masker.push(0, chunk, chunk.is_empty()).unwrap().into_iter().map(read).collect();
        output.extend(masker.release(0, &files, false).unwrap());
        masker.release(0, &[], true).unwrap();
    }
    masker.close(0);
    output
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [size @ 1..=255, response @ ..] = data else { return };
    let secret = |name: &str, value: &str| Secret { name: name.into(), value: value.into(), declared: false };
    let mut masker = Masker::new(Vec::new());
    masker.learn(vec![secret("A", SENT), secret("B", UNSENT)]).unwrap();
    masker.mask_request(SENT.as_bytes()).unwrap();
    let [mut cut, mut whole] =
        [usize::from(*size), usize::MAX].map(|size| receive(&mut masker, response, size));
    let holds_unsent = |bytes| String::from_utf8_lossy(bytes).contains(UNSENT);
    assert!(holds_unsent(response) || !holds_unsent(&whole));
    // Other frames overtake those of a call while it is held, so only the order may differ.
    cut.sort_unstable();
    whole.sort_unstable();
    assert_eq!(cut, whole);
});
