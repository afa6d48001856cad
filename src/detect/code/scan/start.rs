//! Works out what a hunk begins inside: a comment, a string, a tag, a script, or plain code or
//! markup.
//!
//! A closing delimiter with no opening one before it decides. Without one, the first lines are used
//! to guess.

use super::{Language, Scanner};

/// How many bytes of a line are read for the guess.
const GLANCE_BYTES: usize = 400;

impl Scanner<'_> {
    pub(super) fn run(&mut self, language: Language, from_top: bool) {
        if language.is_markup() || language == Language::Php {
            if from_top {
                self.skip_front_matter();
            } else {
                self.reach_markup();
            }
            self.markup();
        } else {
            if !from_top {
                self.reach_code();
            }
            self.code();
        }
    }

    /// Astro keeps a component's script between two rules at its top.
    fn skip_front_matter(&mut self) {
        if self.text.starts_with("---\n") {
            self.at = "---".len();
            self.script_until(self.find("\n---"));
        }
    }

    fn reach_markup(&mut self) {
        let (script_start, script_end) =
            if self.language == Language::Php { ("<?", "?>") } else { ("<script", "</script") };
        if self.ends_unopened("<!--", "-->") {
            self.comment_through("-->");
        } else if self.ends_unopened("<style", "</style") {
            self.at = self.find("</style");
        } else if self.ends_unopened(script_start, script_end) {
            self.script_until(self.find(script_end));
        } else if is_inside_tag(self.text.trim_start()) {
            self.rest_of_tag("");
        } else if self.find(script_start) == self.text.len() && looks_like_script(self.text) {
            self.script_until(self.text.len());
        }
    }

    fn script_until(&mut self, end: usize) {
        self.within(self.at..end, |scanner| {
            scanner.reach_code();
            scanner.code();
        });
        self.open_brackets.clear();
        self.at = end;
    }

    fn ends_unopened(&self, start: &str, end: &str) -> bool {
        let end = self.find(end);
        end < self.text.len() && end < self.find(start)
    }

    fn reach_code(&mut self) {
        if self.language == Language::Python {
            if begins_in_docstring(self.text) {
                let end = self.find("\"\"\"");
                // It may as well be a template as documentation.
                if self.text.trim_start().starts_with('<') {
                    self.raw_string(0, "\"\"\"")
                } else {
                    self.comment_until(end + 3)
                }
            }
        } else if self.ends_unopened("/*", "*/") && self.ends_line_with_comment_end() {
            self.comment_through("*/");
        } else if self.rest().lines().all(|line| {
            line.trim().is_empty() || line.trim() == "*" || line.trim_start().starts_with("* ")
        }) {
            self.comment_until(self.text.len());
        } else if self.language == Language::Rust
            && self.ends_unopened("#\"", "\"#")
            && begins_in_raw_string(self.text)
        {
            self.raw_string(0, "\"#");
        } else if matches!(self.language, Language::Js | Language::Go)
            && begins_in_template(self.rest())
        {
            self.raw_string(0, "`");
        } else if matches!(
            self.language,
            Language::Swift | Language::Java | Language::Kotlin | Language::CSharp
        ) && begins_in_text_block(self.text)
        {
            self.raw_string(0, "\"\"\"");
        }
    }

    /// A glob such as `**/tests` has the same two characters.
    fn ends_line_with_comment_end(&self) -> bool {
        matches!(self.text.as_bytes().get(self.find("*/") + 2), Some(b'\n' | b'}' | b' '))
    }
}

/// True when the text begins with attributes, one to a line as formatters write them.
pub(super) fn is_inside_tag(text: &str) -> bool {
    let mut rest = text;
    for bare_names in 0..4 {
        let length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"-:@[]*".contains(byte))
            .count();
        match rest.as_bytes()[length..] {
            [b'=', b'"' | b'\'' | b'{', ..] if length > 0 => {
                let line =
                    rest.as_bytes().iter().take(GLANCE_BYTES).take_while(|&&byte| byte != b'\n');
                return !matches!(line.last(), Some(b';' | b','));
            }
            [b'>', ..] | [b'/', b'>', ..] if length == 0 => {
                return bare_names > 0 || rest.starts_with('/');
            }
            [b'\n' | b' ', ..]
                if length > 0
                    && !matches!(&rest[..length], "const" | "let" | "var" | "return" | "else") =>
            {
                let next = rest[length..].trim_start();
                // `count > 0` is a comparison.
                if next.starts_with('>') && rest.as_bytes()[length] == b' ' {
                    return false;
                }
                rest = next;
            }
            _ => return false,
        }
    }
    false
}

