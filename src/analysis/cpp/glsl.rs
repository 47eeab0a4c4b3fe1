//! GLSL as C++. Its interface declarations are read here and blanked; what is left parses with the same grammar.

use rustc_hash::FxHashSet;

use super::outline::{Function, Outline};
use super::preprocess::{Preprocessed, blank, closing, next_word};
use super::survey::words;
use super::syntax::{Node, Syntax};
use super::types::Type;
use super::value::{Spread, Value, source};
use super::walker::{Storage, Variable, Walker};
use crate::analysis::Kind;
use crate::diagnostic::Span;
use crate::target::Target;

/// How the names of GLSL's functions and scalar types start.
const BUILT_IN: &str = "abs acos all any asin atan atomic barrier bit bool ceil clamp control coop cos cross degrees \
    determinant distance dot double equal exp faceforward find float floor fma fract frexp greater group image imul \
    int inverse isinf isnan ldexp length less log max memory min mix mod normalize not outer pack pow radians reflect \
    refract round sampler sign sin smoothstep sqrt step subgroup tan texel texture transpose trunc uadd uint umul \
    unpack usub";

#[derive(Debug, Default)]
pub(super) struct Shader<'a> {
    blocks: Vec<Block<'a>>,
    /// The text of the local size along each axis, if the shader declares one; nothing for a specialisation constant.
    local_size: Option<[Option<&'a str>; 3]>,
    /// The names by which `readonly` buffers are reached.
    readonly: FxHashSet<&'a str>,
}

/// A `buffer` or `uniform` block.
#[derive(Debug)]
struct Block<'a> {
    name: Span,
    is_buffer: bool,
    binding: Option<&'a str>,
    set: Option<&'a str>,
    members: Vec<Member<'a>>,
    instance: Option<&'a str>,
}

#[derive(Debug)]
struct Member<'a> {
    kind: &'a str,
    name: &'a str,
    is_array: bool,
}

