//! Has Cargo rebuild the director when the pages' files, which it embeds, change.

fn main() {
    for folder in ["console", "play", "../../sdk/js/src"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
