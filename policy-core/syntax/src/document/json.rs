//! Reads JSON with serde. serde reports no positions, so a node's offset is worked out from the address of a
//! key or string that is borrowed from the text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::tree::{Builder, Kind, StoredNode, SyntaxError};

struct Reader<'a> {
    text: &'a str,
    builder: Builder<'a>,
    key: Cow<'a, str>,
    offset: usize,
    syntax_error: Option<SyntaxError>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Vec<StoredNode<'_>>>, SyntaxError> {
    let mut reader =
        Reader { text, builder: Builder::default(), key: "".into(), offset: 0, syntax_error: None };
    reader.builder.nodes.reserve((text.len() / 24).min(1 << 16));
    let mut documents = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let mut parser = serde_json::Deserializer::from_str(rest);
        if let Err(error) = reader.deserialize(&mut parser) {
            return Err(reader
                .syntax_error
                .unwrap_or_else(|| located(&error, rest, text.len() - rest.len())));
        }
        documents.push(std::mem::take(&mut reader.builder.nodes));
        rest = rest.split_at(parser.into_iter::<de::IgnoredAny>().byte_offset()).1.trim_start();
    }
    Ok(documents)
}

/// Converts `error`, found in the `document` that begins at offset `start`. Its message is safe to show,
/// since serde_json never quotes the text.
fn located(error: &serde_json::Error, document: &str, start: usize) -> SyntaxError {
    let lines_before = document.split_inclusive('\n').take(error.line().saturating_sub(1));
    let message = error.to_string();
    let message = message.split_once(" at line ").map_or(message.as_str(), |(message, _)| message);
    SyntaxError::new(start + lines_before.map(str::len).sum::<usize>(), format!("not valid JSON: {message}"))
}

impl<'a> Reader<'a> {
    /// serde's error type cannot carry a `SyntaxError`, so this saves it in `self` and returns a dummy error.
    fn check<T, E: de::Error>(&mut self, result: Result<T, SyntaxError>) -> Result<(), E> {
        result.map(drop).map_err(|syntax_error| {
            self.syntax_error = Some(syntax_error);
            E::custom("")
        })
    }

    #[inline]
    fn add<E: de::Error>(&mut self, kind: Kind<'a>) -> Result<(), E> {
        let added = self.builder.add(std::mem::take(&mut self.key), kind, self.offset);
        self.check(added)
    }

    fn close<E: de::Error>(&mut self) -> Result<(), E> {
        let closed = self.builder.close();
        self.check(closed)
    }

    fn note(&mut self, borrowed: &str) {
        self.offset = borrowed.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
    }
}

impl<'a> DeserializeSeed<'a> for &mut Reader<'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Visitor<'a> for &mut Reader<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.add(Kind::Null)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.add(Kind::Flag(flag))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.add(Kind::Number(number.into()))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.add(Kind::Number(number.into()))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.add(serde_json::Number::from_f64(number).map_or(Kind::Null, Kind::Number))
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'a str) -> Result<(), E> {
        self.note(text);
        self.add(Kind::Text(text.into()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(Kind::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        self.add(Kind::List)?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        self.close()
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> Result<(), A::Error> {
        // A map in a list has no key to take an offset from, so it takes the offset of its first entry.
        let mut unplaced = self.key.is_empty().then_some(self.builder.nodes.len());
        self.add(Kind::Map)?;
        while let Some(Key(key)) = entries.next_key()? {
            if let Cow::Borrowed(key) = key {
                self.note(key);
            }
            if let Some(map) = unplaced.take().and_then(|index| self.builder.nodes.get_mut(index)) {
                map.offset = self.offset as u32;
            }
            self.key = key;
            entries.next_value_seed(&mut *self)?;
        }
        self.close()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::read_all;

    #[test]
    fn documents_may_follow_one_another() {
        assert_eq!(read_all("{\"a\": 1}\n[true] {}").unwrap(), [json!({ "a": 1 }), json!([true]), json!({})]);
    }

    #[test]
    fn a_key_is_a_duplicate_however_it_is_escaped() {
        assert_eq!(read_all("{\"a\": 1,\n\"\\u0061\": \"x\"}").unwrap_err(), "2: duplicate key `a`");
    }

    #[test]
    fn an_error_has_its_line_in_the_whole_text_and_quotes_nothing() {
        let error = read_all("{}\n{\"a\":\n\"swordfish\" \"b\"}").unwrap_err();
        assert_eq!(error, "3: not valid JSON: expected `,` or `}`");
    }
}