pub(super) fn rewrite<'a>(source: &'a str, text: &mut Preprocessed<'a>) -> Shader<'a> {
    let code = &mut text.code;
    let mut shader = Shader::default();
    let mut offset = 0;
    while let Some(word) = next_word(code, offset) {
        offset = word.end;
        match &source[word.clone()] {
            "layout" | "buffer" | "readonly" | "writeonly" => {
                offset = shader
                    .declaration(source, code, word.start)
                    .unwrap_or(word.end);
            }
            // The walker reads `shared` from the source, as it does `__shared__`.
            "shared" | "in" | "out" | "inout" | "precise" | "highp" | "mediump" | "lowp"
            | "coherent" | "restrict" => {
                let is_qualifier = code[word.end..]
                    .trim_ascii_start()
                    .first()
                    .is_some_and(u8::is_ascii_alphabetic);
                if is_qualifier {
                    blank(code, word.clone());
                    text.blanked.push(word);
                }
            }
            _ => {}
        }
    }
    text.blanked.sort_by_key(|span| span.start);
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
        let head_end = start
            + code[start..]
                .iter()
                .take(1000)
                .position(|byte| matches!(byte, b'{' | b';'))?;
        let head = source.get(start..head_end)?;
        let setting = |key: &str| {
            head.split(['(', ',', ')']).find_map(|item| {
                Some(
                    item.trim()
                        .strip_prefix(key)?
                        .trim_start()
                        .strip_prefix('=')?
                        .trim(),
                )
            })
        };
        if head.contains("constant_id") {
            // A specialisation constant: its value here is only a default.
            let equals = start + head.rfind('=')?;
            blank(code, start..start + head.find("const ")? + "const ".len());
            blank(code, equals..head_end);
            return Some(head_end);
        }
        if head.contains("local_size") {
            let earlier = self.local_size.unwrap_or([Some("1"); 3]);
            let axes = [
                (0, "local_size_x"),
                (1, "local_size_y"),
                (2, "local_size_z"),
            ];
            let is_specialized = |key| head.contains(&format!("{key}_id"));
            self.local_size = Some(axes.map(|(axis, key)| {
                setting(key)
                    .or(earlier[axis])
                    .filter(|_| !is_specialized(key))
            }));
        }
        let mut end = head_end;
        if code[head_end] == b'{' {
            let body_end = closing(code, head_end)?;
            end = body_end + code[body_end..].iter().position(|byte| *byte == b';')?;
            let members = members(source, code, head_end..body_end);
            let name = head.trim_end().rsplit([' ', ')', '\n']).next()?;
            let name_start = start + head.trim_end().len() - name.len();
            let instance = next_word(&code[..end], body_end).map(|word| &source[word]);
            if head.contains("readonly") {
                match instance {
                    Some(instance) => _ = self.readonly.insert(instance),
                    None => self
                        .readonly
                        .extend(members.iter().map(|member| member.name)),
                }
            }
            let is_buffer =
                words(head).any(|word| word == "buffer") && !head.contains("buffer_reference");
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

/// Whether a shader calls a function that neither it nor GLSL has, so that a host program must add to the text.
pub(super) fn is_template(outline: &Outline, text: &Preprocessed) -> bool {
    let is_known = |name: &str| {
        // As in `uvec4`, `dmat2` or `f16vec2`.
        let shape = name.trim_start_matches(|c: char| "biudf".contains(c) || c.is_ascii_digit());
        shape.starts_with("vec")
            || shape.starts_with("mat")
            || BUILT_IN
                .split_whitespace()
                .any(|start| name.starts_with(start))
            || outline.named(name).next().is_some()
            || text.macros.contains_key(name)
    };
    outline.calls_any(|name| {
        name.starts_with(char::is_lowercase) && !name.contains('.') && !is_known(name)
    })
}

fn members<'a>(source: &'a str, code: &[u8], body: Span) -> Vec<Member<'a>> {
    let mut members = Vec::new();
    let mut start = body.start;
    for declaration in code[body].split(|byte| *byte == b';') {
        let bracket = declaration.iter().position(|byte| *byte == b'[');
        let head = &code[..start + bracket.unwrap_or(declaration.len())];
        let words: Vec<_> =
            std::iter::successors(next_word(head, start), |last| next_word(head, last.end))
                .collect();
        if let [.., kind, name] = &words[..] {
            members.push(Member {
                kind: &source[kind.clone()],
                name: &source[name.clone()],
                is_array: bracket.is_some(),
            });
        }
        start += declaration.len() + 1;
    }
    members
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn declare_buffers(&mut self) {
        let mut taken = FxHashSet::default();
        for block in &self.unit.shader.blocks {
            for member in &block.members {
                self.declare_member(block, member);
            }
            if let Some(name) = block.instance {
                self.define(Variable {
                    name,
                    value: Value::uniform(name),
                    storage: Storage::Global,
                    ..Variable::default()
                });
            }
            if block.is_buffer {
                // Blocks with different types of element are views of one buffer.
                let element = block.members.last().map(|member| member.kind);
                let is_certain =
                    !self.unit.text.is_guarded(block.name.start) && block.binding.is_some();
                let is_repeated =
                    is_certain && !taken.insert((block.binding, block.set.unwrap_or("0"), element));
                let binding = block.binding.map(|text| {
                    match self.constant_text(text, 0).and_then(|value| value.constant) {
                        Some(number) => minijinja::Value::from(number),
                        None => text.into(),
                    }
                });
                let name = &self.unit.source[block.name.clone()];
                self.emit(Kind::Buffer, block.name.clone())
                    .with("name", name)
                    .with("binding", binding)
                    .with("repeated", is_repeated);
            }
        }
    }

    fn declare_member(&mut self, block: &Block<'a>, member: &Member<'a>) {
        let (name, index) = (member.name, self.variables.len());
        let kind = Some(Type::named(member.kind).behind(member.is_array.into()));
        let value = Value {
            kind,
            sources: source::DATA | source::RUN_TIME,
            ..Value::uniform((block.instance, name))
        };
        let variable = Variable {
            name,
            value: if block.is_buffer {
                value.start_of(index)
            } else {
                value
            },
            sizes: if member.is_array {
                vec![None]
            } else {
                Vec::new()
            },
            storage: Storage::Global,
            ..Variable::default()
        };
        match block.instance {
            Some(instance) => {
                self.members.insert((instance, name), index);
                self.variables.push(variable);
            }
            None => _ = self.define(variable),
        }
    }

    pub(super) fn check_readonly(&mut self, target: Node<'a>) {
        if self.unit.target != Target::Glsl {
            return;
        }
        let owner = self
            .variable(target.root())
            .map(|index| &self.variables[index]);
        let name = owner
            .filter(|owner| owner.storage == Storage::Global)
            .map(|owner| owner.name);
        if let Some(name) = name.filter(|name| self.unit.shader.readonly.contains(name)) {
            self.problem(Kind::IllegalStore, target, "readonly", name);
        }
    }

    pub(super) fn shader_entry(&mut self, function: &Function) {
        let sizes = self.unit.shader.local_size.unwrap_or_default();
        self.local_size = sizes.map(|size| self.constant_text(size?, 0)?.constant);
        let is_compute = || {
            self.unit.shader.local_size.is_some()
                || self.unit.code.mentions(&["InvocationI", "gl_WorkGroup"])
        };
        if self.unit.target == Target::Glsl && function.name == "main" && is_compute() {
            let invocations = self
                .local_size
                .iter()
                .try_fold(1_i64, |product, size| product.checked_mul((*size)?));
            let uses_workgroup =
                self.unit
                    .code
                    .mentions(&["barrier", "gl_LocalInvocation", "gl_WorkGroup"]);
            let is_sized = self.unit.shader.local_size.is_some();
            self.emit(Kind::Shader, function.name_span.clone())
                .with("sized", is_sized)
                .with("uses_workgroup", uses_workgroup)
                .with("invocations", invocations);
        }
    }

    /// A built-in variable's field. A workgroup is often one invocation high and deep.
    pub(super) fn builtin_member(&self, name: &str, field: &str) -> Option<Value<'a>> {
        let mut value = Value::builtin(name, field)?;
        if let (true, Some(axis)) = (
            name.ends_with("InvocationID"),
            ["x", "y", "z"].iter().position(|axis| *axis == field),
        ) {
            value.spread = match self.local_size[axis] {
                Some(1) => Spread::Uniform,
                None if axis > 0 => Spread::Unknown,
                _ => Spread::PerThread,
            };
        }
        Some(value)
    }
}
