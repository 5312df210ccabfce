//! Formats the numbers, tables and shell commands that all reports contain.

/// Formats `count` with thousands separators, as in `1,234,567`.
pub(crate) fn format_count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// Formats `value` with five significant digits.
pub(crate) fn format_number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        magnitude @ 1e-3..1e5 => {
            let decimal_count = (4 - magnitude.log10().floor() as i32).max(0) as usize;
            format!("{value:.decimal_count$}")
        }
        _ => format!("{value:.4e}"),
    }
}

/// Formats `value` like [`format_number`], but without trailing zeros in the fraction.
pub(crate) fn format_short_number(value: f64) -> String {
    let text = format_number(value);
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    let digits = if digits.contains('.') {
        digits.trim_end_matches('0')
    } else {
        digits
    };
    format!("{}{exponent}", digits.trim_end_matches('.'))
}

/// Renders a table with aligned columns and no borders.
pub(crate) fn render_table<S: ToString>(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<S>>,
) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_header(header);
    for row in rows {
        table.add_row(row.iter().map(S::to_string).collect::<Vec<_>>());
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}

/// Prefixes each line of `text` with `space_count` spaces.
pub(crate) fn indent_lines(text: &str, space_count: usize) -> String {
    text.lines()
        .map(|line| format!("{:space_count$}{line}\n", ""))
        .collect()
}

/// Joins `arguments` into a command line, quoted for a POSIX shell.
pub(crate) fn format_command_line<S: AsRef<str>>(arguments: impl IntoIterator<Item = S>) -> String {
    let quoted_arguments: Vec<String> = arguments
        .into_iter()
        .map(|argument| quote_argument(argument.as_ref()))
        .collect();
    quoted_arguments.join(" ")
}

fn quote_argument(argument: &str) -> String {
    // shlex also quotes `=` and `,`, which need no quoting after the program name.
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || "_-+./:=,".contains(character);
    if !argument.is_empty() && argument.chars().all(is_safe) {
        argument.into()
    } else {
        shlex::try_quote(argument).unwrap_or_default().into_owned()
    }
}