/// Decides by the first line that can only be script or only be markup.
fn looks_like_script(text: &str) -> bool {
    const STARTS: [&str; 13] = [
        "const ",
        "let ",
        "var ",
        "function ",
        "if (",
        "return ",
        "import ",
        "export ",
        "// ",
        "/*",
        "} ",
        "async ",
        "$",
    ];
    let verdict = |line: &str| {
        if line.starts_with('<')
            || ["{{", "{%", "{#", "{/", "{:"].iter().any(|start| line.starts_with(start))
        {
            Some(begins_in_template(text))
        } else {
            let ends_as_code = line.ends_with(['{', '('])
                || (line.ends_with([';', ')', ',']) && line.contains(['=', '(', '}', ':']));
            (!line.contains("</")
                && (ends_as_code
                    || line == "}"
                    || STARTS.iter().any(|start| line.starts_with(start))))
            .then_some(true)
        }
    };
    text.lines().find_map(|line| verdict(line.trim())).unwrap_or_else(|| text.contains(" = "))
}

/// The text of a line before and after the first such mark, and the lines above it.
fn around<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str, &'a str)> {
    let at = memchr::memmem::find(text.as_bytes(), mark.as_bytes())?;
    let (before, after) = (&text[..at], &text[at + mark.len()..]);
    let (above, before) = before.rsplit_once('\n').unwrap_or(("", before));
    Some((above, before.trim(), after.lines().next().unwrap_or_default().trim()))
}

fn begins_in_template(text: &str) -> bool {
    around(text, "`").is_some_and(|(above, before, after)| {
        let is_closed =
            after.is_empty() || after.starts_with([';', ')', ',']) || after.starts_with(".trim");
        let is_opened = before.is_empty() && above.trim_end().ends_with(['(', '=', '?', ':']);
        is_closed
            && !is_opened
            && !after.contains('`')
            && (before.is_empty() || (before.ends_with(['>', '}', '.']) && !before.ends_with("=>")))
    })
}

/// True when the first three quotes stand at the start of a line, and no value is expected there.
fn begins_in_text_block(text: &str) -> bool {
    around(text, "\"\"\"").is_some_and(|(above, before, after)| {
        before.is_empty()
            && !after.starts_with(char::is_alphanumeric)
            && !above.trim_end().ends_with(['=', '(', '[', '{', ',', ':'])
    })
}

fn begins_in_raw_string(text: &str) -> bool {
    around(text, "\"#")
        .is_some_and(|(_, _, after)| after.bytes().all(|byte| b";,)]".contains(&byte)))
}

fn begins_in_docstring(text: &str) -> bool {
    let Some((above, before, after)) = around(text, "\"\"\"") else {
        return text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty())
            .is_some_and(is_documentation);
    };
    if !before.is_empty() {
        let opens = before.trim_end_matches(['f', 'r', 'b']).trim_end();
        let is_value = opens.is_empty()
            || opens.ends_with(['=', '(', ',', ':', '[', '+'])
            || before.starts_with("return");
        return !is_value && !after.contains("\"\"\"");
    }
    match above.lines().map(str::trim).rfind(|line| !line.is_empty()) {
        _ if after.contains(char::is_alphabetic) && !after.starts_with('.') => false,
        Some(previous) => !previous.ends_with([':', '(', '=', ',']) && !previous.starts_with('#'),
        None => text
            .lines()
            .skip_while(|line| !line.contains("\"\"\""))
            .nth(1)
            .is_some_and(|next| next.trim().is_empty() || next.contains(['=', '(', ':'])),
    }
}

fn is_documentation(line: &str) -> bool {
    const KEYWORDS: [&str; 14] = [
        "if", "elif", "for", "while", "return", "import", "from", "raise", "assert", "with", "and",
        "or", "except", "yield",
    ];
    let first = line.split(' ').next().unwrap_or_default();
    let is_sentence = line.split(' ').count() > 3
        && line.starts_with(char::is_alphabetic)
        && !line.contains(['=', '(', '[', '"', '#']);
    matches!(first, ">>>" | "Args:" | "Returns:" | "Raises:" | "Example:" | "Examples:" | ":param")
        || (is_sentence && !KEYWORDS.contains(&first) && !line.ends_with(','))
}
