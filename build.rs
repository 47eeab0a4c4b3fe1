//! The built-in skills are embedded, so a change to any of them must rebuild the binary.

fn main() {
    println!("cargo::rerun-if-changed=skills");
}
