//! Turns one side of a hunk into tokens of code and elements of markup, with comments left out.
//!
//! The text may begin and end anywhere, so brackets and tags are paired where they can be and never
//! required.

mod code;
mod literal;
mod markup;
mod start;
mod walk;

use std::ops::Range;

use super::language::Language;
use super::side::Side;
use crate::change::Hunk;

pub(super) struct Scan<'a> {
    pub(super) text: &'a str,
    /// The language of the tokens: JavaScript for an HTML file.
    pub(super) language: Language,
    pub(super) is_vue: bool,
    /// The line that opens the definition around the hunk, or nothing.
    pub(super) heading: &'a str,
    pub(super) tokens: Vec<Token<'a>>,
    pub(super) elements: Vec<Element<'a>>,
    /// The bytes of comments and of docstrings.
    pub(super) comments: Vec<Range<usize>>,
    /// The tokens on changed lines, in order. A signal anywhere else is dropped, so finders may pass
    /// over the rest. Until `leave_out_context` is called, all tokens count as changed.
    pub(super) changes: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    /// For a string, this is its content without the quotes.
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) starts_line: bool,
    /// A cheap hash of the text, which spares patterns most string comparisons.
    pub(super) key: u16,
    /// The bracket that matches this one.
    partner: Option<u32>,
    /// The innermost open bracket around this token.
    parent: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Word,
    Number,
    String,
    Regex,
    Symbol,
    /// Stands for an element among code.
    Markup,
}

#[derive(Debug, Default)]
pub(super) struct Element<'a> {
    /// Empty when the hunk begins inside the tag.
    pub(super) name: &'a str,
    /// The name in the closing tag, for use when `name` is empty.
    pub(super) closed_as: &'a str,
    pub(super) attributes: Vec<Attribute<'a>>,
    /// The first words inside it, at any depth.
    pub(super) text: Option<Piece<'a>>,
    /// The first expression inside it, at any depth.
    pub(super) expression: Option<Piece<'a>>,
    pub(super) parent: Option<usize>,
    /// The element whose end comes straight before this one.
    pub(super) follows: Option<usize>,
    /// The tokens that decide whether it is shown. Empty where there is a condition that cannot be
    /// read.
    pub(super) condition: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
}

#[derive(Debug)]
pub(super) struct Attribute<'a> {
    /// Without a framework's binding syntax: `:min` and `[attr.min]` are `min`.
    pub(super) name: &'a str,
    pub(super) at: usize,
    pub(super) value: Option<&'a str>,
    /// The tokens of a value that is code.
    pub(super) code: Option<Range<usize>>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(text: &'a str, language: Language, hunk: &'a Hunk<'a>) -> Self {
        let mut scanner = Scanner {
            text,
            at: 0,
            language: language.script(),
            braces_hold_code: !language.is_markup() || language == Language::Svelte,
            tokens: Vec::with_capacity(text.len() / 4),
            elements: Vec::new(),
            comments: Vec::new(),
            open_brackets: Vec::new(),
            open_elements: Vec::new(),
            last_closed: None,
            condition: None,
            on_new_line: true,
            in_string: false,
            depth: 0,
        };
        scanner.run(language, hunk.from_top);
        Self {
            text,
            language: scanner.language,
            is_vue: language == Language::Vue,
            heading: &hunk.heading,
            changes: std::iter::once(0..scanner.tokens.len()).collect(),
            tokens: scanner.tokens,
            elements: scanner.elements,
            comments: scanner.comments,
        }
    }

    pub(super) fn leave_out_context(&mut self, side: &Side<'_>) {
        self.changes.clear();
        let mut index = 0;
        while let Some(token) = self.tokens.get(index) {
            let (bytes, is_changed) = side.stretch_from(token.at);
            let others = self.tokens[index + 1..].iter().take_while(|it| bytes.contains(&it.at));
            let end = index + 1 + others.count();
            self.changes.extend(is_changed.then_some(index..end));
            index = end;
        }
    }

    pub(super) fn changed_tokens(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().cloned().flatten()
    }

    pub(super) fn has_change(&self, tokens: Range<usize>) -> bool {
        let next = self.changes.partition_point(|change| change.end <= tokens.start);
        self.changes.get(next).is_some_and(|change| change.start < tokens.end)
    }

    pub(super) fn is_changed(&self, index: usize) -> bool {
        self.has_change(index..index + 1)
    }
}

impl Token<'_> {
    pub(super) fn key_of(text: &str) -> u16 {
        let end = |byte: Option<&u8>| byte.copied().map_or(0, u16::from);
        (end(text.as_bytes().first()) * 37 + end(text.as_bytes().last()) * 11)
            .wrapping_add((text.len() as u16).wrapping_mul(101))
    }

    /// True for this word or symbol, and never for a string that spells it.
    pub(super) fn is(&self, text: &str) -> bool {
        self.kind != Kind::String && is_same(self.text, text)
    }

    /// The word or symbol, to match on.
    pub(super) fn code(&self) -> &str {
        if self.kind == Kind::String { "\"" } else { self.text }
    }
}

