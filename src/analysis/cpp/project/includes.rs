//! The headers that one file reaches.
//!
//! A file of a template library reaches megabytes. The nearest headers are always read. The rest
//! are read only to make sure of a fault that is about to be reported.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::header::{Found, Header, HeaderCache};
use super::library;
use crate::analysis::Files;
use crate::analysis::cpp::preprocess::{Directives, Include};

/// How many headers, and how many bytes of them, are always read. It takes a few milliseconds.
const NEAR_HEADERS: usize = 96;
const NEAR_BYTES: usize = 2 << 20;

/// How many files of one name are read when nothing says which of them is meant.
const NAMESAKE_LIMIT: usize = 8;

/// A file's place in its project.
pub(crate) struct Project<'a> {
    pub files: &'a dyn Files,
    pub cache: &'a HeaderCache,
    pub path: &'a Path,
    /// The folders that flags and settings name for headers.
    pub folders: Vec<PathBuf>,
    /// The macros that settings define, written as after `-D`.
    pub macros: &'a [String],
}

pub(crate) struct Included {
    pub header: Arc<Header>,
    /// Some `#if` stands on the way to it.
    pub is_conditional: bool,
}

/// The headers that a search has reached, the nearest first.
#[derive(Default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "independent findings of one search"
)]
pub(crate) struct Reach {
    pub headers: Vec<Included>,
    /// The names that are not files of the project.
    pub outside: BTreeSet<String>,
    /// One of those is a header whose contents we do not know.
    pub has_unknown: bool,
    /// One of those is in quotes, so it may be a generated part of the project itself.
    pub has_missing: bool,
    /// HIP's headers are included whatever the build.
    pub has_hip: bool,
    /// The search stopped at its limit.
    pub is_cut_short: bool,
}

pub(crate) struct Includes<'a> {
    pub project: Option<Project<'a>>,
    direct: Vec<Include>,
    pub near: Reach,
    all: OnceCell<Reach>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Near,
    All,
}

impl<'a> Includes<'a> {
    pub(crate) fn new(
        project: Option<Project<'a>>,
        directives: &Directives,
        forced: &[&str],
    ) -> Self {
        let mut direct = directives.includes.clone();
        direct.extend(forced.iter().map(|name| Include {
            name: (*name).to_owned(),
            line: ruff_text_size::TextRange::default(),
            is_angled: false,
            is_conditional: false,
        }));
        Self {
            near: Search::run(project.as_ref(), &direct, Depth::Near),
            all: OnceCell::new(),
            project,
            direct,
        }
    }

    /// Every header, wherever in the project it is. This can take a tenth of a second.
    pub(crate) fn all(&self) -> &Reach {
        // The near search has then found all that there is.
        if !self.near.is_cut_short && !self.near.has_unknown {
            return &self.near;
        }
        self.all
            .get_or_init(|| Search::run(self.project.as_ref(), &self.direct, Depth::All))
    }

    /// Whether some folder above the file has a script that builds C++.
    pub(crate) fn has_build_script(&self) -> bool {
        let Some(project) = &self.project else {
            return false;
        };
        let folders = project.path.ancestors().skip(1);
        folders
            .take_while(|folder| folder.starts_with(project.files.root()))
            .any(|folder| project.cache.has_build_script(project.files, folder))
    }
}

struct Search<'p> {
    project: Option<&'p Project<'p>>,
    depth: Depth,
    reach: Reach,
    seen: FxHashSet<*const Header>,
    bytes: usize,
}

impl<'p> Search<'p> {
    fn run(project: Option<&'p Project<'p>>, direct: &[Include], depth: Depth) -> Reach {
        let mut search = Self {
            project,
            depth,
            reach: Reach::default(),
            seen: FxHashSet::default(),
            bytes: 0,
        };
        // The file's own text may be unsaved, so its includes are not kept in the cache.
        for include in direct {
            search.follow(include, include.is_conditional, |project| {
                project.cache.find(project.files, project.path, include)
            });
        }
        // Breadth first, so that the limit cuts off the headers that are furthest away.
        let mut next = 0;
        while let Some(included) = search.reach.headers.get(next)
            && !search.reach.is_cut_short
        {
            let header = Arc::clone(&included.header);
            let is_conditional = included.is_conditional;
            for (index, include) in header.directives.includes.iter().enumerate() {
                search.follow(
                    include,
                    is_conditional || include.is_conditional,
                    |project| project.cache.find_for(project.files, &header, index),
                );
            }
            next += 1;
        }
        search.reach
    }

    fn follow(
        &mut self,
        include: &Include,
        is_conditional: bool,
        find: impl FnOnce(&Project) -> Found,
    ) {
        let is_full = self.reach.headers.len() >= NEAR_HEADERS || self.bytes >= NEAR_BYTES;
        if is_full && self.depth == Depth::Near {
            self.reach.is_cut_short = true;
            return;
        }
        // A project's own `math.h` must not be taken for the one in angle brackets.
        let is_standard = include.is_angled && library::is_standard_header(&include.name);
        let headers = match self.project {
            Some(project) if !is_standard => self.locate(project, include, find(project)),
            _ => Vec::new(),
        };
        if headers.is_empty() {
            self.note_outside(include, is_conditional);
        }
        for header in headers {
            let is_new = self.seen.insert(Arc::as_ptr(&header));
            // Headers often include each other, and the file itself has been read already.
            if is_new
                && self
                    .project
                    .is_some_and(|it| it.path.as_os_str() != header.path)
            {
                self.bytes += header.text.len();
                self.reach.headers.push(Included {
                    header,
                    is_conditional,
                });
            }
        }
    }

    fn locate(&self, project: &Project, include: &Include, found: Found) -> Vec<Arc<Header>> {
        let Project { files, cache, .. } = *project;
        let likely = match found {
            Found::Beside(header) => return Vec::from_iter(header.upgrade()),
            Found::Likely(header) => header.upgrade(),
            Found::Nowhere => None,
        };
        let mut folders = project.folders.iter();
        let stated = folders.find_map(|folder| cache.load_from(files, folder, &include.name));
        if let Some(header) = stated.or(likely) {
            return vec![header];
        }
        // Looking by name lists the whole project, which takes longer than the rest of a lint.
        if self.depth == Depth::Near || library::is_familiar_header(include) {
            return Vec::new();
        }
        // Reading a namesake too many can only hold a finding back.
        let namesakes = files.ending_with(Path::new(&include.name));
        if namesakes.len() > NAMESAKE_LIMIT {
            return Vec::new();
        }
        namesakes
            .iter()
            .filter_map(|path| cache.load(files, path))
            .collect()
    }

    fn note_outside(&mut self, include: &Include, is_conditional: bool) {
        let reach = &mut self.reach;
        // A portable file includes them under an `#if`, and is still CUDA.
        reach.has_hip |= !is_conditional && library::is_hip_header(&include.name);
        if !library::is_familiar_header(include) {
            reach.has_unknown = true;
            reach.has_missing |= !include.is_angled;
        }
        if !reach.outside.contains(&include.name) {
            reach.outside.insert(include.name.clone());
        }
    }
}
