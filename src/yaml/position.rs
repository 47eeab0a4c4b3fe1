//! Where things are written in a document, from the events of a parser that keeps positions.

use std::ops::Range;

use saphyr_parser::ScalarStyle::Plain;
use saphyr_parser::{Event, Marker, Parser};

use super::ParseError;
use crate::diagnostic::Span;

/// An event, and where it is in characters.
type Located<'a> = (Event<'a>, saphyr_parser::Span);

/// Where the key or item at a path of keys and list indices is written, or else its nearest parent
/// that can be found.
pub(crate) fn locate<'a>(text: &str, path: impl IntoIterator<Item = &'a str>) -> Span {
    let mut events = node_events(text);
    let mut found = None;
    let mut node = events.next();
    for step in path {
        let child = match node {
            Some((Event::MappingStart(..), _)) => find_key(&mut events, step),
            Some((Event::SequenceStart(..), _)) => find_item(&mut events, step),
            _ => None,
        };
        // A missing key is best reported at the place where it should have been.
        let Some(child) = child else { break };
        found = Some(child.place);
        node = Some(child.value);
    }
    found.map_or(0..0, |place| in_bytes(text, place))
}

/// What YAML allows and simpler readers of it do not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    /// `[a, b]` or `{a: b}`.
    FlowStyle,
    Anchor,
    Tag,
    /// A tab outside quotes, blocks and comments.
    Tab,
    /// Mappings under two keys of one parent that are indented differently.
    UnevenIndentation,
}

/// The first place where a document is more than plain block style.
pub(crate) fn first_advanced_feature(text: &str) -> Option<(Feature, Span)> {
    let mut open: Vec<Collection> = Vec::new();
    for (event, place) in node_events(text) {
        if let Some(feature) = feature_of(&event, place, &mut open) {
            return Some((feature, in_bytes(text, place)));
        }
    }
    let tab = first_bare_tab(text)?;
    Some((Feature::Tab, tab..tab + 1))
}

/// `open` holds the collections that the event is in, and is kept up to date.
fn feature_of(
    event: &Event,
    place: saphyr_parser::Span,
    open: &mut Vec<Collection>,
) -> Option<Feature> {
    if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
        open.pop();
        return None;
    }
    let (Event::Scalar(_, _, anchor, tag)
    | Event::SequenceStart(anchor, tag)
    | Event::MappingStart(anchor, tag)) = event
    else {
        return None;
    };
    if tag.is_some() {
        return Some(Feature::Tag);
    }
    if *anchor != NO_ANCHOR {
        return Some(Feature::Anchor);
    }
    if matches!(event, Event::Scalar(..)) {
        return None;
    }
    open_collection(event, place, open)
}

fn first_bare_tab(text: &str) -> Option<usize> {
    // Tabs are rare, and looking for them takes a second parse.
    if !text.contains('\t') {
        return None;
    }
    let mut protected = quoted_texts(text).into_iter().peekable();
    let mut is_in_comment = false;
    for (index, (offset, character)) in text.char_indices().enumerate() {
        while protected.next_if(|scalar| scalar.end <= index).is_some() {}
        if protected.peek().is_some_and(|next| next.contains(&index)) {
            continue;
        }
        match character {
            // Inside a word, as in `C#`, it starts no comment.
            '#' if starts_word(text, offset) => is_in_comment = true,
            '\n' => is_in_comment = false,
            '\t' if !is_in_comment => return Some(offset),
            _ => {}
        }
    }
    None
}

fn starts_word(text: &str, offset: usize) -> bool {
    let before = &text[..offset];
    before.is_empty() || before.ends_with([' ', '\n'])
}

/// Where quoted texts and blocks are, in characters.
fn quoted_texts(text: &str) -> Vec<Range<usize>> {
    let mut places = Vec::new();
    for (event, place) in node_events(text) {
        if let Event::Scalar(_, style, ..) = event
            && style != Plain
        {
            let start = place.start.index();
            let end = place.end.index();
            places.push(start..end);
        }
    }
    places
}

/// The parser numbers anchors from 1.
const NO_ANCHOR: usize = 0;

enum Collection {
    Sequence,
    Mapping {
        /// The column of the first mapping among its values.
        child_column: Option<usize>,
    },
}

fn open_collection(
    event: &Event,
    place: saphyr_parser::Span,
    open: &mut Vec<Collection>,
) -> Option<Feature> {
    // A block collection starts with no character of its own, so only a bracket has a length.
    let is_sequence = matches!(event, Event::SequenceStart(..));
    if !place.is_empty() {
        return Some(Feature::FlowStyle);
    }
    if is_sequence {
        open.push(Collection::Sequence);
        return None;
    }
    let column = place.start.col();
    if let Some(Collection::Mapping { child_column }) = open.last_mut()
        && *child_column.get_or_insert(column) != column
    {
        return Some(Feature::UnevenIndentation);
    }
    open.push(Collection::Mapping { child_column: None });
    None
}

