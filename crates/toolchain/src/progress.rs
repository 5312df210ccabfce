//! Passes progress messages from the library to the application, which decides how to show them.

use std::fmt::Display;
use std::sync::OnceLock;

type ProgressHandler = Box<dyn Fn(&str) + Send + Sync>;

/// Reading a `OnceLock` takes no lock, so a forked worker can report progress too.
static HANDLER: OnceLock<ProgressHandler> = OnceLock::new();

/// Installs the function that receives progress messages, such as `verilating my_dot`.
///
/// Messages have no trailing newline, and may come from any thread. Without a handler they are
/// discarded. A process has one handler, so only the first call has an effect.
pub fn set_progress_handler(handler: impl Fn(&str) + Send + Sync + 'static) {
    HANDLER.get_or_init(|| Box::new(handler));
}

/// Sends `message` to the handler that [`set_progress_handler`] installed, if there is one.
pub fn report_progress(message: impl Display) {
    if let Some(handler) = HANDLER.get() {
        handler(&message.to_string());
    }
}
