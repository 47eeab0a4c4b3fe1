//! C++, CUDA and GLSL as tokens and as a tree. Nothing here knows what a name means.
//!
//! The parser is our own because it must take tokens from the preprocessor, and must give up on one
//! statement without disturbing the next.

mod lexer;
mod parser;
mod token;
mod tree;
mod visit;

pub(crate) use self::lexer::{Lexer, text_range};
pub(crate) use self::parser::{Grammar, parse_expression, parse_items, parse_statements};
pub(crate) use self::token::{Marks, Token, TokenKind, closing, is_capitals, spell};
pub(crate) use self::tree::*;
pub(crate) use self::visit::Node;
