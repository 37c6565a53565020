//! Has Cargo rebuild the director when the console's files, which it embeds, change.

fn main() {
    // The console's files are embedded.
    println!("cargo::rerun-if-changed=console");
}
