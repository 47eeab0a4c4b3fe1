//! The one way that templates and expressions are run. They come from skills, so they get no files.

use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, UndefinedBehavior};

/// Enough for any condition or message of a rule, and for any size in a fixture.
pub(crate) static EXPRESSIONS: LazyLock<Environment<'static>> =
    LazyLock::new(|| environment(10_000));

/// Whether a name is one that every template has, such as `range`. The engine lists those among a
/// template's undeclared variables.
pub(crate) fn is_function(name: &str) -> bool {
    EXPRESSIONS.globals().any(|(known, _)| known == name)
}

pub(crate) fn environment<'a>(fuel: u64) -> Environment<'a> {
    let mut environment = Environment::new();
    // A misspelt name would otherwise be an empty text.
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // What comes out is code and Markdown, whatever the template's file is called.
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // A loop in someone else's template must come to an end.
    environment.set_fuel(Some(fuel));
    environment
}
