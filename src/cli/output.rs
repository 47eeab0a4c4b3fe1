//! Writing to the terminal. Data goes to stdout and all else to stderr; a closed pipe is no error.

use std::fmt::Display;
use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::Status;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::text::printable;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const RED: Style = AnsiColor::Red.on_default().bold();

/// Writes bytes as they are.
pub(super) fn raw(bytes: &[u8]) -> Result<()> {
    quiet_on_closed_pipe(io::stdout().write_all(bytes))
}

/// Writes text that may come from a skill or a kernel, so that it cannot command the terminal.
pub(super) fn text(text: impl Display) -> Result<()> {
    let text = text.to_string();
    raw((printable(&text).into_owned()
        + if text.ends_with('\n') || text.is_empty() {
            ""
        } else {
            "\n"
        })
    .as_bytes())
}

/// Writes text with styles of our own, which are dropped unless stdout is a terminal.
pub(super) fn styled(text: &str) -> Result<()> {
    if has_color() {
        raw(text.as_bytes())
    } else {
        raw(anstream::adapter::strip_str(text).to_string().as_bytes())
    }
}

pub(super) fn has_color() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

pub(super) fn json(value: &impl Serialize) -> Result<()> {
    raw((serde_json::to_string_pretty(value)? + "\n").as_bytes())
}

pub(super) fn note(message: impl Display) {
    _ = writeln!(anstream::stderr(), "{}", printable(&message.to_string()));
}

pub(super) fn warning(message: impl Display) {
    _ = writeln!(
        anstream::stderr(),
        "{YELLOW}warning{YELLOW:#}: {}",
        printable(&message.to_string())
    );
}

pub(super) fn error(error: &Error) -> Status {
    _ = writeln!(
        anstream::stderr(),
        "{RED}error{RED:#}: {}",
        printable(&error.message)
    );
    if let Some(hint) = &error.hint {
        _ = writeln!(
            anstream::stderr(),
            "\n{BOLD}hint{BOLD:#}: {}",
            printable(hint)
        );
    }
    Status::Failed
}

/// Mentions the skills or rules that a command had to do without.
pub(super) fn problems(problems: &[Diagnostic]) {
    const SHOWN: usize = 10;
    for problem in problems.iter().take(SHOWN) {
        warning(format!("skipped {}", Error::from(problem.clone())));
    }
    if problems.len() > SHOWN {
        warning(format!(
            "{} more were skipped; `skills validate` lists them",
            problems.len() - SHOWN
        ));
    }
}

/// Lines up all columns but the last.
pub(super) fn table<const N: usize>(rows: &[[String; N]]) -> Result<()> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count().min(48))
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    text(rows.iter().map(line).collect::<String>())
}

fn quiet_on_closed_pipe(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}
