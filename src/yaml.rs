//! YAML with limits on what a small file may expand to, and with positions for its errors.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed};

use crate::diagnostic::{Diagnostic, SourceFile, Span};

/// What a document may weigh once its aliases are expanded: a unit for each byte of text, and [`NODE`] for each node.
const WEIGHT_LIMIT: usize = 4 << 20;
const NODE: usize = 32;
const NESTING_LIMIT: usize = 128;

/// Parses a whole file.
pub fn parse<T: DeserializeOwned>(file: &SourceFile) -> Result<T, Box<Diagnostic>> {
    parse_text(file.text).map_err(|(offset, message)| {
        file.error(offset..offset + 1, "invalid-yaml", message)
            .into()
    })
}

/// Parses a document, or says at which byte and why it cannot.
pub fn parse_text<T: DeserializeOwned>(text: &str) -> Result<T, (usize, String)> {
    let explain = |error: serde_yaml::Error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        (
            error.location().map_or(0, |location| location.index()),
            cause.to_owned(),
        )
    };
    // The scanner takes quadratic time over open brackets, long before its own depth check.
    let mut depth = 0_usize;
    for (offset, byte) in text.bytes().enumerate() {
        depth = (depth + usize::from(matches!(byte, b'[' | b'{')))
            .saturating_sub(matches!(byte, b']' | b'}').into());
        if depth > NESTING_LIMIT {
            return Err((
                offset,
                format!("brackets nest more than {NESTING_LIMIT} deep"),
            ));
        }
    }
    if text.contains('&') && text.contains('*') {
        let scale = Cell::new(0);
        let weighed = Scale(&scale).deserialize(serde_yaml::Deserializer::from_str(text));
        if scale.get() > WEIGHT_LIMIT {
            weighed.map_err(explain)?;
        }
    }
    serde_yaml::from_str(text).map_err(explain)
}

/// Where the value at a path of keys and list indices is written, or its nearest parent that can be found.
pub fn locate<'a>(text: &str, path: impl IntoIterator<Item = &'a str>) -> Span {
    let mut found = 0..0;
    let mut parent_indent = None;
    for step in path {
        let mut offset = found.end;
        let (mut level, mut item) = (None, 0);
        for line in text[found.end..].split_inclusive('\n') {
            let start = offset;
            offset += line.len();
            let content = line.trim_start();
            let indent = line.len() - content.len();
            let is_rest_of_parent = start == found.end && parent_indent.is_some();
            let is_item = content.starts_with("- ");
            if content.is_empty() || content.starts_with('#') {
                continue;
            }
            if !is_rest_of_parent {
                if parent_indent.is_some_and(|parent| indent < parent + usize::from(!is_item)) {
                    break;
                }
                if *level.get_or_insert(indent) != indent {
                    continue;
                }
            }
            let length = if is_item && step.parse() == Ok(item) {
                1
            } else if content
                .strip_prefix(step)
                .is_some_and(|rest| rest.starts_with(':'))
            {
                step.len()
            } else {
                item += usize::from(is_item);
                continue;
            };
            found = start + indent..start + indent + length;
            parent_indent =
                Some(found.start - text[..found.start].rfind('\n').map_or(0, |end| end + 1));
            break;
        }
    }
    found
}

/// Weighs a document without building it, and stops at the limit.
#[derive(Clone, Copy)]
struct Scale<'a>(&'a Cell<usize>);

impl Scale<'_> {
    fn add<E: de::Error>(self, weight: usize) -> Result<(), E> {
        self.0.set(self.0.get() + weight);
        if self.0.get() > WEIGHT_LIMIT {
            Err(E::custom("aliases expand to more than 4 MiB"))
        } else {
            Ok(())
        }
    }
}

impl<'de> DeserializeSeed<'de> for Scale<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.add(NODE)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! weightless {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, _: $type) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> de::Visitor<'de> for Scale<'_> {
    type Value = ();

    weightless!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        de::VariantAccess::newtype_variant_seed(tagged.variant_seed(self)?.1, self)
    }
}
