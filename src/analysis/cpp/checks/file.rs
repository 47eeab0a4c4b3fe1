//! The sites that belong to no function: directives, the first use of OpenMP, and unread kernels.

use ruff_text_size::TextRange;

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::Site;
use crate::analysis::cpp::model::Context;
use crate::analysis::cpp::syntax::{Lexer, Token, TokenKind};
use crate::text;

pub(super) fn check(report: &mut Report) {
    let unit = report.unit;
    let directives = &unit.input.directives;
    for include in &directives.includes {
        if unit.is_compiled(include.line.start()) != Some(false) {
            add(report, Kind::Include, include.line).with("name", include.name.as_str());
        }
    }
    if report.file.wants(Kind::Pragma) {
        for &line in &directives.others {
            pragma(report, line);
        }
    }
    if report.file.wants(Kind::ParallelRegion) {
        parallel_region(report);
    }
    for tokens in &unit.items.unread {
        if let Some(name) = kernel_name(tokens) {
            report.kernel_passed_over(name.range, name.text, "its declaration does not parse");
        }
    }
}

fn add<'r>(report: &'r mut Report, kind: Kind, range: TextRange) -> &'r mut Site {
    let context = Context {
        used_at: range.start(),
        ..Context::default()
    };
    report.add_at(kind, range, context)
}

fn pragma(report: &mut Report, line: TextRange) {
    let unit = report.unit;
    let mut words = Lexer::of_directive(unit.input.source, line);
    let is_pragma = words.next().is_some_and(|keyword| keyword.text == "pragma");
    if !is_pragma || unit.is_compiled(line.start()) == Some(false) {
        return;
    }
    // The words are taken as they are spaced, but without comments and joined lines.
    let mut directive = String::new();
    let mut end = line.start();
    for word in words {
        if word.range.start() > end {
            directive.push(' ');
        }
        directive.push_str(word.text);
        end = word.range.end();
    }
    add(report, Kind::Pragma, line).with("directive", text::one_line(&directive, usize::MAX));
}

/// Reports the first place that needs OpenMP's threads or, failing that, its `simd` directive.
fn parallel_region(report: &mut Report) {
    let tokens = report.unit.tokens;
    let threaded = (0..tokens.len()).find_map(|position| needs_threads(&tokens[position..]));
    let first = tokens.iter().find(|token| token.kind == TokenKind::OpenMp);
    if let Some(range) = threaded.or(first.map(|directive| directive.range)) {
        add(report, Kind::ParallelRegion, range).with("threaded", threaded.is_some());
    }
}

fn needs_threads(tokens: &[Token]) -> Option<TextRange> {
    match tokens {
        [directive, ..] if directive.kind == TokenKind::OpenMp => {
            Lexer::new(directive.text).find(|word| word.text == "parallel")?;
            Some(directive.range)
        }
        // torch's own loops are OpenMP pragmas in a header.
        [namespace, _, name, ..]
            if matches!(name.text, "parallel_for" | "parallel_reduce")
                && matches!(namespace.text, "at" | "torch") =>
        {
            Some(namespace.range_to(name))
        }
        _ => None,
    }
}

/// The name of the kernel that some unread tokens define, if they do.
fn kernel_name<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t Token<'a>> {
    // A declaration with no body is not a kernel that went unchecked.
    let head = &tokens[..tokens.iter().position(|token| token.text == "{")?];
    let keyword = head.iter().position(|token| token.text == "__global__")?;
    let mut pairs = head[keyword..].windows(2);
    // An attribute such as `__launch_bounds__` has parentheses too.
    let name = pairs.find(|pair| pair[1].text == "(" && !pair[0].text.starts_with("__"));
    Some(name.map_or(&head[keyword], |pair| &pair[0]))
}
