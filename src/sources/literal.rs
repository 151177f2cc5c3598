//! Maps and lists in braces, as JSON, Python and Terraform write them. A JSON parser would read only the
//! first, and would not tell on which line a value stands.

use super::{
    document::{self, DEEPEST, Node, Value},
    found::Source,
};
use crate::Result;

/// Fields that mark a map in a script or program as a platform's configuration.
const MARKERS: [&str; 4] = ["classification", "spark_conf", "sparksubmitparameters", "sparkconf"];

/// A file that is one value.
pub(super) fn whole(text: &str, source: &Source<'_>) -> Result<Node> {
    let mut reader = Literal { rest: text, line: 1, source };
    let node = reader.value(0)?;
    match reader.peek() {
        None | Some(',') => Ok(node),
        Some(_) => Err(reader.wrong("more follows the end of the JSON")),
    }
}

/// A list of the configurations that stand in other text, if there are any.
pub(super) fn embedded(text: &str, source: &Source<'_>) -> Result<Option<Node>> {
    // Inside a shell's double quotes, JSON's own are escaped.
    let escaped = text.to_ascii_lowercase().contains("classification\\\"");
    let text = if escaped { text.replace("\\\"", "\"") } else { text.to_owned() };
    let mut reader = Literal { rest: &text, line: 1, source };
    let mut maps = Vec::new();
    for start in marked_maps(&text) {
        // One that lies inside the last has been read with it.
        if let Some(gap) = start.checked_sub(text.len() - reader.rest.len()) {
            reader.take(gap);
            maps.push(reader.value(0)?);
        }
    }
    Ok((!maps.is_empty()).then_some(Node { line: 1, value: Value::List(maps) }))
}

/// Where the maps start that have one of the marking fields.
fn marked_maps(text: &str) -> Vec<usize> {
    let lower = text.to_ascii_lowercase();
    let (mut open, mut starts) = (Vec::new(), Vec::new());
    for (at, c) in lower.char_indices() {
        match c {
            '{' => open.push(at),
            '}' => drop(open.pop()),
            'c' | 's' if MARKERS.iter().any(|marker| is_field(&lower[at..], marker)) => starts.extend(open.last()),
            _ => {}
        }
    }
    starts.sort_unstable();
    starts
}

/// JSON and Python quote a field's name. Terraform puts blanks around its `=`, which a shell's assignment never has.
fn is_field(text: &str, name: &str) -> bool {
    text.strip_prefix(name).is_some_and(|after| match after.strip_prefix(['"', '\'']) {
        Some(after) => after.trim_start_matches(' ').starts_with([':', '=']),
        None => after.starts_with(' ') && after.trim_start_matches(' ').starts_with("= "),
    })
}

struct Literal<'a> {
    rest: &'a str,
    line: usize,
    source: &'a Source<'a>,
}

impl<'a> Literal<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, ends: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    /// The next character that is not a blank, a comment or a shell's line continuation.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.take_until(|c| !c.is_whitespace() && c != '\\');
            if !self.rest.starts_with('#') && !self.rest.starts_with("//") {
                return self.rest.chars().next();
            }
            self.take_until(|c| c == '\n');
        }
    }

    fn wrong(&self, cause: &str) -> crate::Error {
        self.source.error(self.line, format!("not valid JSON: {cause}"))
    }

    fn value(&mut self, depth: usize) -> Result<Node> {
        let (next, line) = (self.peek(), self.line);
        let value = match next {
            _ if depth > DEEPEST => return Err(document::too_deep(self.source, line)),
            Some('[') => Value::List(self.sequence(']', |reader| reader.value(depth + 1))?),
            Some('{') => Value::Map(self.sequence('}', |reader| reader.field(depth + 1))?),
            _ => Value::Text(self.scalar(",]}\n#")?),
        };
        Ok(Node { line, value })
    }

    fn sequence<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let (opened, mut items) = (self.line, Vec::new());
        self.take(1);
        loop {
            match self.peek() {
                None => return Err(self.wrong(&format!("the file ends before the `{close}` for line {opened}"))),
                Some(next) if next == close => break,
                Some(',') => drop(self.take(1)),
                Some(_) => items.push(item(self)?),
            }
        }
        self.take(1);
        Ok(items)
    }

    /// Terraform writes `=`, and nothing at all before a block.
    fn field(&mut self, depth: usize) -> Result<(String, Node)> {
        let name = self.scalar(":={,]}\n")?;
        match self.peek() {
            Some(':' | '=') => drop(self.take(1)),
            Some('{') => {}
            // Python's `**defaults`.
            Some(',' | '}') if name.starts_with("**") => {
                return Ok((name, Node { line: self.line, value: Value::Map(Vec::new()) }));
            }
            _ => return Err(self.wrong("a `:` should follow the name")),
        }
        Ok((name, self.value(depth)?))
    }

    /// A string, or an expression as it is written, up to one of `ends`.
    fn scalar(&mut self, ends: &str) -> Result<String> {
        if self.rest.starts_with(['"', '\'']) {
            let string = self.string()?;
            let goes_on = self.rest.trim_start_matches(' ').starts_with(['+', '%', '.']);
            return Ok(if goes_on { string + self.expression(ends) } else { string });
        }
        match self.expression(ends).trim() {
            "" => Err(self.wrong("a value is missing")),
            expression => Ok(expression.to_owned()),
        }
    }

    fn expression(&mut self, ends: &str) -> &'a str {
        let mut open = 0usize;
        self.take_until(|c| {
            let ended = open == 0 && ends.contains(c);
            open = if "([{".contains(c) { open + 1 } else { open.saturating_sub(")]}".contains(c).into()) };
            ended
        })
    }

    fn string(&mut self) -> Result<String> {
        let (quote, mut escaped) = (self.take(1), false);
        let inside = self.take_until(|c| {
            let ended = !escaped && (quote.starts_with(c) || c == '\n');
            escaped = c == '\\' && !escaped;
            ended
        });
        if !self.rest.starts_with(quote) {
            return Err(self.wrong("a quote is not closed"));
        }
        self.take(1);
        Ok(serde_json::from_str(&format!("\"{inside}\"")).unwrap_or_else(|_| inside.to_owned()))
    }
}
