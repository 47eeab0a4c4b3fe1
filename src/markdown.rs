//! The parts of a Markdown text that other modules care about: sections, code blocks and links.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::diagnostic::Span;

/// A heading and the text under it. The text before the first heading is a section with no title.
pub struct Section<'a> {
    pub title: &'a str,
    pub text: &'a str,
}

/// Cuts a text at its headings, never inside a code block. The sections add up to the whole text.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let mut starts = vec![(0, "")];
    let mut depth = 0;
    for (event, span) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 && matches!(tag, Tag::Heading { .. }) {
                    let title = text[span.clone()].lines().next().unwrap_or_default();
                    starts.push((span.start, title.trim_matches(['#', ' '])));
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    let ends = starts
        .iter()
        .skip(1)
        .map(|(start, _)| *start)
        .chain([text.len()]);
    let sections = starts
        .iter()
        .zip(ends)
        .map(|(&(start, title), end)| Section {
            title,
            text: &text[start..end],
        });
    sections
        .filter(|section| !section.text.trim().is_empty())
        .collect()
}

/// The lines that look like headings and lie outside code. Far quicker than parsing, and good enough for ranking.
pub fn headings(text: &str) -> impl Iterator<Item = &str> {
    let mut in_code = false;
    text.lines().filter(move |line| {
        in_code ^= line.starts_with("```");
        !in_code && line.starts_with('#')
    })
}

/// A fenced code block.
pub struct CodeBlock {
    /// What follows the opening fence, such as `cuda bad=divergent-barrier`.
    pub info: String,
    pub span: Span,
    /// The pieces of the text that make up the code; a list's indentation lies between them.
    pub pieces: Vec<Span>,
}

impl CodeBlock {
    pub fn language(&self) -> String {
        self.info
            .split([' ', ',', '{'])
            .next()
            .unwrap_or_default()
            .to_lowercase()
    }

    /// The value of `key=value` after the language.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.info
            .split_whitespace()
            .find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn code(&self, text: &str) -> String {
        self.pieces
            .iter()
            .map(|piece| &text[piece.clone()])
            .collect()
    }
}

pub fn code_blocks(text: &str) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let mut open = None;
    for (event, span) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                open = Some(CodeBlock {
                    info: info.into_string(),
                    span,
                    pieces: Vec::new(),
                });
            }
            Event::Text(_) => open
                .iter_mut()
                .for_each(|block| block.pieces.push(span.clone())),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

/// The destination of every link and image.
pub fn links(text: &str) -> Vec<(String, Span)> {
    if !text.contains("](") && !text.contains("]:") {
        return Vec::new();
    }
    let link = |(event, span)| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            Some((dest_url.into_string(), span))
        }
        _ => None,
    };
    Parser::new(text)
        .into_offset_iter()
        .filter_map(link)
        .collect()
}
