//! `search`, and the freshness of its index.

use std::fs;

use crate::project::{Output, Project};

fn names(project: &Project, arguments: &[&str]) -> Vec<String> {
    project
        .run_with(&[&["search", "--json"], arguments].concat())
        .exits(0)
        .column("name")
}

#[test]
fn any_kind_of_query_finds_its_skill() {
    let project = Project::new();
    let cases = [
        ("reduce", "reduce"),
        ("大K 矩阵乘法", "split-k"),
        ("bank conflcit", "cuda-shared-memory"),
        ("_mm256_fmadd_ps", "cpu-optimization-x64"),
        (
            "k.cu(6): error: no instance of overloaded function \"atomicAdd\" matches the argument list",
            "cuda-c-api",
        ),
    ];
    for (query, name) in cases {
        assert_eq!(names(&project, &[query])[0], name, "{query}");
    }
    project
        .run_with(&[
            "search",
            "UnsupportedLanguageConstruct: unsupported AST node type: Break",
            "--backend",
            "ascend",
        ])
        .says("rule `");
    project
        .run("search chocolate cake recipe")
        .exits(0)
        .says("no skill fits");
}

#[test]
fn filters_forgive_spelling_and_know_chips() {
    let project = Project::new();
    for (name, labels) in [
        ("a2", "{dsl: triton_ascend, hardware: 'Atlas A2, Atlas A3'}"),
        ("a5", "{hardware: [Atlas A5]}"),
        ("gpu", "{dsl: cuda_c, backend: cuda}"),
    ] {
        project.write(
            &format!("{name}/SKILL.md"),
            format!("---\nname: {name}\ndescription: tiling\nmetadata: {labels}\n---\n"),
        );
    }
    for (filter, expected) in [
        ("--hardware=Ascend910B4", &["a2"][..]),
        ("--hardware=sm_90", &["gpu"]),
        ("--dsl=Triton-Ascend", &["a2", "a5"]),
    ] {
        let mut found = names(&project, &["tiling", "--from", ".", filter]);
        found.sort();
        assert_eq!(found, expected);
    }
}

#[test]
fn the_index_is_never_stale_and_ranks_like_a_new_one() {
    let project = Project::new();
    let find = |word: &str| names(&project, &[word, "--from", "."]);
    project
        .skill("x/a", "p", "walrus")
        .skill("x/b", "b", "walrus walrus");
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert_eq!(find("walrus"), ["b", "p"]);
    project.skill("x/a", "p", "beaver");
    assert_eq!(
        (find("walrus"), find("beaver")),
        (vec!["b".to_owned()], vec!["p".to_owned()])
    );
    project.skill("x/b/deeper/c", "c", "beaver beaver");
    fs::remove_dir_all(project.path("x/a")).unwrap();
    assert_eq!(find("beaver"), ["c"]);
    let mended = project.run("search beaver walrus --from . --json").stdout;
    fs::remove_dir_all(project.path("../home/.cache")).unwrap();
    assert_eq!(
        project.run("search beaver walrus --from . --json").stdout,
        mended
    );
}

#[test]
fn search_survives_damage_company_and_a_home_that_cannot_be_written() {
    let project = Project::new();
    let search = || project.run("search softmax --json").exits(0).stdout;
    let results: Vec<_> = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(search))
            .map(|thread| thread.join().unwrap())
            .into()
    });
    assert!(results[0].contains("reduce") && results.iter().all(|result| *result == results[0]));
    let index = fs::read_dir(project.path("../home/.cache/skills/index-v1"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    for extension in ["idx", "json"] {
        let files = fs::read_dir(&index)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        files
            .filter(|file| file.extension().is_some_and(|found| found == extension))
            .for_each(|file| fs::write(file, "junk").unwrap());
        assert_eq!(search(), results[0]);
    }
    assert_eq!(
        Output::of(
            project
                .command(&["search", "softmax", "--json"])
                .env("HOME", "/dev/null")
        )
        .exits(0)
        .stdout,
        results[0]
    );
}
