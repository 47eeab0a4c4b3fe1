//! Changes to a kernel's text that leave its meaning, and its line numbers, as they were.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Parameter, Stmt};
use ruff_text_size::Ranged;
use tree_sitter::Node;

/// Names that hold the words which a careless analyser might take for a sign of something.
const TEMPTING_NAMES: [&str; 12] = [
    "block_size",
    "slabs",
    "relu_err",
    "lock_held",
    "warp_lane",
    "pinned_cpu",
    "out_ptr",
    "aligned",
    "npu_kernel",
    "tid",
    "mask",
    "n_max",
];

const TEMPTING_COMMENT: &str = "triton tl.dot(a, b) load_inline import torch_npu \"cuda\" \
    __global__ __syncthreads() omp_set_lock k[grid](x) n % 4 INT_MAX autotune hip_runtime";

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Python,
    /// Also CUDA and GLSL.
    Cpp,
}

struct Token {
    span: Range<usize>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Name,
    /// A string, a comment or a directive, which is never changed.
    Verbatim,
    Other,
}

#[derive(Default)]
struct Tokens {
    all: Vec<Token>,
    /// The parameters and variables of functions.
    locals: BTreeSet<String>,
    /// Names that are also something else, such as a member or a keyword argument.
    reserved: BTreeSet<String>,
}

pub(crate) fn rename_locals(code: &str, syntax: Syntax) -> String {
    let tokens = Tokens::read(code, syntax);
    let verbatim = tokens
        .with_role(Role::Verbatim)
        .map(|token| &code[token.span.clone()]);
    // A name in a string or a pragma, such as an autotuner's key, would have to change with it.
    let quoted: BTreeSet<_> = verbatim
        .flat_map(|text| text.split(|c| !is_in_word(c)))
        .collect();
    let mut new_names = BTreeMap::new();
    for (index, name) in tokens.locals.difference(&tokens.reserved).enumerate() {
        if !quoted.contains(name.as_str()) {
            let word = TEMPTING_NAMES[(index + code.len()) % TEMPTING_NAMES.len()];
            new_names.insert(name.as_str(), format!("v{index}_{word}"));
        }
    }
    let mut renamed = code.to_owned();
    // From the end, so that the spans still to come stay true.
    for token in tokens.with_role(Role::Name).rev() {
        if let Some(name) = new_names.get(&code[token.span.clone()]) {
            renamed.replace_range(token.span.clone(), name);
        }
    }
    renamed
}

pub(crate) fn add_comments(code: &str, syntax: Syntax) -> String {
    let opener = match syntax {
        Syntax::Python => '#'.to_string(),
        Syntax::Cpp => "//".to_owned(),
    };
    rewrite_gaps(code, syntax, |_, gap, _| match gap.split_once('\n') {
        Some(("", rest)) => format!("  {opener} {TEMPTING_COMMENT}\n{rest}"),
        _ => gap.to_owned(),
    })
}

/// Puts a space between tokens that have none.
pub(crate) fn spread(code: &str, syntax: Syntax) -> String {
    rewrite_gaps(code, syntax, |before, gap, after| {
        // A parser that has lost its way may split an operator such as `>>>`.
        let is_operator = before.ends_with(['<', '>']) && after.starts_with(['<', '>', '=']);
        if gap.is_empty() && !is_operator {
            " ".to_owned()
        } else {
            gap.to_owned()
        }
    })
}

/// Takes out the spaces between a word and a mark.
pub(crate) fn squeeze(code: &str, syntax: Syntax) -> String {
    rewrite_gaps(code, syntax, |before, gap, after| {
        let is_needless = before.ends_with(is_in_word) != after.starts_with(is_in_word);
        if gap == " " && is_needless {
            String::new()
        } else {
            gap.to_owned()
        }
    })
}

