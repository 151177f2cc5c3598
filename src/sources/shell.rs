//! As much of the shell's grammar as it takes to find a command's words: quotes, continued lines, comments,
//! variables and arrays. Nothing is run, and whatever has no value here stays as it was written.

use std::collections::BTreeMap;

use super::found::Source;
use crate::Result;

/// Words that may stand before an assignment or command without changing what it does here.
const PRELUDES: [&str; 11] = ["export", "local", "declare", "readonly", "env", "-a", "-r", "then", "else", "do", "{"];

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    pub text: String,
    pub line: usize,
    /// It holds a variable that is set under a condition, which cannot be judged without running the script.
    pub uncertain: bool,
}

impl Word {
    pub fn new(text: &str, line: usize) -> Self {
        Self { text: text.to_owned(), line, uncertain: false }
    }
}

#[derive(Clone, Default)]
pub(super) struct Variable {
    /// One for a string, any number for an array.
    pub values: Vec<Word>,
    pub exported: bool,
}

/// A script's commands with their variables filled in.
#[derive(Default)]
pub(super) struct Script {
    pub commands: Vec<Vec<Word>>,
    pub variables: BTreeMap<String, Variable>,
    /// Lines where a blank follows the backslash that was meant to continue them.
    pub broken_continuations: Vec<usize>,
}

impl Script {
    pub fn read(text: &str, first_line: usize, source: &Source<'_>) -> Result<Self> {
        let mut reader =
            Reader { rest: text, line: first_line, source, script: Self::default(), conditions: 0, heredoc: None };
        while !reader.rest.is_empty() {
            reader.command()?;
        }
        Ok(reader.script)
    }
}

struct Reader<'a> {
    rest: &'a str,
    line: usize,
    source: &'a Source<'a>,
    script: Script,
    /// Open `if` and `case` blocks.
    conditions: usize,
    /// The word that ends a here-document which starts on the next line.
    heredoc: Option<String>,
}

