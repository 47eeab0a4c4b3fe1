//! How a text is compiled.

use std::fmt::Write;
use std::path::PathBuf;

use crate::target::Target;

/// How much of a translation unit a text is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Extent {
    #[default]
    Whole,
    /// Other text comes before or after it, as with a header.
    Part,
    /// An excerpt, which may even be the inside of a function.
    Fragment,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Build<'a> {
    /// Nothing if the code itself must tell.
    pub target: Option<Target>,
    /// Its name, or torch, sends it to nvcc, so `__CUDACC__` is defined.
    pub is_for_nvcc: bool,
    pub flags: Option<Vec<String>>,
    pub extent: Extent,
    /// It is one of the two files that `load_inline` writes.
    pub is_inline: bool,
    pub implicit_includes: &'a [&'a str],
    pub strided: &'a [StridedArgument<'a>],
    /// Python makes the arguments contiguous.
    pub is_made_contiguous: bool,
}

/// An argument for which Python passes a transposed or sliced view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct StridedArgument<'a> {
    pub function: &'a str,
    pub position: usize,
}

/// The options that take a value, each with the long form that nvcc also accepts.
const INCLUDE_OPTIONS: [&str; 5] = [
    "-I",
    "-isystem",
    "-iquote",
    "--include-path",
    "--system-include",
];
const DEFINE_OPTIONS: [&str; 2] = ["-D", "--define-macro"];
const UNDEFINE_OPTIONS: [&str; 2] = ["-U", "--undefine-macro"];

impl Build<'_> {
    /// The values of some options, in order, whether joined to the option or after it.
    fn values(&self, options: &[&str]) -> Vec<&str> {
        let mut values = Vec::new();
        let mut flags = self.flags.iter().flatten();
        while let Some(flag) = flags.next() {
            match options.iter().find_map(|option| flag.strip_prefix(option)) {
                Some("") => values.extend(flags.next().map(String::as_str)),
                Some(value) => values.push(value.strip_prefix('=').unwrap_or(value)),
                None => {}
            }
        }
        values
    }

    pub(crate) fn include_folders(&self) -> Vec<PathBuf> {
        let folders = self.values(&INCLUDE_OPTIONS);
        folders.into_iter().map(PathBuf::from).collect()
    }

    /// The headers that `-include` puts before the file.
    pub(crate) fn forced_includes(&self) -> Vec<&str> {
        self.values(&["-include", "--pre-include"])
    }

    /// The language that `-x` chooses.
    pub(crate) fn stated_language(&self) -> Option<Target> {
        // As with a compiler, the last one wins.
        match *self.values(&["-x"]).last()? {
            "cu" | "cuda" => Some(Target::Cuda),
            "hip" => Some(Target::Hip),
            _ => None,
        }
    }

    /// The value of `__cplusplus` under `-std`.
    fn standard(&self) -> Option<u32> {
        let name = *self.values(&["-std", "--std"]).last()?;
        Some(match name.rsplit_once("++")?.1 {
            "11" => 201_103,
            "14" => 201_402,
            "17" | "1z" => 201_703,
            "20" | "2a" => 202_002,
            "23" => 202_302,
            _ => return None,
        })
    }

    /// The macros of the compiler, the flags and the project's settings, as directives.
    pub(crate) fn predefined(&self, target: Option<Target>, from_settings: &[String]) -> String {
        let mut text = String::new();
        match target {
            Some(Target::Hip) => text += "#define __HIPCC__ 1\n#define __HIP_PLATFORM_AMD__ 1\n",
            Some(Target::Cuda) if self.is_for_nvcc || self.stated_language().is_some() => {
                text += "#define __CUDACC__ 1\n";
            }
            _ => {}
        }
        if let Some(standard) = self.standard() {
            let _ = writeln!(text, "#define __cplusplus {standard}L");
        }
        // The flags come second, so that they override the settings.
        let settings = from_settings.iter().map(String::as_str);
        for definition in settings.chain(self.values(&DEFINE_OPTIONS)) {
            // `-DX` defines `X` as 1, and `-DX=` as nothing.
            let (name, body) = definition.split_once('=').unwrap_or((definition, "1"));
            let _ = writeln!(text, "#define {name} {}", body.replace('\n', " "));
        }
        // `-U` is there to cancel a `-D` that the build system adds, so it is applied last.
        for name in self.values(&UNDEFINE_OPTIONS) {
            let _ = writeln!(text, "#undef {name}");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_joined_or_apart() {
        let flags = "-I/a -isystem /b -DN=4 -D ON -UOFF -std=c++17 -x hip -O2";
        let build = Build {
            flags: Some(flags.split(' ').map(str::to_owned).collect()),
            ..Build::default()
        };
        assert_eq!(build.include_folders(), ["/a", "/b"].map(PathBuf::from));
        assert_eq!(build.stated_language(), Some(Target::Hip));
        assert_eq!(
            build.predefined(None, &[]),
            "#define __cplusplus 201703L\n#define N 4\n#define ON 1\n#undef OFF\n"
        );
    }
}
