//! Decompresses a request's body, so that it can be masked.

use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use hyper::header::CONTENT_ENCODING;
use hyper::{HeaderMap, StatusCode};
use ruzstd::decoding::StreamingDecoder;

use crate::body::is_zlib;
use crate::masking::Unmaskable;

pub(crate) fn too_large(most: usize) -> Unmaskable {
    let Unmaskable(_, why) = Unmaskable::because(format!("it is over the limit of {} MiB", most >> 20));
    Unmaskable(StatusCode::PAYLOAD_TOO_LARGE, why)
}

/// `body` without the codings that `headers` name, if they name any. No byte of it is left unread.
pub(crate) fn decoded(body: &[u8], headers: &HeaderMap, most: usize) -> Result<Option<Vec<u8>>, Unmaskable> {
    let lists = headers.get_all(CONTENT_ENCODING).iter();
    let codings = lists.flat_map(|list| list.as_bytes().split(|&byte| byte == b','));
    let mut so_far: Option<Vec<u8>> = None;
    for coding in codings.rev().map(|coding| coding.trim_ascii().to_ascii_lowercase()) {
        if matches!(&coding[..], b"" | b"identity") {
            continue;
        }
        let (mut rest, mut plain) = (so_far.as_deref().unwrap_or(body), Vec::new());
        // A zstd body may have several frames.
        while !rest.is_empty() {
            let room = (most + 1 - plain.len()) as u64;
            let read =
                decoder(&coding, &mut rest).and_then(|decoder| decoder.take(room).read_to_end(&mut plain));
            read.map_err(Unmaskable::because)?;
            if plain.len() > most {
                return Err(too_large(most));
            }
        }
        so_far = Some(plain);
    }
    Ok(so_far)
}

fn decoder<'a>(coding: &[u8], input: &'a mut &[u8]) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match coding {
        b"gzip" | b"x-gzip" => Box::new(MultiGzDecoder::new(input)),
        b"deflate" if is_zlib(input[0]) => Box::new(ZlibDecoder::new(input)),
        b"deflate" => Box::new(DeflateDecoder::new(input)),
        b"zstd" => Box::new(StreamingDecoder::new(input).map_err(|_| io::Error::other("it is not zstd"))?),
        _ => return Err(io::Error::other("its Content-Encoding is not gzip, deflate or zstd")),
    })
}
