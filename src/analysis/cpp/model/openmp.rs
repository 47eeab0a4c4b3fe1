//! An OpenMP directive, as its words and the loops that it applies to.

use crate::analysis::cpp::syntax::{ExprKind, Lexer, Loop, Stmt, StmtKind, is_capitals};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Directive<'a> {
    /// What follows `#pragma`.
    pub text: &'a str,
    pub statement: &'a Stmt<'a>,
}

/// One of the loops that a directive joins.
pub(crate) struct JoinedLoop<'a> {
    pub repeated: &'a Loop<'a>,
    /// What else stands beside it in the body of the loop before.
    pub beside: Vec<&'a Stmt<'a>>,
}

impl<'a> Directive<'a> {
    /// Each word, with the clause in whose parentheses it stands, if any.
    fn words(self) -> impl Iterator<Item = (Option<&'a str>, &'a str)> {
        let mut depth = 0_usize;
        let mut clause = "";
        Lexer::new(self.text).filter_map(move |token| {
            match token.text {
                "(" => depth += 1,
                ")" => depth = depth.saturating_sub(1),
                word if depth > 0 => return Some((Some(clause), word)),
                word => {
                    clause = word;
                    return Some((None, word));
                }
            }
            None
        })
    }

    /// Whether it has a construct or a clause, such as `parallel`.
    pub(crate) fn has(self, name: &str) -> bool {
        self.words().any(|word| word == (None, name))
    }

    /// Whether it gives each thread its own copy of a variable, or combines the copies.
    pub(crate) fn makes_private(self, variable: &str) -> bool {
        self.words().any(|(clause, word)| match clause {
            // `default(private)` covers every variable that no other clause names.
            Some("default") => matches!(word, "private" | "firstprivate"),
            Some("private" | "firstprivate" | "lastprivate" | "reduction" | "linear") => {
                word == variable || is_capitals(word)
            }
            // A macro may stand for any clauses.
            None => is_capitals(word),
            _ => false,
        }) || self
            .loops()
            .iter()
            .any(|joined| counter(joined.repeated) == Some(variable))
    }

    /// The loops that it divides between threads or lanes, the outermost first.
    pub(crate) fn loops(self) -> Vec<JoinedLoop<'a>> {
        let mut loops = Vec::new();
        if !["for", "simd", "loop", "distribute", "taskloop"]
            .iter()
            .any(|name| self.has(name))
        {
            return loops;
        }
        let collapse = self.words().find(|(clause, _)| *clause == Some("collapse"));
        // Without `collapse`, a directive divides only the outermost loop.
        let depth = collapse
            .and_then(|(_, depth)| depth.parse().ok())
            .unwrap_or(1);
        let mut statements = vec![self.statement];
        while loops.len() < depth
            && let Some(position) = statements.iter().position(|it| as_for(it).is_some())
            && let Some(repeated) = as_for(statements.remove(position))
        {
            let inner = match repeated.body.kind {
                StmtKind::Block(block) => block,
                _ => std::slice::from_ref(&repeated.body),
            };
            // A stray `;` between two loops is no statement to a compiler.
            let inner = inner
                .iter()
                .filter(|it| !matches!(it.kind, StmtKind::Empty));
            let beside = std::mem::replace(&mut statements, inner.collect());
            loops.push(JoinedLoop { repeated, beside });
        }
        loops
    }
}

fn as_for<'a>(statement: &'a Stmt<'a>) -> Option<&'a Loop<'a>> {
    match statement.kind {
        StmtKind::Loop(repeated) if statement.first.text == "for" => Some(repeated),
        _ => None,
    }
}

/// `i` in `for (i = 0; ...)`.
fn counter<'a>(repeated: &Loop<'a>) -> Option<&'a str> {
    let StmtKind::Expression(setup) = repeated.setup?.kind else {
        return None;
    };
    match setup.kind {
        ExprKind::Assign { target, .. } => target.as_word(),
        _ => None,
    }
}
