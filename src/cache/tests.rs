use std::fs;
use std::time::Duration;

use super::*;

/// A cache with room for three of the entries that [`fill`] writes, and not four.
fn small_cache(folder: &Path) -> Cache {
    Cache::new(folder.to_owned(), 3 * MIB + MIB / 2)
}

fn fill(cache: &Cache, key: &str) -> PathBuf {
    let entry = cache.entry(Bucket::Build, key).unwrap();
    fs::write(entry.path().join("data"), vec![1; 1 << 20]).unwrap();
    // Some file systems date files to the nearest few milliseconds.
    std::thread::sleep(Duration::from_millis(20));
    entry.path().to_owned()
}

#[test]
fn the_entries_used_longest_ago_go_first() {
    let folder = tempfile::tempdir().unwrap();
    let cache = small_cache(folder.path());
    let [a, b, c] = ["a", "b", "c"].map(|key| fill(&cache, key));
    assert!(a.exists() && b.exists() && c.exists());

    drop(cache.entry(Bucket::Build, "a").unwrap());
    let d = fill(&cache, "d");
    assert_eq!(
        [a, b, c, d].map(|path| path.exists()),
        [true, false, false, true]
    );
}

#[test]
fn an_entry_in_use_is_neither_evicted_nor_cleaned() {
    let folder = tempfile::tempdir().unwrap();
    let cache = small_cache(folder.path());
    let oldest = fill(&cache, "held");
    let _held = cache.entry(Bucket::Build, "held").unwrap();
    let others = ["b", "c", "d"].map(|key| fill(&cache, key));
    assert!(!others[0].exists());
    assert_eq!(cache.clean().unwrap().in_use, 1);
    assert!(oldest.join("data").exists());
}

#[test]
fn a_damaged_total_is_counted_again() {
    let folder = tempfile::tempdir().unwrap();
    let cache = small_cache(folder.path());
    let [first, ..] = ["a", "b", "c"].map(|key| fill(&cache, key));
    fs::write(folder.path().join(USAGE_FILE), "nonsense").unwrap();
    fill(&cache, "d");
    assert!(!first.exists());
}

#[test]
fn cleaning_removes_old_versions_and_leaves_what_others_put_there() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let cache = small_cache(root);
    let entry = fill(&cache, "a");
    let old = format!("build-v1/{}", "0f".repeat(32));
    let foreign = [
        "notes.txt",
        "build-v2/notes.txt",
        "mine/data",
        "git-v1/mine/data",
    ];
    for file in foreign.into_iter().chain([old.as_str()]) {
        fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
        fs::write(root.join(file), "text").unwrap();
    }
    std::os::unix::fs::symlink(root.join("mine"), entry.join("link")).unwrap();

    cache.clean().unwrap();
    assert!(!entry.exists() && !root.join(old).exists());
    for file in foreign {
        assert!(root.join(file).exists(), "{file}");
    }
}
