//! Locks and installed skills that version 0.1 wrote, kept in `tests/stored/0.1`.

use rstest::rstest;

use crate::project::{Project, repository};

const NAMES: [&str; 3] = ["copied", "linked", "归约"];

fn installed_by_first_version() -> Project {
    let project = Project::new();
    let stored = repository("tests/stored/0.1");
    project.run_script(&format!(
        "for folder in project home source; do cp -a '{}'/$folder ..; done; \
         cp -a ../source ../repository",
        stored.display()
    ));
    project.commit("../repository");
    // A user's lock has absolute paths, for which the stored one has a placeholder.
    let root = project.path("..").canonicalize().unwrap();
    let lock = project.read("../home/.agents/.skill-lock.json");
    let lock = lock.replace("$ROOT", root.to_str().unwrap());
    project.write("../home/.agents/.skill-lock.json", lock);
    project
}

#[rstest]
#[case::project("", ".")]
#[case::user(" --global", "../home")]
fn old_installs_list_check_update_and_remove(#[case] scope: &str, #[case] base: &str) {
    let project = installed_by_first_version();
    let listed = project.run(&format!("list --json{scope}")).exits(0);
    assert_eq!(listed.column("name"), NAMES);
    let checked = project.run(&format!("check --json{scope}")).exits(0);
    assert_eq!(checked.column("status"), ["unchanged"; 3]);
    project
        .run(&format!("remove --all --dry-run{scope}"))
        .exits(0);

    project.write("../source/linked/new.md", "new");
    project
        .write("../repository/linked/new.md", "new")
        .commit("../repository");
    let updated = project.run(&format!("update --json{scope}")).exits(0);
    assert_eq!(
        updated.column("status"),
        ["updated", "updated", "unchanged"]
    );
    assert!(project.has(&format!("{base}/.claude/skills/linked/new.md")));
    // Version 0.1 left this file out.
    assert!(project.has(&format!("{base}/.claude/skills/copied/data/metadata.json")));

    project.run(&format!("remove --all{scope}")).exits(0);
    assert_eq!(project.count_entries(&format!("{base}/.agents/skills")), 0);
    assert_eq!(project.count_entries(&format!("{base}/.claude/skills")), 0);
}

#[test]
fn an_old_lock_restores_the_same_files_and_stays_as_it_is() {
    let project = installed_by_first_version();
    project.run_script("rm -r .agents .claude");
    project
        .run("install")
        .exits(0)
        .stdout_has("left out `data/metadata.json`");
    project.run("install --frozen").exits(0);
    let stored = repository("tests/stored/0.1/project");
    project.run_script(&format!(
        "diff -r -x .skills-installed . '{}'",
        stored.display()
    ));
}
