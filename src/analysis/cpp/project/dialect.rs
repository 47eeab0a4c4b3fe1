//! Which of CUDA, HIP, GLSL and plain C++ a text is, by its tokens.

use crate::analysis::cpp::preprocess::{Macros, Position};
use crate::analysis::cpp::syntax::{Lexer, Token, TokenKind};

/// Whether a token occurs only in code for a GPU.
pub(crate) fn is_gpu_word(word: &str) -> bool {
    matches!(
        word,
        "__global__"
            | "__device__"
            | "__shared__"
            | "__syncthreads"
            | "threadIdx"
            | "<<<"
            | "cudaMalloc"
    )
}

/// Whether code that every build compiles uses something that only HIP has.
pub(super) fn needs_hip(tokens: &[Token], macros: &Macros) -> bool {
    for token in tokens {
        let is_hip_word = matches!(token.text, "hipStream_t" | "hipError_t" | "hipMalloc")
            || token.text.starts_with("__builtin_amdgcn_");
        if is_hip_word && macros.is_compiled(Position::in_main(token.used_at.start())) == Some(true)
        {
            return true;
        }
    }
    false
}

/// Whether a macro is one that only a build for AMD's GPUs defines.
pub(super) fn is_hip_macro(name: &str) -> bool {
    name.starts_with("__HIP") || name.starts_with("__gfx") || name == "USE_ROCM"
}

/// Whether a header has something that only GLSL has.
pub(crate) fn is_shader(text: &str) -> bool {
    let mut previous = "";
    for token in Lexer::new(text) {
        let is_glsl = match token.kind {
            TokenKind::Directive => {
                let keyword = Lexer::of_directive(text, token.range).next();
                keyword.is_some_and(|word| matches!(word.text, "version" | "extension"))
            }
            // C++ can have a variable named `shared`, but not one followed by a second word.
            TokenKind::Word => {
                token.text.starts_with("gl_") || matches!(previous, "shared" | "uniform" | "inout")
            }
            _ => false,
        };
        if is_glsl {
            return true;
        }
        previous = token.text;
    }
    false
}
