//! The one way that templates and expressions are run: strict about undefined names, with fuel, and with no files.

use std::sync::LazyLock;

use minijinja::{AutoEscape, Environment, UndefinedBehavior};

/// Enough for any condition or message of a rule, and for any size in a fixture.
pub static EXPRESSIONS: LazyLock<Environment<'static>> = LazyLock::new(|| environment(10_000));

pub fn environment<'a>(fuel: u64) -> Environment<'a> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(fuel));
    environment
}