/// Compares byte by byte: tokens are too short to repay a call of `memcmp`.
#[inline]
fn is_same(one: &str, other: &str) -> bool {
    one.len() == other.len() && one.bytes().zip(other.bytes()).all(|(one, other)| one == other)
}

impl<'a> Element<'a> {
    pub(super) fn attribute(&self, name: &str) -> Option<&Attribute<'a>> {
        self.attributes
            .iter()
            .take(MAX_ATTRIBUTES)
            .find(|attribute| attribute.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn value(&self, name: &str) -> Option<&'a str> {
        self.attribute(name)?.value
    }

    /// Its classes, ids and test ids, which tell what it is for.
    pub(super) fn labels(&self) -> impl Iterator<Item = &'a str> {
        let is_label = |name| matches!(name, "class" | "className" | "id" | "data-testid" | "slot");
        self.attributes
            .iter()
            .take(MAX_ATTRIBUTES)
            .filter(move |attribute| is_label(attribute.name))
            .filter_map(|attribute| attribute.value)
    }

    pub(super) fn is_component(&self) -> bool {
        self.name.contains(['-', '.', ':'])
            || (self.name.starts_with(char::is_uppercase) && self.name.contains(char::is_lowercase))
    }
}

/// Attributes that a look-up reads, which keeps an absurd tag from taking quadratic time.
const MAX_ATTRIBUTES: usize = 64;

/// How deep code and markup may nest in each other before the inner part is read as its
/// surroundings.
const MAX_DEPTH: usize = 48;

struct Scanner<'a> {
    /// Ends where the part being read ends.
    text: &'a str,
    at: usize,
    language: Language,
    /// Whether `{` in markup opens code, as in JSX and Svelte.
    braces_hold_code: bool,
    tokens: Vec<Token<'a>>,
    elements: Vec<Element<'a>>,
    comments: Vec<Range<usize>>,
    open_brackets: Vec<u32>,
    open_elements: Vec<usize>,
    last_closed: Option<usize>,
    /// The condition of a template's `if` block, until an element takes it.
    condition: Option<Range<usize>>,
    on_new_line: bool,
    /// Markup in a string yields elements and no tokens.
    in_string: bool,
    depth: usize,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = rest
            .get(..rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len()))
            .unwrap_or_default();
        self.at += taken.len();
        taken
    }

    /// Where the mark next stands, or the end.
    fn find(&self, mark: &str) -> usize {
        // Marks are short and their first bytes rare, so this beats building a searcher.
        let (rest, mark) = (self.rest().as_bytes(), mark.as_bytes());
        memchr::memchr_iter(mark[0], rest)
            .find(|&offset| rest[offset..].starts_with(mark))
            .map_or(self.text.len(), |offset| self.at + offset)
    }

    fn skip_past(&mut self, mark: &str) {
        self.at = (self.find(mark) + mark.len()).min(self.text.len());
    }

    /// Passes over a comment that ends before the byte `end`.
    fn comment_until(&mut self, end: usize) {
        let end = end.min(self.text.len());
        self.comments.push(self.at..end);
        self.at = end;
    }

    /// Passes over a comment that ends with `mark`.
    fn comment_through(&mut self, mark: &str) {
        self.comment_until(self.find(mark) + mark.len());
    }

    /// Reads a part of the text as if nothing followed it, and stays where it was.
    fn within(&mut self, part: Range<usize>, read: impl FnOnce(&mut Self)) {
        let (text, at) = (self.text, self.at);
        if let Some(shorter) = text.get(..part.end).filter(|_| self.depth < MAX_DEPTH) {
            (self.text, self.at, self.depth) = (shorter, part.start, self.depth + 1);
            read(self);
            (self.text, self.at, self.depth) = (text, at, self.depth - 1);
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, text: &'a str, at: usize) {
        let index = self.tokens.len() as u32;
        let mut partner = None;
        if kind == Kind::Symbol && matches!(text, ")" | "]" | "}") {
            partner = self.open_brackets.pop();
            if let Some(opener) = partner {
                self.tokens[opener as usize].partner = Some(index);
            }
        }
        let (parent, starts_line) =
            (self.open_brackets.last().copied(), std::mem::take(&mut self.on_new_line));
        self.tokens.push(Token {
            kind,
            text,
            at,
            starts_line,
            key: Token::key_of(text),
            partner,
            parent,
        });
        if kind == Kind::Symbol && matches!(text, "(" | "[" | "{") {
            self.open_brackets.push(index);
        }
    }
}
