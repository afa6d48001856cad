//! The tokens that every lexer produces, and the collector that joins adjacent pieces into words.

use std::ops::Range;

use super::source::Source;
use super::{MAX_BYTES, ParseError, grammar, plain, powershell};
use crate::detect::data::Gates;
use crate::event::Dialect;

/// How many `<<` that open no here-document are ruled out one by one. After that, all unconfirmed
/// ones are ruled out together.
const CAREFUL_TRIES: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'s> {
    Word(Word<'s>),
    /// `&&`, `||`, `|`, `|&`, `;`, `&`, a line break, a bracket, or the end of a `case` branch.
    Operator(&'s str),
    /// Its target is the next token.
    Redirect {
        descriptor: Option<u8>,
        operator: &'s str,
    },
    Document {
        body: &'s str,
        literal: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Word<'s> {
    /// With its quotes.
    pub(super) raw: &'s str,
    pub(super) substitutions: Vec<Substitution<'s>>,
}

/// Commands inside a word.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Substitution<'s> {
    /// In the word, brackets included.
    pub(super) range: Range<usize>,
    pub(super) tokens: Vec<Token<'s>>,
}

pub(super) fn split(
    text: &str,
    dialect: Dialect,
    gates: Gates,
) -> Result<Vec<Token<'_>>, ParseError> {
    if dialect == Dialect::PowerShell {
        return powershell::split(text);
    }
    let mut mentions = Vec::new();
    for tries in 0..CAREFUL_TRIES + 2 {
        let source = Source::new(text, &mentions);
        if source.masked.len() > MAX_BYTES {
            return Err(ParseError::TooDeep);
        }
        let mut tokens = Collector::new(&source, 0);
        let mut result =
            if gates == Gates::On { plain::split(&mut tokens) } else { Err(ParseError::Syntax) };
        if result.is_err() {
            tokens = Collector::new(&source, 0);
            result = grammar::split(&mut tokens);
        }
        if tokens.confirmed.len() == source.documents.len() || result == Err(ParseError::TooDeep) {
            return result.map(|()| tokens.list);
        }
        let openings = source.documents.iter().map(|document| document.opening.start);
        let unknown_if = openings.filter(|at| tokens.confirmed.binary_search(at).is_err());
        mentions.extend(unknown_if.take(if tries < CAREFUL_TRIES { 1 } else { usize::MAX }));
    }
    Err(ParseError::Syntax)
}

/// Takes what a lexer finds, as ranges of the masked text and in order.
pub(super) struct Collector<'c, 's> {
    pub(super) source: &'c Source<'s>,
    list: Vec<Token<'s>>,
    /// The here-documents that stood where a redirection can.
    confirmed: Vec<usize>,
    end: usize,
    /// Where the last token starts in the original text, while it is a word that may go on.
    word_start: Option<usize>,
}

impl<'c, 's> Collector<'c, 's> {
    pub(super) fn new(source: &'c Source<'s>, start: usize) -> Self {
        let list = Vec::with_capacity(32);
        Self { source, list, confirmed: Vec::new(), end: start, word_start: None }
    }

    /// Passes over a comment.
    pub(super) fn skip(&mut self, range: &Range<usize>) -> Result<(), ParseError> {
        self.advance(range)?;
        self.word_start = None;
        Ok(())
    }

    /// Adds a word, or a part of one.
    pub(super) fn piece(&mut self, range: &Range<usize>) -> Result<(), ParseError> {
        // The stand-in for a here-document's word has been passed already.
        if range.end <= self.end {
            return Ok(());
        }
        self.advance(range)?;
        let original = self.source.original(range);
        let start = self.word_start.unwrap_or(original.start);
        let raw = self.source.text.get(start..original.end).ok_or(ParseError::Syntax)?;
        match (self.word_start.replace(start), self.list.last_mut()) {
            (Some(_), Some(Token::Word(word))) => word.raw = raw,
            _ => self.list.push(Token::Word(Word { raw, substitutions: Vec::new() })),
        }
        Ok(())
    }

    /// Notes that `range`, within the last piece, holds the commands that `inner` collected.
    pub(super) fn substitution(&mut self, range: &Range<usize>, inner: Self) {
        self.confirmed.extend(inner.confirmed);
        let original = self.source.original(range);
        if let (Some(start), Some(Token::Word(word))) = (self.word_start, self.list.last_mut()) {
            let range = original.start.saturating_sub(start)..original.end.saturating_sub(start);
            word.substitutions.push(Substitution { range, tokens: inner.list });
        }
    }

    pub(super) fn operator(&mut self, range: &Range<usize>) -> Result<(), ParseError> {
        self.advance(range)?;
        let original = self.source.original(range);
        let operator = self.source.text.get(original.clone()).ok_or(ParseError::Syntax)?;
        let touches_word = self.word_start.take().is_some();
        if !operator.contains(['<', '>']) {
            self.list.push(Token::Operator(operator));
            return Ok(());
        }
        let descriptor = match self.list.last() {
            Some(Token::Word(word)) if touches_word && !operator.starts_with('&') => {
                descriptor(word.raw)
            }
            _ => None,
        };
        if descriptor.is_some() {
            self.list.pop();
        }
        if operator == "<" && self.source.text[original.end..].starts_with('<') {
            return self.document(original.start);
        }
        self.list.push(Token::Redirect { descriptor, operator });
        Ok(())
    }

    fn document(&mut self, at: usize) -> Result<(), ParseError> {
        let documents = &self.source.documents;
        let index = documents.binary_search_by_key(&at, |document| document.opening.start);
        let document = &documents[index.map_err(|_| ParseError::Syntax)?];
        self.list.push(Token::Document { body: document.body, literal: document.literal });
        self.confirmed.push(at);
        self.end += document.opening.len() - 1;
        Ok(())
    }

    /// Moves over the space before `range`, which ends a word and, with a line break in it, a
    /// command.
    fn advance(&mut self, range: &Range<usize>) -> Result<(), ParseError> {
        let space = self.source.masked.get(self.end..range.start).ok_or(ParseError::Syntax)?;
        self.end = range.end;
        if space.is_empty() {
            return Ok(());
        }
        self.word_start = None;
        if space == " " {
            return Ok(());
        }
        if !space.bytes().all(|byte| byte.is_ascii_whitespace() || byte == b'\\') {
            return Err(ParseError::Syntax);
        }
        let ends_line = |line: &str| {
            line.ends_with('\n') && !line.trim_end_matches(['\r', '\n']).ends_with('\\')
        };
        if space.split_inclusive('\n').any(ends_line) {
            self.list.push(Token::Operator("\n"));
        }
        Ok(())
    }
}

/// The number in front of a redirection.
pub(super) fn descriptor(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}
