//! Expands a word: removes quotes, and fills in variables and substitutions where they are known.

use super::token::Word;
use super::{MAX_BYTES, START, STATUS, UNKNOWN};
use crate::event::Dialect;

/// What the line has set so far. It is a stack, so that leaving a subshell is a truncation.
#[derive(Default)]
pub(super) struct Variables {
    pub(super) values: Vec<(String, String)>,
    pub(super) folder: String,
    /// The command that has just ended, where only one can have.
    pub(super) last: Option<usize>,
    /// The command that ends the first stage of the latest pipeline.
    pub(super) first_stage: Option<usize>,
}

impl Variables {
    pub(super) fn set(&mut self, name: &str, value: String) {
        self.values.push((name.to_owned(), value));
    }

    /// Sets `$0`, `$1` and so on.
    pub(super) fn set_arguments(&mut self, arguments: &[String]) {
        for (number, value) in (0..=9).zip(arguments) {
            self.set(&number.to_string(), value.clone());
        }
        for all in ["@", "*"] {
            self.set(all, arguments.get(1..).unwrap_or_default().join(" "));
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<String> {
        if let Some((_, value)) = self.values.iter().rfind(|(known, _)| known == name) {
            return Some(value.clone());
        }
        match name.strip_prefix("env:").unwrap_or(name) {
            "HOME" | "USERPROFILE" => Some("~".to_owned()),
            "TMPDIR" | "TEMP" | "TMP" | "RUNNER_TEMP" => Some("/tmp/".to_owned()),
            "XDG_CONFIG_HOME" => Some("~/.config".to_owned()),
            "APPDATA" | "LOCALAPPDATA" => Some("~/AppData".to_owned()),
            "PWD" | "pwd" => Some(super::join(&START.to_string(), &self.folder)),
            "null" => Some("/dev/null".to_owned()),
            "?" | "LASTEXITCODE" => self.last.map(status_of),
            _ => None,
        }
    }

    /// The value of what stands between `${` and `}`.
    fn braced(&self, inside: &str) -> String {
        let (name, rest) = inside.split_at(name_length(inside));
        let default = [":-", ":=", "-"].iter().find_map(|operator| rest.strip_prefix(operator));
        let value = match (rest, default) {
            ("[0]", _) if name == "PIPESTATUS" => self.first_stage.map(status_of),
            ("" | "[@]" | "[*]", _) => self.get(name),
            (_, Some(default)) => {
                self.get(name).or((!default.contains('$')).then(|| default.replace('"', "")))
            }
            _ => None,
        };
        value.unwrap_or_else(|| format!("{UNKNOWN}{inside}"))
    }
}

fn status_of(command: usize) -> String {
    format!("{UNKNOWN}{STATUS}{command}{STATUS}")
}

/// Whether an unquoted variable is split at spaces, as it is in an argument and is not in an
/// assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Splitting {
    Fields,
    None,
}

/// Appends the values of `word` to `fields`. `results` has the value of each of its substitutions.
pub(super) fn expand(
    word: &Word,
    results: &[String],
    (variables, dialect): (&Variables, Dialect),
    splitting: Splitting,
    fields: &mut Vec<String>,
) {
    let raw = word.raw;
    if let Some(text) = literal(raw).filter(|_| results.is_empty()) {
        return fields.push(text.to_owned());
    }
    if let Some(body) = here_string(raw).filter(|_| dialect == Dialect::PowerShell) {
        return fields.push(body.to_owned());
    }
    let escape = if dialect == Dialect::Posix { '\\' } else { '`' };
    let mut substitutions = word.substitutions.iter().zip(results).peekable();
    let mut out = Fields { done: fields, current: None, filled: 0 };
    let (mut rest, mut quoted) = (raw, false);
    while let Some(c) = rest.chars().next() {
        let at = raw.len() - rest.len();
        let splits = splitting == Splitting::Fields && !quoted && dialect == Dialect::Posix;
        if let Some((inner, value)) = substitutions.next_if(|(inner, _)| inner.range.start <= at) {
            // One inside `${...}` has been passed already.
            out.fill(if inner.range.end > at { value } else { "" }, splits);
            rest = raw.get(inner.range.end.max(at)..).unwrap_or_default();
            continue;
        }
        let plain = rest.bytes().position(is_special).unwrap_or(rest.len());
        let plain =
            substitutions.peek().map_or(plain, |(inner, _)| plain.min(inner.range.start - at));
        if let Some((text, after)) = rest.split_at_checked(plain).filter(|_| plain > 0) {
            out.text().push_str(text);
            rest = after;
            continue;
        }
        rest = &rest[c.len_utf8()..];
        match c {
            '"' => {
                quoted = !quoted;
                out.text();
            }
            '\'' if !quoted => {
                let (inside, after) = rest.split_once('\'').unwrap_or((rest, ""));
                out.text().push_str(inside);
                rest = after;
            }
            '$' if !quoted && rest.starts_with('\'') => rest = c_string(&rest[1..], out.text()),
            '$' => match variable(rest, variables, dialect) {
                Some((value, after)) => {
                    let is_list = rest[..rest.len() - after.len()].contains('@');
                    out.fill(&value, splits || (is_list && splitting == Splitting::Fields));
                    rest = after;
                }
                None => out.text().push(c),
            },
            _ if c == escape => rest = escaped(rest, quoted, dialect, out.text()),
            _ => out.text().push(c),
        }
    }
    out.done.extend(out.current);
}

fn is_special(byte: u8) -> bool {
    (byte == b'\'') | (byte == b'"') | (byte == b'\\') | (byte == b'$') | (byte == b'`')
}

/// The text of a word that has nothing to fill in, and one pair of quotes around it at most.
fn literal(raw: &str) -> Option<&str> {
    let inside = match raw.as_bytes() {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => &raw[1..raw.len() - 1],
        _ => raw,
    };
    // With no early exit, the compiler takes many bytes at a time.
    inside.bytes().fold(true, |is_plain, byte| is_plain & !is_special(byte)).then_some(inside)
}

/// The body of a here-document whose word was not quoted.
pub(super) fn expand_document(body: &str, variables: &Variables) -> String {
    let mut out = Fields { done: &mut Vec::new(), current: None, filled: 0 };
    let mut rest = body;
    while let Some(at) = rest.find(['$', '\\', '`']) {
        let (special, after) = rest[at..].split_at(1);
        out.text().push_str(&rest[..at]);
        rest = after;
        if special == "\\" && !after.starts_with('"') {
            rest = escaped(after, true, Dialect::Posix, out.text());
        } else if special == "`" || (special == "$" && after.starts_with('(')) {
            out.text().push(UNKNOWN);
        } else if let Some((value, after)) =
            variable(after, variables, Dialect::Posix).filter(|_| special == "$")
        {
            out.fill(&value, false);
            rest = after;
        } else {
            out.text().push_str(special);
        }
    }
    out.text().push_str(rest);
    out.current.unwrap_or_default()
}

struct Fields<'f> {
    done: &'f mut Vec<String>,
    current: Option<String>,
    /// Bytes that came from variables, which `a=$a$a` would double with each command.
    filled: usize,
}

