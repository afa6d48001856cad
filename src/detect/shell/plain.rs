//! The fast path: lines of plain and simply quoted words, joined by simple operators and redirections.
//!
//! It refuses whatever else it meets, and the grammar takes over.

use logos::{Lexer, Logos};

use super::Refusal;
use super::token::Collector;

#[derive(Logos)]
#[logos(skip r"[ \t\n]+")]
#[logos(skip r" \\\n")]
enum Piece {
    #[regex(r#"[^ \t\r\n\x0b\x0c\x00'"`$\\;&|<>()\[\]#]+"#)]
    #[regex(r"\\[!-~]")]
    #[regex(r"\$[A-Za-z_?!]")]
    #[regex(r"\$\{[A-Za-z_][A-Za-z0-9_]*\}")]
    #[regex(r"'[^'\x00]*'")]
    #[token("\"", double_quoted)]
    Word,
    #[regex(r"&&|\|\||\||;|&|<|>|>>|>&|&>|&>>")]
    Operator,
    #[regex(r"<<|;;|;&|\|&|>\||<&|<>|>&-")]
    Rare,
}

pub(super) fn split(tokens: &mut Collector) -> Result<(), Refusal> {
    let source = tokens.source;
    for (piece, range) in Piece::lexer(&source.masked).spanned() {
        match piece {
            Ok(Piece::Word) => tokens.piece(&range)?,
            Ok(Piece::Operator) => tokens.operator(&range)?,
            Ok(Piece::Rare) | Err(()) => return Err(Refusal::Syntax),
        }
    }
    Ok(())
}

/// Moves past the closing quote, unless the string holds more than text and plain variables.
fn double_quoted(lexer: &mut Lexer<Piece>) -> bool {
    let rest = lexer.remainder().as_bytes();
    let mut at = 0;
    loop {
        match &rest[at..] {
            [b'"', ..] => break,
            [] | [b'`' | 0, ..] | [b'$', b'(' | b'[' | b'{', ..] => return false,
            [b'\\', _, ..] => at += 2,
            _ => at += 1,
        }
    }
    lexer.bump(at + 1);
    true
}
