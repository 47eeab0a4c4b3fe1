//! What the names outside functions mean, in a file and in its headers.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use memchr::memmem;
use ruff_text_size::TextSize;
use rustc_hash::FxHashMap;

use super::header::Header;
use super::includes::{Included, Includes};
use super::library;
use super::outline::Entry;
use crate::analysis::cpp::preprocess::{
    Macros, Position, Preference, Role, Source, SourceId, preprocess,
};
use crate::analysis::cpp::syntax::{
    Function, Global, Grammar, Items, Lexer, Name, Scope, parse_items,
};

/// How many bytes of the nearest headers are outlined for every file.
const OUTLINED_BYTES: usize = 384 << 10;

/// A name with more overloads than this, or a longer declaration, is not worth parsing for every
/// file that uses it: it is no small helper, constant or alias.
const OVERLOAD_LIMIT: usize = 6;
const DECLARATION_BYTES: usize = 4 << 10;

/// Past this many declarations of one name, a use from outside their classes is not resolved.
/// Generated headers have thousands, and would take quadratic time.
const NAMESAKE_LIMIT: usize = 64;

/// Where to look for a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lookup {
    InFile,
    Nearby,
    /// In every header. It is slow, and is for making sure of a fault.
    Everywhere,
}

/// All that is declared under one name, in any scope.
#[derive(Debug, Clone, Default)]
pub(crate) struct Declared<'a> {
    pub functions: Vec<&'a Function<'a>>,
    pub globals: Vec<Global<'a>>,
    /// Some declaration of it was not read.
    pub is_incomplete: bool,
}

pub(crate) enum Resolution<'a> {
    One(Global<'a>),
    /// Several declarations are in sight, or one that we have not read.
    Unclear,
    None,
}

impl<'a> Declared<'a> {
    fn add(&mut self, items: &Items<'a>, name: &str) {
        let functions = items.functions.iter();
        self.functions
            .extend(functions.filter(|function| function.name.last == name));
        let globals = items.globals.iter();
        self.globals
            .extend(globals.filter(|global| global.declarator.name.last == name));
        let mut unread = items.unread.iter().copied().flatten();
        // What did not parse may be one more declaration of the name.
        self.is_incomplete |= unread.any(|token| token.text == name);
    }

    /// The functions that a call from a scope may mean.
    pub(crate) fn overloads(&self, name: &Name, from: Option<&Scope>) -> Vec<&'a Function<'a>> {
        if self.functions.len() > NAMESAKE_LIMIT {
            return Vec::new();
        }
        let mut visible = self.functions.clone();
        visible.retain(|function| {
            function.name.qualifier().is_none() && distance(name, function.scope, from).is_some()
        });
        // A member hides every function outside its class, but overloads join across namespaces.
        if visible.iter().any(|function| function.is_member()) {
            visible.retain(|function| function.is_member());
        }
        visible
    }

    /// The variable or type that a name means in a scope.
    pub(crate) fn resolve(&self, name: &Name, from: Option<&Scope>) -> Resolution<'a> {
        if self.is_incomplete || self.globals.len() > NAMESAKE_LIMIT {
            return Resolution::Unclear;
        }
        let mut resolution = Resolution::None;
        let mut nearest = usize::MAX;
        for global in &self.globals {
            let Some(distance) = distance(name, global.scope, from) else {
                continue;
            };
            if distance < nearest {
                nearest = distance;
                resolution = Resolution::One(*global);
            } else if distance == nearest {
                // Two at one distance are in the arms of an `#if`, or in different namespaces.
                resolution = Resolution::Unclear;
            }
        }
        resolution
    }
}

/// How many scopes out from a use a declaration is, if the use can see it.
fn distance(name: &Name, declared_in: Option<&Scope>, from: Option<&Scope>) -> Option<usize> {
    /// Further than any enclosing scope, for a namespace that only `using` can bring into sight.
    const THROUGH_USING: usize = usize::MAX - 1;

    if let Some(qualifier) = name.qualifier() {
        let scope = declared_in?;
        // What a template's member is depends on which instance is meant.
        let is_named = qualifier.rsplit("::").next() == Some(scope.name);
        if !is_named || !scope.template.is_empty() {
            return None;
        }
        return Some(0);
    }
    let enclosing = std::iter::successors(from, |scope| scope.parent);
    // The global namespace is one step beyond the outermost scope.
    let Some(declared_in) = declared_in else {
        return Some(enclosing.count());
    };
    for (distance, scope) in enclosing.enumerate() {
        // A namespace can be opened many times, and a class only once.
        let is_same_namespace =
            !scope.is_class && !declared_in.is_class && scope.name == declared_in.name;
        if is_same_namespace || std::ptr::eq(scope, declared_in) {
            return Some(distance);
        }
    }
    if declared_in.is_class {
        None
    } else {
        Some(THROUGH_USING)
    }
}

