//! Percent-encodes the characters of a request's target that curl sends as they are and servers take, but
//! hyper refuses.

const REFUSED: &[u8] = b"\"<>`";

/// `request` with its first line encoded, unless that needs no change or is not whole.
pub(crate) fn encoded(request: &[u8]) -> Option<Vec<u8>> {
    let (line, rest) = request.split_at(memchr::memchr(b'\n', request)?);
    let is_request_line = line.ends_with(b" HTTP/1.1\r") || line.ends_with(b" HTTP/1.0\r");
    if !is_request_line || !line.iter().any(|byte| REFUSED.contains(byte)) {
        return None;
    }
    let mut encoded = Vec::with_capacity(request.len());
    for &byte in line {
        if REFUSED.contains(&byte) {
            encoded.extend(format!("%{byte:02X}").bytes());
        } else {
            encoded.push(byte);
        }
    }
    encoded.extend(rest);
    Some(encoded)
}
