//! Renders the page around every HTML report. A page is self-contained, and runs no script.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// Renders a complete HTML document. `page.css` defines the classes that `body` may use.
pub fn render_page(title: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                (body)
                footer { "dotcheck " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_title_and_body_is_escaped() {
        let text = "</title><script>";
        let page = render_page(text, &html! { p { (text) } });
        assert!(!page.contains("<script>"));
        assert_eq!(page.matches("&lt;/title&gt;&lt;script&gt;").count(), 3);
    }
}
