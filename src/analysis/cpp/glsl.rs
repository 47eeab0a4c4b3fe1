//! GLSL as C++. Its interface declarations are read here and blanked; what is left parses with the same grammar.

use super::outline::Function;
use super::preprocess::{Preprocessed, blank, closing, next_word};
use super::value::{self, Spread, Type, Value, source};
use super::walker::{Storage, Variable, Walker};
use crate::analysis::Kind;
use crate::diagnostic::Span;
use crate::target::Target;

#[derive(Debug, Default)]
pub(super) struct Shader<'a> {
    blocks: Vec<Block<'a>>,
    /// The text of each `local_size_*`, if the shader declares any.
    local_size: Option<Vec<&'a str>>,
    /// The members of `readonly` buffers that have no instance name.
    pub readonly: Vec<&'a str>,
}

/// A `buffer` or `uniform` block.
#[derive(Debug)]
struct Block<'a> {
    name: Span,
    is_buffer: bool,
    binding: Option<&'a str>,
    set: Option<&'a str>,
    /// Each member's type and name, and whether it is an array.
    members: Vec<(&'a str, &'a str, bool)>,
    instance: Option<&'a str>,
}

pub(super) fn rewrite<'a>(source: &'a str, text: &mut Preprocessed<'a>) -> Shader<'a> {
    let code = &mut text.code;
    let mut shader = Shader::default();
    let mut offset = 0;
    while let Some(word) = next_word(code, offset) {
        offset = word.end;
        match &source[word.clone()] {
            "layout" | "buffer" | "readonly" | "writeonly" => {
                offset = shader.declaration(source, code, word.start).unwrap_or(word.end)
            }
            // The walker reads `shared` from the source, as it does `__shared__`.
            "shared" | "in" | "out" | "inout" | "precise" | "highp" | "mediump" | "lowp" | "coherent" | "restrict" => {
                let is_qualifier = code[word.end..].trim_ascii_start().first().is_some_and(u8::is_ascii_alphabetic);
                blank(code, if is_qualifier { word } else { 0..0 });
            }
            _ => {}
        }
    }
    let mut from = 0;
    while let Some((start, length)) = memchr::memmem::find(&code[from..], b"[[")
        .and_then(|at| Some((from + at, memchr::memmem::find(&code[from + at..], b"]]")?)))
    {
        from = start + length + 2;
        blank(code, start..from);
    }
    shader
}

impl<'a> Shader<'a> {
    /// Reads and blanks the declaration at `start`, and gives its end.
    fn declaration(&mut self, source: &'a str, code: &mut [u8], start: usize) -> Option<usize> {
        let head_end = start + code[start..].iter().take(1000).position(|byte| matches!(byte, b'{' | b';'))?;
        let head = source.get(start..head_end)?;
        let setting = |key: &str| {
            head.split(['(', ',', ')'])
                .find_map(|item| Some(item.trim().strip_prefix(key)?.trim_start().strip_prefix('=')?.trim()))
        };
        if head.contains("constant_id") {
            // A specialisation constant: its value here is only a default.
            let equals = start + head.rfind('=')?;
            blank(code, start..start + head.find("const ")? + "const ".len());
            blank(code, equals..head_end);
            return Some(head_end);
        }
        if head.contains("local_size") {
            let sizes = ["local_size_x", "local_size_y", "local_size_z"].into_iter().filter_map(setting);
            self.local_size = Some(sizes.chain(head.contains("_id").then_some("?")).collect());
        }
        let mut end = head_end;
        if code[head_end] == b'{' {
            let body_end = closing(code, head_end)?;
            end = body_end + code[body_end..].iter().position(|byte| *byte == b';')?;
            let word = |span: Span| next_word(&code[..span.end], span.start);
            let mut members = Vec::new();
            let mut from = head_end;
            while let Some(length) = code[from..body_end].iter().position(|byte| *byte == b';') {
                let words: Vec<_> =
                    std::iter::successors(word(from..from + length), |last| word(last.end..from + length))
                        .take_while(|word| !code[from..word.start].contains(&b'['))
                        .collect();
                if let [.., kind, name] = &words[..] {
                    members.push((
                        &source[kind.clone()],
                        &source[name.clone()],
                        code[from..from + length].contains(&b'['),
                    ));
                }
                from += length + 1;
            }
            let name = head.trim_end().rsplit([' ', ')', '\n']).next()?;
            let name_start = start + head.trim_end().len() - name.len();
            let instance = word(body_end..end).map(|word| &source[word]);
            if head.contains("readonly") {
                self.readonly.extend(
                    instance
                        .map_or_else(|| members.iter().map(|(_, name, _)| *name).collect(), |instance| vec![instance]),
                );
            }
            let is_buffer = head.split_whitespace().any(|word| word == "buffer") && !head.contains("buffer_reference");
            self.blocks.push(Block {
                name: name_start..name_start + name.len(),
                is_buffer,
                binding: setting("binding"),
                set: setting("set"),
                members,
                instance,
            });
        } else if !head.starts_with("layout") {
            return None;
        }
        blank(code, start..end + 1);
        Some(end)
    }
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn declare_buffers(&mut self) {
        let blocks = &self.unit.shader.blocks;
        for (position, block) in blocks.iter().enumerate() {
            let members = block
                .members
                .iter()
                .map(|(kind, name, is_array)| (*name, Some(Type::named(kind).behind((*is_array).into())), *is_array));
            for (name, kind, is_array) in
                block.instance.map_or_else(|| members.collect(), |instance| vec![(instance, None, false)])
            {
                let base = is_array.then_some(self.variables.len());
                let value = Value {
                    kind,
                    base,
                    spread: Spread::Uniform,
                    key: value::key(name),
                    sources: source::DATA | source::RUN_TIME,
                    ..Value::default()
                };
                self.define(Variable { name, value, storage: Storage::Global, ..Variable::default() });
            }
            if block.is_buffer {
                let element = |block: &Block<'a>| block.members.last().map(|(kind, ..)| *kind);
                let is_repeated = block.binding.is_some()
                    && blocks[..position].iter().take(256).any(|earlier| {
                        (earlier.binding, earlier.set.unwrap_or("0"), element(earlier))
                            == (block.binding, block.set.unwrap_or("0"), element(block))
                    });
                let binding = block.binding.map(|text| {
                    self.constant_text(text, 0)
                        .and_then(|value| value.constant)
                        .map_or(minijinja::Value::from(text), Into::into)
                });
                let name = &self.unit.source[block.name.clone()];
                self.emit(Kind::Buffer, block.name.clone())
                    .with("name", name)
                    .with("binding", binding)
                    .with("repeated", is_repeated);
            }
        }
    }

    pub(super) fn shader_entry(&mut self, function: &Function) {
        let is_compute = self.unit.shader.local_size.is_some()
            || self.mentions(Some(0..self.unit.source.len()), &["InvocationI", "gl_WorkGroup"]);
        if self.unit.target == Target::Glsl && function.name == "main" && is_compute {
            let sizes = self.unit.shader.local_size.as_ref();
            let invocations = sizes.and_then(|sizes| {
                sizes
                    .iter()
                    .try_fold(1_i64, |product, size| product.checked_mul(self.constant_text(size, 0)?.constant?))
            });
            self.emit(Kind::Shader, function.name_span.clone())
                .with("sized", sizes.is_some())
                .with("invocations", invocations);
        }
    }
}
