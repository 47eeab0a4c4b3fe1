//! Refusing, before any value is built, a document that would cost far more than its size.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed};

use super::{ParseError, position};

/// `serde_yaml` spends time on every open bracket at every token, long before it checks the depth.
/// With no more brackets than this in all, that cannot add up to much.
const HARMLESS_BRACKETS: usize = 256;

/// What a document may take in memory once its aliases are expanded: twice the largest text file
/// that a skill may have.
const EXPANDED_SIZE_LIMIT: usize = 4 << 20;

/// About what an empty value takes in memory.
const NODE_SIZE: usize = 32;

pub(super) fn check(text: &str) -> Result<(), ParseError> {
    let brackets = memchr::memchr2_iter(b'[', b'{', text.as_bytes()).count();
    if brackets > HARMLESS_BRACKETS {
        // Only a parser can tell nesting from brackets in a text, and this one gives up early.
        position::check_syntax(text)?;
    }
    if may_have_aliases(text) {
        // The parser that will build the values does the measuring, since another might read an
        // anchor's name differently and miss what it stands for.
        let size = Cell::new(0);
        let document = serde_yaml::Deserializer::from_str(text);
        let measured = Meter(&size).deserialize(document);
        // Any other error is left to the real parse, which knows what type was expected.
        if size.get() > EXPANDED_SIZE_LIMIT {
            measured?;
        }
    }
    Ok(())
}

/// Whether some name stands after both a `&` and a `*`. C code in a rule has both signs, but seldom
/// before one name.
pub(crate) fn may_have_aliases(text: &str) -> bool {
    let anchors: HashSet<_> = names_after('&', text).collect();
    if anchors.is_empty() {
        return false;
    }
    names_after('*', text).any(|name| anchors.contains(name))
}

fn names_after(sign: char, text: &str) -> impl Iterator<Item = &str> {
    text.split(sign)
        .skip(1)
        .filter_map(|rest| rest.split(|next| !is_in_name(next)).next())
        .filter(|name| !name.is_empty())
}

/// Whether a character can be part of an anchor's name, or of an ordinary key.
pub(super) fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// Adds up the size of a document without building it, and stops at the limit.
#[derive(Clone, Copy)]
struct Meter<'a>(&'a Cell<usize>);

impl Meter<'_> {
    fn add<E: de::Error>(self, size: usize) -> Result<(), E> {
        let total = self.0.get() + size;
        // The total is kept even past the limit, for the caller to tell this error from others.
        self.0.set(total);
        if total > EXPANDED_SIZE_LIMIT {
            let mebibytes = EXPANDED_SIZE_LIMIT >> 20;
            return Err(E::custom(format!(
                "aliases expand to more than {mebibytes} MiB"
            )));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Meter<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.add(NODE_SIZE)?;
        deserializer.deserialize_any(self)
    }
}

/// Visits the scalars that take no room beyond their node.
macro_rules! visit_small {
    ($($method:ident: $type:ty,)*) => {
        $(fn $method<E>(self, _: $type) -> Result<(), E> {
            Ok(())
        })*
    };
}

impl<'de> de::Visitor<'de> for Meter<'_> {
    type Value = ();

    visit_small! {
        visit_bool: bool,
        visit_i64: i64,
        visit_u64: u64,
        visit_i128: i128,
        visit_u128: u128,
        visit_f64: f64,
    }

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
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

    // `serde_yaml` presents a value with a `!tag` as an enum.
    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        let ((), value) = tagged.variant_seed(self)?;
        de::VariantAccess::newtype_variant_seed(value, self)
    }
}