impl Fields<'_> {
    fn text(&mut self) -> &mut String {
        self.current.get_or_insert_default()
    }

    fn fill(&mut self, value: &str, splits: bool) {
        self.filled += value.len();
        if self.filled > MAX_BYTES {
            return self.text().push(UNKNOWN);
        }
        if !splits || value.starts_with(UNKNOWN) {
            return self.text().push_str(value);
        }
        for (index, part) in value.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.done.extend(self.current.take());
            }
            if !part.is_empty() {
                self.text().push_str(part);
            }
        }
    }
}

/// The value of the variable whose name starts `text`, and the text after it.
fn variable<'t>(
    text: &'t str,
    variables: &Variables,
    dialect: Dialect,
) -> Option<(String, &'t str)> {
    if let Some(braced) = text.strip_prefix('{') {
        let (inside, after) = braced.split_once('}').unwrap_or((braced, ""));
        return Some((variables.braced(inside), after));
    }
    let scope =
        if dialect == Dialect::PowerShell && text.starts_with("env:") { "env:".len() } else { 0 };
    let (name, after) = text.split_at(scope + name_length(&text[scope..]));
    if name.is_empty() {
        return text.starts_with('(').then(|| (UNKNOWN.to_string(), text));
    }
    Some((variables.get(name).unwrap_or_else(|| format!("{UNKNOWN}{name}")), after))
}

fn name_length(text: &str) -> usize {
    match text.as_bytes().first() {
        Some(b'?' | b'!' | b'$' | b'@' | b'*' | b'#' | b'0'..=b'9') => 1,
        _ => text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count(),
    }
}

/// The name that `NAME=value` sets.
pub(super) fn assigned_name(word: &str) -> Option<&str> {
    let (name, rest) = word.split_at(name_length(word));
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    (is_name && (rest.starts_with('=') || rest.starts_with("+="))).then_some(name)
}

/// Takes the character after an escape, and returns the text after that.
fn escaped<'t>(text: &'t str, quoted: bool, dialect: Dialect, out: &mut String) -> &'t str {
    let mut chars = text.chars();
    match (chars.next(), dialect) {
        (None | Some('\n'), _) => {}
        (Some('n'), Dialect::PowerShell) => out.push('\n'),
        (Some(c), Dialect::Posix) if quoted && !matches!(c, '$' | '`' | '"' | '\\') => {
            out.extend(['\\', c])
        }
        (Some(c), _) => out.push(c),
    }
    chars.as_str()
}

/// Takes the inside of `$'...'`, and returns the text after it.
fn c_string<'t>(text: &'t str, out: &mut String) -> &'t str {
    let mut chars = text.chars();
    while let Some(c) = chars.next().filter(|&c| c != '\'') {
        out.push(if c == '\\' { chars.next().map_or(c, control) } else { c });
    }
    chars.as_str()
}

/// What a letter after a backslash stands for in C.
pub(super) fn control(letter: char) -> char {
    match letter {
        'n' => '\n',
        't' => '\t',
        'r' => '\r',
        other => other,
    }
}

fn here_string(raw: &str) -> Option<&str> {
    let inside = raw
        .strip_prefix('@')?
        .strip_suffix('@')?
        .strip_prefix(['\'', '"'])?
        .strip_suffix(['\'', '"'])?;
    inside.split_once('\n').map(|(_, body)| body)
}
