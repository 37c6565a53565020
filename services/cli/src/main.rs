fn main() -> std::process::ExitCode {
    throng::main(Vec::new())
}
