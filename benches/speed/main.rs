//! Speed benchmarks. `cargo bench -- NAME` runs only the named benchmarks.

mod baseline;
mod cosim;
mod decisions;
mod gates;
mod library;
mod measure;
mod probe;
mod shadow;
mod stats;
mod workload;

const BENCHMARKS: &[(&str, fn())] = &[
    ("cosim", cosim::run_benchmark),
    ("gates", gates::run_benchmark),
    ("library", library::run_benchmark),
    ("probe", probe::run_benchmark),
    ("shadow", shadow::run_benchmark),
    ("stats", stats::run_benchmark),
    ("decisions", decisions::run_benchmark),
    ("workload", workload::run_benchmark),
];

fn main() {
    let selected_names: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (name, run_benchmark) in BENCHMARKS {
        if selected_names.is_empty() || selected_names.iter().any(|selected| selected == name) {
            println!("\n== {name}");
            run_benchmark();
        }
    }
}