/// Fails on a syntax error, which includes brackets that nest more than 255 deep.
pub(super) fn check_syntax(text: &str) -> Result<(), ParseError> {
    match Parser::new_from_str(text).find_map(Result::err) {
        Some(error) => {
            let offset = byte_offset(text, *error.marker());
            Err(ParseError::new(offset, error.info()))
        }
        None => Ok(()),
    }
}

/// The events from the document's root node on, as far as it can be parsed.
fn node_events(text: &str) -> impl Iterator<Item = Located<'_>> {
    // The parser's iterator does not end at an error by itself.
    Parser::new_from_str(text)
        .map_while(Result::ok)
        .skip_while(|(event, _)| matches!(event, Event::StreamStart | Event::DocumentStart(_)))
}

/// An entry of a mapping, or an item of a list.
struct Child<'a> {
    place: saphyr_parser::Span,
    /// The first event of its value.
    value: Located<'a>,
}

fn find_key<'a>(events: &mut impl Iterator<Item = Located<'a>>, wanted: &str) -> Option<Child<'a>> {
    loop {
        let (key, place) = events.next()?;
        if matches!(&key, Event::Scalar(name, ..) if name == wanted) {
            // A key is worth pointing at even when its value does not parse.
            let value = events.next().unwrap_or((Event::Nothing, place));
            return Some(Child { place, value });
        }
        // A key may itself be a list or a mapping.
        skip_node(&key, events)?;
        let (value, _) = events.next()?;
        skip_node(&value, events)?;
    }
}

fn find_item<'a>(events: &mut impl Iterator<Item = Located<'a>>, index: &str) -> Option<Child<'a>> {
    for _ in 0..index.parse::<usize>().ok()? {
        let (item, _) = events.next()?;
        skip_node(&item, events)?;
    }
    match events.next()? {
        (Event::SequenceEnd, _) => None,
        (item, place) => Some(Child {
            place,
            value: (item, place),
        }),
    }
}

/// Passes over the node that starts with `first`. Gives `None` if that ends its parent instead.
fn skip_node<'a>(first: &Event, events: &mut impl Iterator<Item = Located<'a>>) -> Option<()> {
    let mut depth = depth_after(first, 0)?;
    while depth > 0 {
        let (event, _) = events.next()?;
        depth = depth_after(&event, depth)?;
    }
    Some(())
}

fn depth_after(event: &Event, depth: usize) -> Option<usize> {
    match event {
        Event::MappingStart(..) | Event::SequenceStart(..) => Some(depth + 1),
        Event::MappingEnd | Event::SequenceEnd => depth.checked_sub(1),
        _ => Some(depth),
    }
}

fn in_bytes(text: &str, place: saphyr_parser::Span) -> Span {
    let start = byte_offset(text, place.start);
    // The start of a block collection is empty, and a report needs something to underline.
    let least_end = text.ceil_char_boundary(start + 1);
    start..byte_offset(text, place.end).max(least_end)
}

fn byte_offset(text: &str, marker: Marker) -> usize {
    // The parser counts characters, and everything else here counts bytes.
    text.char_indices()
        .nth(marker.index())
        .map_or(text.len(), |(offset, _)| offset)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const DOCUMENT: &str = "\
# 矩阵: a comment
text: |
  name: 不是键
'name': x
flow: {inner: [zero, one]}
steps:
- action: first
- check: second
  action: third
";

    #[rstest]
    #[case::not_inside_a_text("name", "'name': x")]
    #[case::in_a_flow_mapping("flow.inner", "inner: [zero, one]}")]
    #[case::in_a_flow_list("flow.inner.1", "one]}")]
    #[case::an_item("steps.1", "check: second")]
    #[case::in_an_item("steps.1.action", "action: third")]
    #[case::the_parent_of_a_missing_key("steps.0.check", "action: first")]
    #[case::the_parent_of_a_missing_item("steps.2", "steps:")]
    #[case::the_start_for_nothing("absent", "# 矩阵: a comment")]
    fn a_path_is_found(#[case] path: &str, #[case] rest_of_line: &str) {
        let start = locate(DOCUMENT, path.split('.')).start;
        assert_eq!(DOCUMENT[start..].lines().next(), Some(rest_of_line));
    }

    #[rstest]
    #[case("a:\n  - b: '[c]'\n  - d\ne:\n- f\n", None)]
    #[case("a: [b]", Some(Feature::FlowStyle))]
    #[case("a:\n  b: {}", Some(Feature::FlowStyle))]
    #[case("a: 'b\tc' # d\te\nf: |\n  g\th\n", None)]
    #[case("a: C#\tb", Some(Feature::Tab))]
    #[case("a: &b c", Some(Feature::Anchor))]
    #[case("a: !!str c", Some(Feature::Tag))]
    #[case("a:\n  b: 1\nc:\n    d: 1", Some(Feature::UnevenIndentation))]
    fn advanced_features_are_told_apart(#[case] text: &str, #[case] expected: Option<Feature>) {
        let found = first_advanced_feature(text).map(|(feature, _)| feature);
        assert_eq!(found, expected);
    }
}
