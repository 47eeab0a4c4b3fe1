//! What an analyser reports: a place in a file, and what is known there. Whether that is a fault is up to the rules.

use minijinja::Value;

use super::Kind;
use crate::diagnostic::Span;
use crate::target::Platforms;

#[derive(Debug, Clone)]
pub struct Site {
    pub kind: Kind,
    pub span: Span,
    /// A fact that is not listed is unknown.
    pub facts: Vec<(&'static str, Value)>,
    /// The compilers for which the facts are true.
    pub holds: Platforms,
    pub judged: Judged,
    /// False in code that may never be compiled.
    pub is_certain: bool,
    /// The start of a line at which an `#include` for this site can go.
    pub includes_at: Option<usize>,
}

/// The compilers that a file may be meant for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Judged {
    pub on: Platforms,
    /// Others that the file gives no reason to rule out. They add no finding, but an error must hold on them too.
    pub errors_also_on: Platforms,
}

impl From<Platforms> for Judged {
    fn from(on: Platforms) -> Self {
        Self {
            on,
            errors_also_on: Platforms::NONE,
        }
    }
}

impl Site {
    /// Records a fact; `None` leaves it unknown.
    pub(super) fn with(&mut self, name: &'static str, value: impl Into<Value>) -> &mut Self {
        debug_assert!(
            self.kind.facts().any(|known| known == name),
            "`{name}` is no fact of {:?}",
            self.kind
        );
        let value = value.into();
        if !value.is_none() {
            self.facts.push((name, value));
        }
        self
    }

    pub(super) fn with_list(
        &mut self,
        name: &'static str,
        items: impl IntoIterator<Item = impl Into<Value>>,
    ) -> &mut Self {
        self.with(name, items.into_iter().collect::<Value>())
    }

    pub(super) fn only_on(&mut self, platforms: Platforms) -> &mut Self {
        self.holds = self.holds & platforms;
        self
    }
}

/// The kinds of site that some rule looks at, and on which platforms. Analysers skip the work for all others.
#[derive(Debug, Clone)]
pub struct Wanted(Vec<Platforms>);

impl Default for Wanted {
    fn default() -> Self {
        Self(vec![Platforms::NONE; Kind::ALL.len()])
    }
}

impl Wanted {
    pub fn everything() -> Self {
        Self(vec![Platforms::ALL; Kind::ALL.len()])
    }

    pub fn insert(&mut self, kind: Kind, platforms: Platforms) {
        self.0[kind as usize] = self.0[kind as usize] | platforms;
    }
}

/// Collects the sites of one text.
pub(super) struct Sites<'a> {
    pub source: &'a str,
    pub judged: Judged,
    wanted: &'a Wanted,
    found: Vec<Site>,
}

impl<'a> Sites<'a> {
    pub(super) fn new(source: &'a str, judged: Judged, wanted: &'a Wanted) -> Self {
        Self {
            source,
            judged,
            wanted,
            found: Vec::new(),
        }
    }

    pub(super) fn wants(&self, kind: Kind) -> bool {
        self.wanted.0[kind as usize].meets(self.judged.on)
    }

    pub(super) fn add(&mut self, kind: Kind, span: impl Into<Span>) -> &mut Site {
        /// The text of a whole function is of no use in a message.
        const TEXT_LIMIT: usize = 2000;
        let span = span.into();
        let text = &self.source[span.clone()];
        let mut facts = Vec::with_capacity(12);
        facts.push(("text", text[..text.floor_char_boundary(TEXT_LIMIT)].into()));
        let (holds, judged) = (Platforms::ALL, self.judged);
        self.found.push_mut(Site {
            kind,
            span,
            facts,
            holds,
            judged,
            is_certain: true,
            includes_at: None,
        })
    }

    pub(super) fn finish(mut self) -> Vec<Site> {
        self.found
            .retain(|site| self.wanted.0[site.kind as usize].meets(site.judged.on & site.holds));
        self.found
    }
}