fn name_at(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        self.line += usize::from(c == '\n');
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.rest = rest;
        self.line += text.matches('\n').count();
        true
    }

    /// Passes over a line's continuation, in a Unix shell's spelling or in Windows'.
    fn continuation(&mut self) -> bool {
        let blanks = self.rest.strip_prefix('\\').map(|rest| rest.trim_start_matches([' ', '\t']));
        if let Some(rest) = blanks.filter(|rest| rest.starts_with('\n')) {
            if self.rest.len() - rest.len() > 1 {
                self.script.broken_continuations.push(self.line);
            }
            self.rest = rest;
            return self.eat("\n");
        }
        self.eat(" ^\n") || self.eat(" `\n")
    }

    /// Passes over blanks and a comment, and gives what follows.
    fn peek(&mut self) -> Option<char> {
        while self.continuation() || self.eat(" ") || self.eat("\t") || self.eat("\u{a0}") {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
        self.rest.chars().next()
    }

    fn command(&mut self) -> Result<()> {
        let (mut words, mut assigned, mut exported) = (Vec::<Word>::new(), Vec::new(), false);
        let follows_test = self.eat("&&") || self.eat("||");
        self.conditions += usize::from(follows_test);
        while self.peek().is_some_and(|c| !"\n;&|()".contains(c)) {
            if self.rest.starts_with(['<', '>']) {
                self.redirection()?;
            } else if let Some(name) = if words.is_empty() { self.assignment()? } else { None } {
                assigned.push(name);
            } else {
                words.extend(self.word(true)?);
                if let [only] = &words[..]
                    && PRELUDES.contains(&only.text.as_str())
                {
                    exported |= only.text == "export";
                    words.clear();
                }
            }
        }
        self.conditions -= usize::from(follows_test);
        self.keep_command(words, &assigned, exported);
        if !self.rest.starts_with("&&") && !self.rest.starts_with("||") && self.next() == Some('\n') {
            self.skip_heredoc();
        }
        Ok(())
    }

    /// Keeps a command, and what it does to the variables that were `assigned` before it and to the open blocks.
    fn keep_command(&mut self, words: Vec<Word>, assigned: &[&str], exported: bool) {
        // Assignments before a command are its environment.
        if exported || !words.is_empty() {
            let named = words.iter().filter(|_| exported).map(|word| word.text.as_str());
            for name in assigned.iter().copied().chain(named) {
                self.script.variables.entry(name.to_owned()).or_default().exported = true;
            }
        }
        match words.first().map(|word| word.text.as_str()) {
            None => return,
            Some("if" | "case") => self.conditions += 1,
            Some("fi" | "esac") => self.conditions = self.conditions.saturating_sub(1),
            Some(_) => {}
        }
        self.script.commands.push(words);
    }

    fn redirection(&mut self) -> Result<()> {
        let is_heredoc = self.rest.starts_with("<<") && !self.rest.starts_with("<<<");
        self.rest = self.rest.trim_start_matches(['<', '>', '&', '-']);
        self.peek();
        let target = self.word(false)?.pop();
        self.heredoc = target.filter(|_| is_heredoc).map(|word| word.text).or(self.heredoc.take());
        Ok(())
    }

    fn skip_heredoc(&mut self) {
        let Some(end) = self.heredoc.take() else { return };
        for line in self.rest.split_inclusive('\n') {
            self.eat(line);
            if line.trim() == end {
                break;
            }
        }
    }

    /// Reads `NAME=word`, `NAME+=word` or `NAME=(words)`, if one is next, and gives the name.
    fn assignment(&mut self) -> Result<Option<&'a str>> {
        let name = name_at(self.rest);
        let after = &self.rest[name.len()..];
        let Some(rest) = after.strip_prefix("+=").or(after.strip_prefix('=')).filter(|_| !name.is_empty()) else {
            return Ok(None);
        };
        self.rest = rest;
        let is_array = self.eat("(");
        let mut values =
            if is_array { self.array()? } else { vec![self.word(false)?.pop().unwrap_or(Word::new("", self.line))] };
        values.iter_mut().for_each(|value| value.uncertain |= self.conditions > 0);
        let held = &mut self.script.variables.entry(name.to_owned()).or_default().values;
        match (after.starts_with('+'), held.first_mut(), values.first()) {
            (true, Some(old), Some(new)) if !is_array => {
                old.text.push_str(&new.text);
                old.uncertain |= new.uncertain;
            }
            (true, ..) => held.extend(values),
            (false, ..) => *held = values,
        }
        Ok(Some(name))
    }

    fn array(&mut self) -> Result<Vec<Word>> {
        let (opened, mut words) = (self.line, Vec::new());
        loop {
            match self.peek().ok_or_else(|| self.source.error(opened, "a `(` is never closed"))? {
                ')' => {
                    self.next();
                    return Ok(words);
                }
                c if "\n;&|(<>".contains(c) => drop(self.next()),
                _ => words.extend(self.word(true)?),
            }
        }
    }

    /// One word as written, which variables can make into none or several. An assignment's is not `split`.
    fn word(&mut self, split: bool) -> Result<Vec<Word>> {
        let mut fields = Fields { done: Vec::new(), open: None, line: self.line };
        let mut quote: Option<(char, usize)> = None;
        loop {
            let within = quote.map(|(mark, _)| mark);
            if within != Some('\'') && self.rest.starts_with('\\') && self.continuation() {
                continue;
            }
            if within.is_none() && self.rest.chars().next().is_none_or(|c| " \t\u{a0}\n;&|()<>".contains(c)) {
                return Ok(fields.finish());
            }
            let opened = quote.map_or(self.line, |(_, line)| line);
            match (within, self.next().ok_or_else(|| self.source.error(opened, "a quote is never closed"))?) {
                (Some(mark), c) if c == mark => quote = None,
                (Some('\''), c) => fields.open().text.push(c),
                (None, mark @ ('"' | '\'')) => {
                    quote = Some((mark, self.line));
                    // An empty array in quotes is no word at all.
                    if self.rest.starts_with(mark) {
                        fields.open();
                    }
                }
                (_, '\\') if within.is_none() || self.rest.starts_with(['"', '$', '`', '\\']) => {
                    fields.open().text.extend(self.next())
                }
                (_, '$') => fields.insert(&self.expansion()?, split && within.is_none(), split),
                (_, '`') => fields.open().text += &format!("$({}...)", name_at(self.enclosed('`', '`'))),
                (_, c) => fields.open().text.push(c),
            }
        }
    }

    /// The text up to the `close` that matches an `open` just read.
    fn enclosed(&mut self, open: char, close: char) -> &'a str {
        let mut depth = 1;
        let closes = |c| {
            depth += i64::from(c == open && open != close) - i64::from(c == close);
            depth == 0
        };
        let inside = &self.rest[..self.rest.find(closes).unwrap_or(self.rest.len())];
        self.eat(inside);
        self.next();
        inside
    }

    /// What stands for the text after a `$`.
    fn expansion(&mut self) -> Result<Vec<Word>> {
        let line = self.line;
        let values = if self.eat("(") {
            vec![Word::new(&format!("$({}...)", name_at(self.enclosed('(', ')'))), line)]
        } else if self.eat("{") {
            let inside = self.enclosed('{', '}');
            self.parameter(inside, 0).unwrap_or_else(|| vec![Word::new(&format!("${{{}}}", name_at(inside)), line)])
        } else {
            let name = name_at(self.rest);
            self.eat(name);
            self.parameter(name, 0).unwrap_or_else(|| vec![Word::new(&format!("${name}"), line)])
        };
        let bytes = values.iter().map(|value| size_of::<Word>() + value.text.len()).sum();
        self.source.count_copy(bytes, "variables", line)?;
        Ok(values)
    }

    /// `NAME`, `NAME[@]` or `NAME:-default`, if it has a value.
    fn parameter(&mut self, inside: &str, depth: usize) -> Option<Vec<Word>> {
        const DEEPEST_DEFAULT: usize = 8;
        let name = name_at(inside);
        let modifier = &inside[name.len()..];
        let held = self.script.variables.get(name).map(|variable| &variable.values);
        let operation = modifier.strip_prefix(':').unwrap_or(modifier);
        let Some(default) = operation.strip_prefix(['-', '=']) else {
            return match held? {
                values if ["[@]", "[*]"].contains(&modifier) => Some(values.clone()),
                values if modifier.is_empty() || operation.starts_with('?') => Some(vec![values.first()?.clone()]),
                _ => None,
            };
        };
        // A variable that only passes on an argument, as in `MEM=$1`, is as unset as the argument.
        let is_set = |value: &&Word| !value.text.is_empty() && !value.text.starts_with('$');
        if let Some(value) = held.and_then(|values| values.first()).filter(is_set) {
            return Some(vec![value.clone()]);
        }
        let default = default.trim_matches(['"', '\'']);
        let inner = default.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).or(default.strip_prefix('$'));
        let nested = inner.filter(|_| depth < DEEPEST_DEFAULT).and_then(|inner| self.parameter(inner, depth + 1));
        let values = nested.unwrap_or_else(|| vec![Word::new(default, self.line)]);
        if operation.starts_with('=') {
            self.script.variables.entry(name.to_owned()).or_default().values = values.clone();
        }
        Some(values)
    }
}

/// The words that one written word is becoming.
struct Fields {
    done: Vec<Word>,
    open: Option<Word>,
    line: usize,
}

impl Fields {
    fn open(&mut self) -> &mut Word {
        self.open.get_or_insert_with(|| Word::new("", self.line))
    }

    /// Adds a variable's `values`: cut `at_blanks` if it stood outside quotes, and kept `apart` if it is an array.
    fn insert(&mut self, values: &[Word], at_blanks: bool, apart: bool) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 && apart {
                self.done.extend(self.open.take());
            } else if index > 0 {
                self.open().text.push(' ');
            }
            for (index, piece) in value.text.split(|c: char| at_blanks && c.is_ascii_whitespace()).enumerate() {
                self.done.extend(self.open.take_if(|_| index > 0));
                if !piece.is_empty() || !at_blanks {
                    let word = self.open();
                    word.text.push_str(piece);
                    word.uncertain |= value.uncertain;
                    // The line to mend is the one that holds the value.
                    word.line = value.line;
                }
            }
        }
    }

    fn finish(mut self) -> Vec<Word> {
        self.done.extend(self.open);
        self.done
    }
}
