//! The `dotcheck` command.

fn main() -> std::process::ExitCode {
    dotcheck::set_progress_handler(|message| eprintln!("{message}"));
    dotcheck::cli::main()
}
