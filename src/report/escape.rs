//! Names come from logs that others wrote. Wherever they are shown, they stay text.

use std::borrow::Cow;

/// Control characters, and the marks that reorder or hide text.
fn is_unsafe(c: char) -> bool {
    c != '\n' && c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Text for a terminal: line breaks stay, and escape codes do not.
pub fn terminal(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let shown = |c| match c {
        '\t' => ' ',
        _ if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(shown).collect()
}

/// JSON with the same meaning, that is also safe in a terminal.
pub fn json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_unsafe) {
        return json.into();
    }
    json.chars().map(|c| if is_unsafe(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}

/// A name on one line of at most `width` characters, for a table cell or a chart's label.
pub fn label(name: &str, width: usize) -> String {
    let line = terminal(name).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= width {
        line
    } else {
        line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
    }
}

/// Text between the tags of HTML or SVG.
pub fn markup(text: &str) -> String {
    let Ok(escaped) = askama::filters::escape(terminal(text), askama::filters::Html);
    escaped.to_string()
}

/// One line of text in Markdown, where it makes no markup, link, mention or table cell.
pub fn markdown(text: &str) -> String {
    let line = label(text, usize::MAX);
    let after_number = line.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::new();
    for (at, c) in line.char_indices() {
        let (before, after) = (&line.as_bytes()[..at], &line[at + c.len_utf8()..]);
        let is_marker = at == 0 && "-+=".contains(c) || at == after_number && ".)".contains(c);
        let opens_block = is_marker && (after.is_empty() || after.starts_with([' ', c]));
        let follows_www = before.last_chunk::<3>().is_some_and(|last| last.eq_ignore_ascii_case(b"www"));
        let opens_link = c == ':' && !after.starts_with(' ') || c == '.' && follows_www;
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub finds mentions and issues after it has undone escapes, so a word joiner goes between.
            '@' | '#' => escaped.extend(['\\', c, '\u{2060}']),
            _ if "\\`*_[]>|~$".contains(c) || opens_block || opens_link => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A name in a CSV cell, which a spreadsheet must not take for a formula.
pub fn csv_cell(name: &str) -> String {
    let line = label(name, usize::MAX);
    if line.starts_with(['=', '+', '-', '@']) { format!("'{line}") } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_and_formulas_become_text() {
        assert_eq!(terminal("a\u{1b}[2Jb\u{9b}\n"), "a\u{fffd}[2Jb\u{fffd}\n");
        assert_eq!(json("\"\u{9b}\""), "\"\\u009b\"");
        assert_eq!(csv_cell("\t=SUM(A1)"), "'=SUM(A1)");
        assert_eq!(markdown("1. [a](http://b) <i>|*c*"), r"1\. \[a\](http\://b) &lt;i\>\|\*c\*");
        assert_eq!(label("two\nlines here", 8), "two lin…");
    }
}