/// A header whose conditions the preprocessor knows.
#[derive(Clone, Copy)]
pub(super) struct Registered<'a> {
    pub header: &'a Header,
    pub source: SourceId,
}

/// What each class declares under each name.
type Members<'a> = FxHashMap<(*const Scope<'a>, &'a str), Rc<Declared<'a>>>;

pub(crate) struct Names<'a> {
    pub macros: Macros<'a>,
    includes: &'a Includes<'a>,
    grammar: Grammar,
    own: FxHashMap<&'a str, Rc<Declared<'a>>>,
    members: Members<'a>,
    outlined: Vec<Registered<'a>>,
    /// All the near headers are among `outlined`.
    pub is_all_outlined: bool,
    all: OnceCell<Vec<Registered<'a>>>,
    found: RefCell<FxHashMap<(&'a str, Lookup), Rc<Declared<'a>>>>,
    in_headers: RefCell<FxHashMap<&'a str, bool>>,
    parsed: RefCell<FxHashMap<(SourceId, TextSize), Rc<Items<'a>>>>,
    nothing: Rc<Declared<'a>>,
}

impl<'a> Names<'a> {
    pub(super) fn new(
        macros: Macros<'a>,
        includes: &'a Includes<'a>,
        near: &[Registered<'a>],
        items: &Items<'a>,
        grammar: Grammar,
    ) -> Self {
        let mut bytes = 0;
        let mut outlined = near.to_vec();
        outlined.retain(|registered| {
            // One huge header must not shut out the small ones after it.
            let fits = bytes + registered.header.text.len() <= OUTLINED_BYTES;
            if fits {
                bytes += registered.header.text.len();
            }
            fits
        });
        Self {
            macros,
            includes,
            grammar,
            own: by_name(items),
            members: by_class(items),
            is_all_outlined: outlined.len() == near.len(),
            outlined,
            all: OnceCell::new(),
            found: RefCell::default(),
            in_headers: RefCell::default(),
            parsed: RefCell::default(),
            nothing: Rc::default(),
        }
    }

    /// Whether the project has a function, a variable, a type or a macro that a name may mean.
    pub(crate) fn declares(&self, name: &Name<'a>) -> bool {
        !library::is_in_library_namespace(name.text) && self.declares_word(name.last)
    }

    pub(crate) fn declares_word(&self, word: &'a str) -> bool {
        self.own.contains_key(word) || self.macros.has(word) || self.is_in_headers(word)
    }

    fn is_in_headers(&self, word: &'a str) -> bool {
        *self.in_headers.borrow_mut().entry(word).or_insert_with(|| {
            let mut headers = self.outlined.iter();
            headers.any(|near| !near.header.outline().find(word).is_empty())
        })
    }

    /// What a name may mean in a scope: a member of a class around it, or else anything in reach.
    pub(crate) fn find_from(
        &self,
        name: &Name<'a>,
        from: Option<&Scope<'a>>,
        lookup: Lookup,
    ) -> Rc<Declared<'a>> {
        let mut classes = std::iter::successors(from, |scope| scope.parent);
        let member =
            classes.find_map(|class| self.members.get(&(std::ptr::from_ref(class), name.text)));
        match member {
            Some(member) => Rc::clone(member),
            None => self.find(name, lookup),
        }
    }

