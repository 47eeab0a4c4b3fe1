//! The one way that templates and expressions are run. They come from skills, so they get no files.

use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, UndefinedBehavior};

/// Enough for any condition or message of a rule, and for any size in a fixture.
pub static EXPRESSIONS: LazyLock<Environment<'static>> = LazyLock::new(|| environment(10_000));

pub fn environment<'a>(fuel: u64) -> Environment<'a> {
    let mut environment = Environment::new();
    // A misspelt name would otherwise be an empty text.
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // What comes out is code and Markdown, whatever the template's file is called.
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // A loop in someone else's template must come to an end.
    environment.set_fuel(Some(fuel));
    environment
}
