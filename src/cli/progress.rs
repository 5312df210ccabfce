//! Draws the progress bar.

use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};

use crate::options::Options;

/// Calls `task` with options whose progress callback updates a progress bar. The bar is drawn only
/// if standard error is a terminal.
pub(super) fn run_with_progress_bar<T>(options: Options, task: impl FnOnce(&Options) -> T) -> T {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} {eta}")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    let shared_bar = bar.clone();
    let update_bar = move |target: &str, stage: &str, completed_count: u64, total_count: u64| {
        shared_bar.set_message(format!("{target}: {stage}"));
        shared_bar.update(|state| {
            state.set_len(total_count.max(completed_count));
            state.set_pos(completed_count);
        });
    };
    let output = task(&Options {
        progress: Arc::new(update_bar),
        ..options
    });
    bar.finish_and_clear();
    output
}
