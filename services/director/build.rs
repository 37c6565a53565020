fn main() {
    // The console's files are embedded.
    println!("cargo::rerun-if-changed=console");
}