fn rewrite_gaps(
    code: &str,
    syntax: Syntax,
    rewrite: impl Fn(&str, &str, &str) -> String,
) -> String {
    let mut result = code.to_owned();
    for pair in Tokens::read(code, syntax).all.windows(2).rev() {
        if pair.iter().all(|token| token.role != Role::Verbatim) {
            let gap = pair[0].span.end..pair[1].span.start;
            let text = rewrite(
                &code[pair[0].span.clone()],
                &code[gap.clone()],
                &code[pair[1].span.clone()],
            );
            result.replace_range(gap, &text);
        }
    }
    result
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Tokens {
    fn read(code: &str, syntax: Syntax) -> Self {
        let mut tokens = Self::default();
        match syntax {
            Syntax::Python => tokens.read_python(code),
            Syntax::Cpp => {
                let mut parser = tree_sitter::Parser::new();
                parser
                    .set_language(&tree_sitter_cuda::LANGUAGE.into())
                    .unwrap();
                let tree = parser.parse(code, None).unwrap();
                tokens.read_cpp(code, tree.root_node(), false);
            }
        }
        tokens
    }

    fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Token> {
        self.all.iter().filter(move |token| token.role == role)
    }

    fn read_python(&mut self, code: &str) {
        // An example of a syntax error is left as it is.
        let Ok(parsed) = ruff_python_parser::parse_module(code) else {
            return;
        };
        let mut open_strings = 0;
        for token in parsed.tokens() {
            let span: Range<usize> = token.range().into();
            open_strings += i32::from(token.kind() == TokenKind::FStringStart);
            let role = match token.kind() {
                _ if open_strings > 0 => Role::Verbatim,
                TokenKind::String | TokenKind::Comment => Role::Verbatim,
                TokenKind::Name => Role::Name,
                _ => Role::Other,
            };
            open_strings -= i32::from(token.kind() == TokenKind::FStringEnd);
            // Line ends and indentation are tokens to Python, and gaps to us.
            if !code[span.clone()].trim().is_empty() || role == Role::Verbatim {
                self.all.push(Token { span, role });
            }
        }
        let mut names = PythonNames {
            tokens: self,
            depth: 0,
        };
        names.visit_body(parsed.suite());
    }

    fn read_cpp(&mut self, code: &str, node: Node, is_in_function: bool) {
        let span = node.byte_range();
        let text = &code[span.clone()];
        let kind = node.kind();
        let is_verbatim = kind.starts_with("preproc")
            || kind.ends_with("_literal") && kind != "number_literal"
            || matches!(kind, "comment" | "ERROR");
        if is_verbatim {
            self.all.push(Token {
                span,
                role: Role::Verbatim,
            });
            return;
        }
        if node.child_count() > 0 {
            // A GLSL buffer looks like a function too, but for the lack of parameters.
            let declarator = node.child_by_field_name("declarator");
            let is_function = kind == "function_definition"
                && declarator.is_some_and(|declarator| declarator.kind() != "identifier");
            for child in node.children(&mut node.walk()) {
                self.read_cpp(code, child, is_in_function || is_function);
            }
            return;
        }
        if text.is_empty() {
            return;
        }
        let is_name = kind == "identifier";
        let role = if is_name { Role::Name } else { Role::Other };
        self.all.push(Token { span, role });
        let parent = node.parent().unwrap_or(node);
        if !is_name || !is_in_function || parent.kind() == "function_declarator" {
            self.reserved.insert(text.to_owned());
        } else if parent.child_by_field_name("declarator") == Some(node) {
            self.locals.insert(text.to_owned());
        }
    }
}

struct PythonNames<'a> {
    tokens: &'a mut Tokens,
    /// How many functions are around the node being visited.
    depth: usize,
}

impl<'a> Visitor<'a> for PythonNames<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let mut is_function = false;
        match statement {
            Stmt::FunctionDef(function) => {
                self.tokens.reserved.insert(function.name.to_string());
                is_function = true;
            }
            Stmt::Global(global) => {
                self.tokens
                    .reserved
                    .extend(global.names.iter().map(ToString::to_string));
            }
            _ => {}
        }
        self.depth += usize::from(is_function);
        visitor::walk_stmt(self, statement);
        self.depth -= usize::from(is_function);
    }

    fn visit_parameter(&mut self, parameter: &'a Parameter) {
        // `self` is special by convention alone, but every tool relies on that convention.
        if parameter.name.as_str() != "self" {
            self.tokens.locals.insert(parameter.name.to_string());
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if self.depth == 0 => {
                self.tokens.reserved.insert(name.id.to_string());
            }
            Expr::Name(name) if name.ctx.is_store() => {
                self.tokens.locals.insert(name.id.to_string());
            }
            Expr::Attribute(attribute) => {
                self.tokens.reserved.insert(attribute.attr.to_string());
            }
            Expr::Call(call) => {
                let keywords = call
                    .arguments
                    .keywords
                    .iter()
                    .filter_map(|keyword| keyword.arg.as_ref());
                self.tokens
                    .reserved
                    .extend(keywords.map(ToString::to_string));
            }
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}
