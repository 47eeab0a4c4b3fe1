//! Deciding from the bytes alone which Python files are worth parsing.
//!
//! A file that passes may still turn out to have no kernel. That is decided from its syntax, so
//! a word in a comment costs time and changes no finding.

use memchr::memmem;

/// A kernel whose `jit` and `tl` come through a module of the project still has `tl.` or one of these.
const KERNEL_WORDS: [&str; 2] = [".constexpr", ".program_id"];

/// How far before `](` the `[` of a launch is looked for. A grid may be a lambda of a few lines.
const GRID_BYTES: usize = 1000;

/// Whether a file could define or launch a kernel, or use `triton.language`.
pub(crate) fn may_be_used(source: &str) -> bool {
    if holds(source, "triton") && (holds(source, "jit") || is_imported(source)) {
        return true;
    }
    // A file that launches an imported kernel need not name Triton at all.
    may_launch(source) || may_define_kernel(source)
}

/// Whether a file seems to define kernels for other files to launch.
pub(crate) fn is_only_kernels(source: &str) -> bool {
    holds(source, ".program_id") && !may_launch(source)
}

/// Whether some line of a text, which may not parse, imports Triton or is its decorator.
pub(crate) fn is_imported(source: &str) -> bool {
    let bytes = source.as_bytes();
    let mut line_end = 0;
    for offset in memmem::find_iter(bytes, "triton") {
        // Each line is looked at once, however often it has the word.
        if offset < line_end {
            continue;
        }
        let start = match memchr::memrchr(b'\n', &bytes[..offset]) {
            Some(newline) => newline + 1,
            None => 0,
        };
        line_end = match memchr::memchr(b'\n', &bytes[offset..]) {
            Some(distance) => offset + distance,
            None => bytes.len(),
        };
        if names_triton(&source[start..line_end]) {
            return true;
        }
    }
    false
}

fn names_triton(line: &str) -> bool {
    let code = line.split('#').next().unwrap_or(line).trim_start();
    let mut words = code.split([' ', '\t', '\r', ',', ';']);
    match words.next() {
        // `from aiter.ops.triton import x` is another package; `from shim import triton` is not.
        Some("import" | "from") => words.any(|word| word.split('.').next() == Some("triton")),
        _ => code.starts_with("@triton."),
    }
}

fn may_define_kernel(source: &str) -> bool {
    // Compilers other than Triton's have a `jit` too, so that word alone would not do.
    if holds(source, "jit") && uses_tl(source) {
        return true;
    }
    KERNEL_WORDS.iter().any(|word| holds(source, word))
}

fn uses_tl(source: &str) -> bool {
    let bytes = source.as_bytes();
    let mut starts = memmem::find_iter(bytes, "tl.");
    // A letter or a quote before it would make it part of something else.
    starts.any(|start| {
        matches!(
            bytes[..start].last(),
            Some(b' ' | b'\t' | b'(' | b'.' | b'=')
        )
    })
}

/// Whether the text has `name[...](`.
fn may_launch(source: &str) -> bool {
    let bytes = source.as_bytes();
    let spaced = memmem::find_iter(bytes, "] (");
    memmem::find_iter(bytes, "](").chain(spaced).any(|close| {
        let before = &bytes[close.saturating_sub(GRID_BYTES)..close];
        // A link in Markdown has a space before its `[`, and a launch has the kernel.
        match before_opening_bracket(before) {
            Some(byte) => byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b')' | 0x80..),
            // When in doubt, the file is parsed.
            None => true,
        }
    })
}

/// The byte before the last `[` that is still open at the end of the text.
fn before_opening_bracket(text: &[u8]) -> Option<u8> {
    let mut depth = 0_usize;
    for (offset, byte) in text.iter().enumerate().rev() {
        match byte {
            b']' => depth += 1,
            b'[' if depth == 0 => return text[..offset].last().copied(),
            b'[' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn holds(source: &str, word: &str) -> bool {
    memmem::find(source.as_bytes(), word.as_bytes()).is_some()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("import os, triton", true)]
    #[case("    from triton.language import load", true)]
    #[case("from shim import tl, triton", true)]
    #[case("from ops.triton import add", false)]
    #[case("import os  # and triton", false)]
    #[case("# import triton", false)]
    fn imports_are_told_from_mentions(#[case] source: &str, #[case] expected: bool) {
        assert_eq!(is_imported(source), expected);
    }

    #[rstest]
    #[case("from k import fill\nfill[(sizes[0],)](x)", true)]
    #[case("from shim import jit, tl\n@jit\ndef f(p): tl.store(p, 0)", true)]
    #[case("'See [the guide](guide.md).'", false)]
    #[case("@torch.jit.script\ndef f(x): return x", false)]
    fn only_likely_files_are_parsed(#[case] source: &str, #[case] expected: bool) {
        assert_eq!(may_be_used(source), expected);
    }
}
