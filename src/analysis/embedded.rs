//! Code that lies inside another file, in string literals or a Markdown block, with the way back to
//! its true place.

use super::Site;
use crate::diagnostic::Span;

#[derive(Debug, Clone, Default)]
pub(super) struct Embedded {
    pub text: String,
    pieces: Vec<Piece>,
    /// A line of the file, at the top of the code, where a line can be added as it is.
    pub includes_at: Option<usize>,
}

#[derive(Debug, Clone)]
struct Piece {
    /// Where it starts in the code.
    start: usize,
    /// The span of the file that it stands for. An escape makes that longer than the piece, and a
    /// value that was filled in may make it shorter.
    origin: Span,
}

impl Embedded {
    pub(super) fn push(&mut self, text: &str, origin: Span) {
        let start = self.text.len();
        self.pieces.push(Piece { start, origin });
        self.text.push_str(text);
    }

    /// The span of the file that a span of the code comes from.
    pub(super) fn origin(&self, span: &Span) -> Span {
        // Where two pieces meet, a start belongs to the later and an end to the earlier.
        let up_to_start = self
            .pieces
            .partition_point(|piece| piece.start <= span.start);
        let up_to_end = self.pieces.partition_point(|piece| piece.start < span.end);
        let start = offset_in_file(&self.pieces[..up_to_start], span.start);
        let end = offset_in_file(&self.pieces[..up_to_end], span.end);
        start..end.max(start)
    }

    /// Moves sites of the code to their places in the file.
    pub(super) fn relocate(&self, sites: Vec<Site>) -> impl Iterator<Item = Site> {
        sites.into_iter().map(|mut site| {
            site.span = self.origin(&site.span);
            site.includes_at = self.includes_at;
            for place in &mut site.related {
                if place.file.is_none() {
                    place.span = self.origin(&place.span);
                }
            }
            site
        })
    }
}

/// Maps an offset that lies in the last of `pieces`.
fn offset_in_file(pieces: &[Piece], offset: usize) -> usize {
    match pieces.last() {
        Some(piece) => (piece.origin.start + offset - piece.start).min(piece.origin.end),
        None => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_that_ends_with_a_piece_does_not_reach_into_the_next() {
        let mut code = Embedded::default();
        code.push("ab", 10..12);
        code.push("cd", 50..52);
        assert_eq!(code.origin(&(0..2)), 10..12);
        assert_eq!(code.origin(&(2..3)), 50..51);
        assert_eq!(code.origin(&(1..4)), 11..52);
    }
}
