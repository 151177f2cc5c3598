//! Carries a person's comments over to a file that is written anew, and their variants and sweeps as they typed them.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use toml_parser::{Source, lexer::TokenKind};

/// The tables that no import writes.
const THEIR_OWN: [&str; 2] = ["variant", "sweep"];

/// A header or a key with its value.
#[derive(Default)]
struct Statement<'a> {
    /// Its header or key, whatever the spelling.
    name: String,
    is_header: bool,
    /// The header that it is under, and for a job or a stage what tells that from the others.
    section: String,
    code: Range<usize>,
    /// With its comments.
    whole: Range<usize>,
    above: Vec<&'a str>,
    /// Those on its own lines.
    beside: Vec<&'a str>,
}

/// The last has no code, only the comments at the end.
fn statements(text: &str) -> Vec<Statement<'_>> {
    let (mut all, mut next, mut depth) = (Vec::new(), Statement::default(), 0);
    for token in Source::new(text).lex() {
        let span = token.span().start()..token.span().end();
        match token.kind() {
            TokenKind::Newline | TokenKind::Eof if depth == 0 && !next.code.is_empty() => {
                all.push(std::mem::take(&mut next));
                continue;
            }
            TokenKind::Whitespace | TokenKind::Newline | TokenKind::Eof => continue,
            TokenKind::Comment if next.code.is_empty() => next.above.push(text[span.clone()].trim_end()),
            TokenKind::Comment => next.beside.push(text[span.clone()].trim_end()),
            kind => {
                depth += i32::from(matches!(kind, TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket));
                depth -= i32::from(matches!(kind, TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket));
                next.code = if next.code.is_empty() { span.start } else { next.code.start }..span.end;
            }
        }
        next.whole = if next.whole.is_empty() { span.start } else { next.whole.start }..span.end;
    }
    all.push(next);
    name(&mut all, text);
    all
}

fn name(all: &mut [Statement<'_>], text: &str) {
    let plain = |text: &str| text.replace(['"', '\'', ' ', '\t', '[', ']'], "").replace('-', "_").to_lowercase();
    for statement in all.iter_mut() {
        let code = &text[statement.code.clone()];
        statement.is_header = code.starts_with('[');
        statement.name = plain(code.split('=').next().unwrap_or(code));
    }
    // A job goes by its last stage, so sections are named from the end.
    let mut last_stage = None;
    for section in all.chunk_by_mut(|_, next| !next.is_header).rev() {
        let header = if section[0].is_header { section[0].name.clone() } else { String::new() };
        let own =
            section.iter().find(|it| it.name == "name").map(|it| plain(&text[it.code.clone()])).unwrap_or_default();
        let id = match header.as_str() {
            "job.stage" => {
                last_stage.get_or_insert_with(|| own.clone());
                own
            }
            "job.spark" => last_stage.clone().unwrap_or_default(),
            "job" => last_stage.take().unwrap_or_default(),
            _ => String::new(),
        };
        section.iter_mut().for_each(|statement| statement.section = format!("{header} {id}"));
    }
}

impl Statement<'_> {
    /// Whether it lies in this top-level table, or one below it.
    fn is_under(&self, table: &str) -> bool {
        !self.code.is_empty() && self.section.split(['.', ' ']).next() == Some(table)
    }
}

/// `new` with the comments of `old`. Those whose key is gone stand at the end.
pub fn carry(old: &str, new: &str) -> String {
    let (mut theirs, ours) = (statements(old), statements(new));
    let mut typed = FxHashMap::default();
    for table in THEIR_OWN {
        if theirs.iter().any(|it| it.section == " " && it.name.split('.').next() == Some(table)) {
            continue;
        }
        let sections =
            theirs.chunk_by(|a, b| a.is_under(table) == b.is_under(table)).filter(|it| it[0].is_under(table));
        let texts: Vec<_> = sections.map(|it| &old[it[0].whole.start..it[it.len() - 1].whole.end]).collect();
        if ours.iter().any(|it| it.is_under(table)) {
            typed.insert(table, texts.join("\n\n").replace("\r\n", "\n"));
            theirs.retain(|it| !it.is_under(table));
        }
    }
    let written: FxHashSet<_> = ours.iter().flat_map(|statement| &statement.above).copied().collect();
    theirs.iter_mut().for_each(|statement| statement.above.retain(|comment| !written.contains(comment)));
    let places: FxHashMap<_, _> =
        (0..).zip(&theirs).map(|(at, it)| ((it.section.clone(), it.name.clone()), at)).collect();

    let (mut text, mut done) = (String::new(), 0);
    let lines = |comments: &[&str]| comments.iter().map(|comment| format!("{comment}\n")).collect::<String>();
    for statement in ours.iter().filter(|statement| !statement.code.is_empty()) {
        let gap = &new[std::mem::replace(&mut done, statement.code.end)..statement.code.start];
        if let Some((_, own)) = typed.iter().find(|(table, _)| statement.is_under(table)) {
            text.extend(statement.is_header.then(|| format!("{gap}{own}")));
            continue;
        }
        let place: Option<&usize> = places.get(&(statement.section.clone(), statement.name.clone()));
        let Statement { mut above, mut beside, .. } =
            place.map(|at| std::mem::take(&mut theirs[*at])).unwrap_or_default();
        let after = beside.pop().map(|comment| format!("  {comment}")).unwrap_or_default();
        above.append(&mut beside);
        text += &format!("{gap}{}{}{after}", lines(&above), &new[statement.code.clone()]);
    }
    let rest: String = theirs.iter().map(|it| lines(&it.above) + &lines(&it.beside)).collect();
    format!("{text}\n{}{rest}", if rest.is_empty() { "" } else { "\n" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_follow_their_keys_and_none_is_lost() {
        let old = "# ours\n# mine\nname = \"a # b\"\n\n[[job]]\n[[job.stage]]\nname = 'x'\n# gone\ndelay = 1\n\
                   [[job.stage]] # the join\r\nname = \"y\"\nOperators = [\n  \"sort\", # slow\n] # all\n\n\
                   # tried\n[variant.big]\nrows = 4e9 # guess\n\n# end\n";
        let new =
            "# ours\nname = \"c\"\n\n[[job]]\n\n[[job.stage]]\nname = \"y\"\noperators = []\n\n[variant]\nbig = {}\n";
        let carried = "# ours\n# mine\nname = \"c\"\n\n[[job]]\n\n[[job.stage]]  # the join\nname = \"y\"\n# slow\n\
                       operators = []  # all\n\n# tried\n[variant.big]\nrows = 4e9 # guess\n\n# gone\n# end\n";
        assert_eq!(carry(old, new), carried);
        assert_eq!(carry(carried, new), carried);
    }
}
