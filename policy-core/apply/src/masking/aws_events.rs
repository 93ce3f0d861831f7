//! AWS's binary event stream, in which Bedrock answers. A frame is its length, its headers' length, a CRC of those,
//! the headers, the payload and a CRC of it all. The payload has the model's own event in base64, as `bytes`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

const PRELUDE: usize = 12;
const CRC: usize = 4;

fn number(frame: &[u8], at: usize) -> Option<u32> {
    frame.get(at..)?.first_chunk().copied().map(u32::from_be_bytes)
}

/// Whether a stream starts like this. `None` while `start` is too short to tell.
pub(super) fn is_start(start: &[u8]) -> Option<bool> {
    Some(number(start, 8)? == crc32fast::hash(&start[..8]))
}

/// The length of the first frame, once `bytes` hold all of it.
pub(super) fn length(bytes: &[u8]) -> Option<usize> {
    Some(PRELUDE.max(number(bytes, 0)? as usize)).filter(|&length| length <= bytes.len())
}

/// The headers and the payload, if the frame is intact. A damaged one must not be given a new CRC.
fn split(frame: &[u8]) -> Option<(&[u8], &[u8])> {
    let (checked, crc) = frame.split_last_chunk::<CRC>()?;
    let inside = checked.get(PRELUDE..).filter(|_| crc32fast::hash(checked).to_be_bytes() == *crc)?;
    inside.split_at_checked(number(frame, 4)? as usize)
}

pub(super) fn document(frame: &[u8]) -> Option<String> {
    let payload: Value = serde_json::from_slice(split(frame)?.1).ok()?;
    String::from_utf8(STANDARD.decode(payload["bytes"].as_str()?).ok()?).ok()
}

pub(super) fn with_document(frame: &[u8], document: &Value) -> Vec<u8> {
    #[expect(clippy::expect_used, reason = "only a frame that had a document is given another")]
    let (headers, _) = split(frame).expect("an intact frame");
    let payload = json!({ "bytes": STANDARD.encode(document.to_string()) }).to_string();
    let lengths = [PRELUDE + headers.len() + payload.len() + CRC, headers.len()];
    let mut frame = lengths.map(|length| (length as u32).to_be_bytes()).concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend([headers, payload.as_bytes()].concat());
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}
