//! Code that lies inside another file, in string literals or a Markdown block, with the way back to its true place.

use super::Site;
use crate::diagnostic::Span;

#[derive(Debug, Clone, Default)]
pub(super) struct Embedded {
    pub text: String,
    /// Where each piece starts in `text`, and the span of the file that it stands for.
    pieces: Vec<(usize, Span)>,
    /// A line of the file, at the top of the code, where a line can be added as it is.
    pub includes_at: Option<usize>,
}

impl Embedded {
    pub(super) fn push(&mut self, text: &str, origin: Span) {
        self.pieces.push((self.text.len(), origin));
        self.text.push_str(text);
    }

    /// The span of the file that a span of the code comes from.
    pub(super) fn origin(&self, span: &Span) -> Span {
        let locate = |offset: usize, piece: usize| match self.pieces.get(piece.wrapping_sub(1)) {
            Some((start, origin)) => (origin.start + offset - start).min(origin.end),
            None => 0,
        };
        let start = locate(
            span.start,
            self.pieces
                .partition_point(|(start, _)| *start <= span.start),
        );
        start
            ..locate(
                span.end,
                self.pieces.partition_point(|(start, _)| *start < span.end),
            )
            .max(start)
    }

    pub(super) fn relocate(&self, sites: Vec<Site>) -> impl Iterator<Item = Site> {
        sites.into_iter().map(|site| Site {
            span: self.origin(&site.span),
            includes_at: self.includes_at,
            ..site
        })
    }
}
