//! `skills init`

use std::path::PathBuf;

use super::{Status, output};
use crate::error::{Error, Result};
use crate::{fs, skill};

const SKILL: &str = include_str!("starter/SKILL.template");
const PROOF: [(&str, &str); 4] = [
    ("rules/device-sleep.yaml", include_str!("starter/rule.yaml")),
    (
        "fixtures/scale/fixture.yaml",
        include_str!("starter/fixture.template"),
    ),
    (
        "fixtures/scale/reference.cpp",
        include_str!("starter/reference.cpp"),
    ),
    (
        "fixtures/scale/scale.cpp",
        include_str!("starter/scale.cpp"),
    ),
];

/// Start a skill of your own
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills init my-skill --full")]
pub(super) struct Arguments {
    /// Its folder, which also names it; the current one by default
    name: Option<PathBuf>,
    /// Also write a rule and a fixture to start from
    #[arg(long)]
    full: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let folder = arguments.name.clone().unwrap_or_else(|| ".".into());
    let name = std::path::absolute(&folder)?
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    if !skill::is_standard_name(&name) {
        return Err(Error::new(format!("`{name}` cannot name a skill"))
            .hint("use lower-case letters, digits and single hyphens: `skills init my-skill`"));
    }
    let text = SKILL.replace("{name}", &name);
    let files = [(skill::FILE_NAME, text.as_str())]
        .into_iter()
        .chain(PROOF.into_iter().filter(|_| arguments.full));
    let files: Vec<_> = files
        .map(|(file, text)| (folder.join(file), text))
        .collect();
    if let Some((path, _)) = files
        .iter()
        .find(|(path, _)| path.symlink_metadata().is_ok())
    {
        return Err(Error::new(format!("`{}` already exists", path.display()))
            .hint("edit it, or choose another name"));
    }
    for (path, text) in &files {
        fs::write_atomically(path, text.as_bytes())?;
        output::note(format!("wrote {}", path.display()));
    }
    let folder = folder.display();
    output::note(format!(
        "\ncheck it with `skills validate {folder}`; to use it in this project, put `paths = [\"{folder}\"]` in `skills.toml`"
    ));
    Ok(Status::Clean)
}
