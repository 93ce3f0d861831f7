//! JSON, through serde. A key that is borrowed from the text shows where its node stood.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Builder, Fault, Kind, StoredNode};

struct Reader<'a> {
    text: &'a str,
    builder: Builder<'a>,
    key: Cow<'a, str>,
    offset: usize,
    fault: Option<Fault>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Vec<StoredNode<'_>>>, Fault> {
    let mut reader = Reader { text, builder: Builder::default(), key: "".into(), offset: 0, fault: None };
    reader.builder.nodes.reserve((text.len() / 24).min(1 << 16));
    let mut documents = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let mut parser = serde_json::Deserializer::from_str(rest);
        if let Err(error) = reader.deserialize(&mut parser) {
            let before: usize =
                rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            // serde_json's own syntax errors never quote the text.
            let message = error.to_string();
            let message =
                format!("not valid JSON: {}", message.split(" at line ").next().unwrap_or_default());
            return Err(reader.fault.unwrap_or((text.len() - rest.len() + before, message)));
        }
        documents.push(std::mem::take(&mut reader.builder.nodes));
        rest =
            rest.get(parser.into_iter::<de::IgnoredAny>().byte_offset()..).unwrap_or_default().trim_start();
    }
    Ok(documents)
}

impl<'a> Reader<'a> {
    fn check<T, E: de::Error>(&mut self, result: Result<T, Fault>) -> Result<(), E> {
        result.map(drop).map_err(|fault| {
            self.fault = Some(fault);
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
        // An item of a list has no key of its own, so it stands where its first entry does.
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