    pub(crate) fn find(&self, name: &Name<'a>, lookup: Lookup) -> Rc<Declared<'a>> {
        if library::is_in_library_namespace(name.text) {
            return Rc::clone(&self.nothing);
        }
        let word = name.last;
        let own = self.own.get(word).unwrap_or(&self.nothing);
        let headers = match lookup {
            Lookup::Nearby if self.is_in_headers(word) => &self.outlined,
            Lookup::Everywhere => self.all_headers(),
            Lookup::Nearby | Lookup::InFile => return Rc::clone(own),
        };
        if let Some(known) = self.found.borrow().get(&(word, lookup)) {
            return Rc::clone(known);
        }

        let mut entries = Vec::new();
        for &registered in headers {
            // A search for the word is far quicker than a first outline.
            let text = registered.header.text.as_bytes();
            if lookup == Lookup::Nearby || memmem::find(text, word.as_bytes()).is_some() {
                let found = registered.header.outline().find(word);
                entries.extend(found.iter().map(|entry| (registered, *entry)));
            }
        }
        let mut declared = Declared::clone(own);
        let is_large = entries.len() > OVERLOAD_LIMIT
            || entries
                .iter()
                .any(|(_, entry)| usize::from(entry.range.len()) > DECLARATION_BYTES);
        if is_large && lookup == Lookup::Nearby {
            declared.is_incomplete = true;
        } else {
            for (registered, entry) in entries {
                declared.add(&self.parse(registered, entry), word);
            }
        }
        let declared = Rc::new(declared);
        self.found
            .borrow_mut()
            .insert((word, lookup), Rc::clone(&declared));
        declared
    }

    fn all_headers(&self) -> &Vec<Registered<'a>> {
        self.all.get_or_init(|| {
            let headers = self.includes.all().headers.iter();
            headers.map(|included| self.register(included)).collect()
        })
    }

    fn register(&self, included: &'a Included) -> Registered<'a> {
        let header = &*included.header;
        // A near header is known already, and must see its own macros in the order of their lines.
        let source = self.macros.id_of(&header.directives).unwrap_or_else(|| {
            self.macros.register(Source {
                text: &header.text,
                directives: &header.directives,
                role: Role::ConditionalHeader,
            })
        });
        Registered { header, source }
    }

    fn parse(&self, registered: Registered<'a>, entry: Entry) -> Rc<Items<'a>> {
        let Registered { header, source } = registered;
        let offset = entry.range.start();
        let mut parsed = self.parsed.borrow_mut();
        let items = parsed.entry((source, offset)).or_insert_with(|| {
            // A declaration in a dead arm must not make the live one ambiguous.
            if self.macros.is_compiled(Position { source, offset }) == Some(false) {
                return Rc::default();
            }
            let arena = self.macros.arena;
            let mut scope = None;
            if !entry.namespace.is_empty() {
                scope = Some(&*arena.alloc(Scope {
                    name: &header.text[entry.namespace],
                    parent: None,
                    is_class: false,
                    template: &[],
                }));
            }
            let tokens = preprocess(&self.macros, source, entry.range, Preference::First).tokens;
            Rc::new(parse_items(arena, tokens, self.grammar, scope).unwrap_or_default())
        });
        Rc::clone(items)
    }

    /// Whether a word stands anywhere in the code or the directives of any header.
    pub(crate) fn is_mentioned_in_headers(&self, word: &str) -> bool {
        self.includes.all().headers.iter().any(|included| {
            let text = &*included.header.text;
            memmem::find(text.as_bytes(), word.as_bytes()).is_some()
                // The quick search also finds comments and parts of longer words.
                && Lexer::ignoring_directives(text).any(|token| token.text == word)
        })
    }
}

fn by_name<'a>(items: &Items<'a>) -> FxHashMap<&'a str, Rc<Declared<'a>>> {
    let mut names: FxHashMap<&str, Rc<Declared>> = FxHashMap::default();
    for &function in &items.functions {
        let declared = Rc::make_mut(names.entry(function.name.last).or_default());
        declared.functions.push(function);
        // Headers are outlined with every operator under this one name.
        if function.name.last.starts_with("operator") {
            names.entry("operator").or_default();
        }
    }
    for &global in &items.globals {
        let declared = Rc::make_mut(names.entry(global.declarator.name.last).or_default());
        declared.globals.push(global);
    }
    // Any word of a declaration that did not parse may be what it declares.
    for tokens in &items.unread {
        let head = tokens.iter().take_while(|token| token.text != "{");
        for word in head.filter(|token| token.is_word()) {
            Rc::make_mut(names.entry(word.text).or_default()).is_incomplete = true;
        }
    }
    names
}

fn by_class<'a>(items: &Items<'a>) -> Members<'a> {
    let mut members = Members::default();
    for &function in &items.functions {
        if let Some(class) = function.scope.filter(|scope| scope.is_class) {
            let declared = members.entry((class, function.name.last)).or_default();
            Rc::make_mut(declared).functions.push(function);
        }
    }
    for &global in &items.globals {
        if let Some(class) = global.scope.filter(|scope| scope.is_class) {
            let declared = members
                .entry((class, global.declarator.name.last))
                .or_default();
            Rc::make_mut(declared).globals.push(global);
        }
    }
    members
}
