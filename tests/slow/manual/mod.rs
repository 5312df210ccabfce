//! Checks the manual against the product: its commands, their printed output, and its links.
//!
//! | Fenced block | Check |
//! |---|---|
//! | `sh` | Each command runs, and exits with 0 or with the code in a comment `# exit status N` |
//! | `diff` that starts with `---` | It is applied with `patch`, between the commands around it |
//! | `text` | The page's commands print it. A line `...` skips any number of lines |
//!
//! `DOTCHECK_MANUAL_PAGE=gemm` selects one page.

mod output;
mod script;

use std::path::{Path, PathBuf};

use crate::common::get_project_path;

fn list_pages() -> Vec<PathBuf> {
    let mut pages = vec![
        get_project_path("README.md"),
        get_project_path("CONTRIBUTING.md"),
    ];
    for entry in std::fs::read_dir(get_project_path("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path);
        }
    }
    pages
}

/// A fenced code block of a page.
struct CodeBlock<'a> {
    language: &'a str,
    contents: &'a str,
}

fn parse_code_blocks(markdown: &str) -> Vec<CodeBlock<'_>> {
    let fenced_sections = markdown.split("\n```").skip(1).step_by(2);
    fenced_sections
        .map(|section| {
            let (language, contents) = section.split_once('\n').unwrap();
            CodeBlock { language, contents }
        })
        .collect()
}

/// Runs the commands of the page at `path`, and returns a message for each error in the page.
fn check_page(path: &Path) -> Vec<String> {
    let page_name = path.file_stem().unwrap().to_str().unwrap();
    let markdown = std::fs::read_to_string(path).unwrap();
    let blocks = parse_code_blocks(&markdown);
    let result = script::run_page_commands(page_name, &blocks);
    let printed = result.stdout;
    if result.status != 0 {
        return vec![format!(
            "{page_name}: a command failed:\n{}\n{printed}",
            result.stderr
        )];
    }
    let mut errors = Vec::new();
    for block in blocks.iter().filter(|block| block.language == "text") {
        if !output::contains_excerpt(&printed, block.contents) {
            errors.push(format!("{page_name} shows:\n{}", block.contents));
        }
    }
    if !errors.is_empty() {
        errors.push(format!("but the commands of {page_name} print:\n{printed}"));
    }
    errors
}

#[test]
#[ignore = "needs Yosys, clang and NumPy"]
fn pages_show_working_commands_and_their_output() {
    let mut pages = list_pages();
    if let Some(selected_name) = std::env::var_os("DOTCHECK_MANUAL_PAGE") {
        pages.retain(|page| page.file_stem() == Some(&selected_name));
    }
    assert!(!pages.is_empty(), "DOTCHECK_MANUAL_PAGE names no page");
    let errors: Vec<String> = pages.iter().flat_map(|page| check_page(page)).collect();
    assert!(errors.is_empty(), "{}", errors.join("\n\n"));
}

/// Returns the anchor that GitHub generates for `heading`.
fn format_anchor(heading: &str) -> String {
    let mut anchor = heading.trim().to_lowercase().replace(' ', "-");
    anchor.retain(|character| character.is_alphanumeric() || "-_".contains(character));
    anchor
}

fn is_valid_link(page: &Path, link: &str) -> bool {
    let (file_name, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file_name.is_empty() {
        page.into()
    } else {
        page.with_file_name(file_name)
    };
    if anchor.is_empty() {
        return target.exists();
    }
    let markdown = std::fs::read_to_string(target).unwrap_or_default();
    let mut headings = markdown.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| format_anchor(heading.trim_start_matches('#')) == anchor)
}

#[test]
fn links_have_targets() {
    let mut broken_links = Vec::new();
    for page in list_pages() {
        let markdown = std::fs::read_to_string(&page).unwrap();
        for link_start in markdown.split("](").skip(1) {
            let (link, _) = link_start.split_once(')').unwrap();
            if !is_valid_link(&page, link) {
                broken_links.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(
        broken_links.is_empty(),
        "broken links:\n{}",
        broken_links.join("\n")
    );
}

#[test]
fn readme_lists_every_page() {
    let readme = std::fs::read_to_string(get_project_path("README.md")).unwrap();
    for page in list_pages() {
        let relative_path = page
            .strip_prefix(get_project_path(""))
            .unwrap()
            .to_str()
            .unwrap();
        let is_listed = relative_path == "README.md" || readme.contains(relative_path);
        assert!(is_listed, "README.md has no link to {relative_path}");
    }
}
