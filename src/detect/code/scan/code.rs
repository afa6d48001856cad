//! Reads code into tokens.

use std::ops::Range;

use super::{Kind, Language, MAX_DEPTH, Scanner, start};

impl Scanner<'_> {
    /// Reads code to the end of the text.
    pub(super) fn code(&mut self) {
        while self.at < self.text.len() {
            self.step();
        }
    }

    /// Reads a part of the text as code that stands by itself, such as a script or an event
    /// handler.
    pub(super) fn embedded_code(&mut self, part: Range<usize>) -> Range<usize> {
        let (first, end) = (self.tokens.len(), part.end);
        if self.in_string {
            return first..first;
        }
        let outer = std::mem::take(&mut self.open_brackets);
        self.on_new_line = true;
        self.within(part, Self::code);
        self.open_brackets = outer;
        self.push(Kind::Symbol, ";", end);
        first..self.tokens.len() - 1
    }

    /// Reads `{ ... }` in JSX or Svelte, and gives the tokens between the braces.
    pub(super) fn braced_code(&mut self) -> Range<usize> {
        let (opener, level) = (self.tokens.len(), self.open_brackets.len());
        self.push(Kind::Symbol, "{", self.at);
        self.at += 1;
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            while self.at < self.text.len() && self.open_brackets.len() > level {
                self.step();
            }
            self.depth -= 1;
        }
        opener + 1..self.tokens[opener].partner.map_or(self.tokens.len(), |closer| closer as usize)
    }

    fn step(&mut self) {
        let (start, byte) = (self.at, self.byte(0));
        match byte {
            0..=b' ' => {
                for &space in self.text.as_bytes()[start..].iter().take_while(|&&it| it <= b' ') {
                    self.on_new_line |= space == b'\n';
                    self.at += 1;
                }
            }
            b'/' | b'#' | b'-' if self.opens_line_comment() => self.comment_until(self.find("\n")),
            b'/' if self.byte(1) == b'*' && !self.has_hash_comments() => self.comment_through("*/"),
            b'<' if self.rest().starts_with("<!--") => self.comment_through("-->"),
            b'<' if self.opens_element() => self.element_among_code(),
            b'?' if self.language == Language::Php && self.byte(1) == b'>' => {
                self.markup_after_php()
            }
            b'"' | b'\'' | b'`' | b'/' if self.literal() => {}
            b'0'..=b'9' => {
                let number = self
                    .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'));
                self.push(Kind::Number, number, start);
            }
            _ if is_word_byte(byte) => self.word(),
            _ => self.symbol(),
        }
    }

    fn word(&mut self) {
        let start = self.at;
        if self.on_new_line
            && self.language == Language::Js
            && self.open_brackets.is_empty()
            && start::is_inside_tag(self.rest())
        {
            return self.element_among_code();
        }
        let word = self.take_while(is_word_byte);
        if word.is_empty() {
            // Only an escape in a cut string can leave the scanner inside a character.
            self.at += 1;
        } else if !self.prefixed_string(word) {
            self.push(Kind::Word, word, start);
        }
    }

    fn symbol(&mut self) {
        let length = match [self.byte(0), self.byte(1), self.byte(2)] {
            [b'=' | b'!', b'=', b'='] | [b'.', b'.', b'.' | b'='] => 3,
            [b'=' | b'!' | b'<' | b'>' | b':' | b'+' | b'-' | b'*' | b'/' | b'|', b'=', _]
            | [b'=' | b'-', b'>', _] => 2,
            [b'?', b'.', _] | [b'<', b'-', b' '] => 2,
            [first @ (b'&' | b'|' | b':' | b'?' | b'<' | b'>' | b'.'), second, _]
                if first == second =>
            {
                2
            }
            _ => 1,
        };
        let text = self.text.get(self.at..self.at + length).unwrap_or_default();
        // Every way to reach a member reads as a dot, so that one pattern serves all.
        let is_member =
            text == "?." || (text == "->" && matches!(self.language, Language::Php | Language::C));
        self.push(Kind::Symbol, if is_member { "." } else { text }, self.at);
        self.at += length;
    }

    fn has_hash_comments(&self) -> bool {
        matches!(self.language, Language::Python | Language::Ruby | Language::Shell)
    }

    fn opens_line_comment(&self) -> bool {
        match (self.byte(0), self.byte(1)) {
            (b'/', b'/') => !self.has_hash_comments(),
            // `$#` and `${#list[@]}` are counts.
            (b'#', _) if self.language == Language::Shell => {
                self.text.as_bytes()[..self.at].last().is_none_or(u8::is_ascii_whitespace)
            }
            (b'#', next) => {
                self.has_hash_comments() || (self.language == Language::Php && next != b'[')
            }
            (b'-', b'-') => self.language == Language::Sql,
            _ => false,
        }
    }

    /// True where an operator cannot come next, so that `<` opens a tag and `/` a regular
    /// expression.
    pub(super) fn expects_value(&self) -> bool {
        self.tokens.last().is_none_or(|last| match last.kind {
            Kind::Symbol => !matches!(last.text, ")" | "]" | "<"),
            Kind::Word => matches!(last.text, "return" | "yield" | "default" | "case"),
            Kind::Markup => true,
            Kind::Number | Kind::String | Kind::Regex => false,
        })
    }

    /// Outside JSX, a line that begins with a tag is the middle of a template that starts above the
    /// hunk.
    fn opens_element(&self) -> bool {
        let is_jsx = self.language == Language::Js;
        match (self.byte(1), self.byte(2)) {
            (b'/', next) => next.is_ascii_alphabetic() || (is_jsx && next == b'>'),
            (b'a'..=b'z', _) => self.on_new_line || (is_jsx && self.expects_value()),
            // One capital alone is a type parameter.
            (b'A'..=b'Z', next) => {
                is_jsx
                    && next.is_ascii_alphanumeric()
                    && (self.on_new_line || self.expects_value())
                    && !self.is_cast()
            }
            (b'>', _) => is_jsx && self.expects_value(),
            _ => false,
        }
    }

    /// `<HTMLInputElement>event.target` and `<Item>(item: Item) =>`, which no closing tag follows.
    fn is_cast(&self) -> bool {
        let rest = self.rest().as_bytes();
        let length = rest[1..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let line = rest[length + 1..].iter().take(200).take_while(|&&byte| byte != b'\n');
        matches!(rest[length + 1..], [b'>', b'(' | b'a'..=b'z', ..] | [b',' | b'[', ..])
            && !line.copied().any(|byte| byte == b'/')
    }
}

fn is_word_byte(byte: u8) -> bool {
    // A table spares the branches between letters, capitals and digits, which cannot be predicted.
    static IS_WORD_BYTE: [bool; 256] = {
        let (mut table, mut at) = ([false; 256], 0);
        while at < table.len() {
            table[at] =
                (at as u8).is_ascii_alphanumeric() || matches!(at as u8, b'_' | b'$' | 0x80..);
            at += 1;
        }
        table
    };
    IS_WORD_BYTE[usize::from(byte)]
}
