//! Scans one JSON value into a flat list of nodes, without recursion and without decoding anything.

use wide::u8x16;

use super::Limit;

/// One value. Its members follow it on the tape, each with its own members.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    /// Where its name starts, inside the quotes, if it is a member of an object.
    pub(super) key: u32,
    pub(super) key_len: u32,
    pub(super) start: u32,
    /// Zero for an object or an array that was never closed.
    pub(super) end: u32,
    /// How many nodes it spans, itself included. While it is open, this holds its parent's place.
    pub(super) size: u32,
    pub(super) line: u32,
    /// The [`name_bit`] of each of its members, which shows most names to be missing at once.
    pub(super) names: u32,
}

#[inline(always)]
pub(super) fn name_bit(len: usize, last_byte: u8) -> u32 {
    1 << ((len * 5 + usize::from(last_byte)) % 32)
}

/// Why a scan stopped short.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stop {
    Broken,
    Past(Limit),
}

/// A place in a text of less than 4 GiB.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
    pub(super) line: u32,
}

const NO_PARENT: u32 = u32::MAX;

/// Fills `tape` with the value at the cursor, and leaves the cursor after it or at the fault.
/// After a fault, the tape holds what came before it.
pub(super) fn scan(cursor: &mut Cursor<'_>, tape: &mut Vec<Node>) -> Result<(), Stop> {
    tape.clear();
    // A local copy stays in registers.
    let (mut local, mut open) = (*cursor, NO_PARENT);
    let scanned = fill(&mut local, tape, &mut open);
    while open != NO_PARENT {
        open = close(tape, open, 0);
    }
    *cursor = local;
    scanned
}

#[inline(always)]
fn fill(cursor: &mut Cursor<'_>, tape: &mut Vec<Node>, open: &mut u32) -> Result<(), Stop> {
    let (mut depth, mut closer) = (0, 0);
    loop {
        let (key, key_len) = if closer == b'}' {
            let (key, key_len) = cursor.key()?;
            let last_byte = cursor.bytes[(key + key_len) as usize - 1];
            tape[*open as usize].names |= name_bit(key_len as usize, last_byte);
            (key, key_len)
        } else {
            (0, 0)
        };
        let first = cursor.peek();
        if tape.len() == Limit::VALUES {
            return Err(Stop::Past(Limit::Values));
        }
        let mut node = Node {
            key,
            key_len,
            start: cursor.at as u32,
            end: 0,
            size: 1,
            line: cursor.line,
            names: 0,
        };
        if matches!(first, b'{' | b'[') {
            depth += 1;
            if depth > Limit::DEPTH {
                return Err(Stop::Past(Limit::Depth));
            }
            node.size = std::mem::replace(open, tape.len() as u32);
            tape.push(node);
            cursor.at += 1;
            closer = closer_of(first);
            if cursor.peek() != closer {
                continue;
            }
        } else {
            if first == b'"' {
                cursor.string()?
            } else {
                cursor.scalar()?
            }
            node.end = cursor.at as u32;
            tape.push(node);
        }
        loop {
            if depth == 0 {
                return Ok(());
            }
            match cursor.peek() {
                b',' => break cursor.at += 1,
                byte if byte == closer => cursor.at += 1,
                _ => return Err(Stop::Broken),
            }
            depth -= 1;
            *open = close(tape, *open, cursor.at as u32);
            closer = tape
                .get(*open as usize)
                .map_or(0, |node| closer_of(cursor.bytes[node.start as usize]));
        }
    }
}

fn closer_of(opener: u8) -> u8 {
    if opener == b'{' { b'}' } else { b']' }
}

/// Ends the open node at `index`, and returns its parent's place.
fn close(tape: &mut [Node], index: u32, end: u32) -> u32 {
    let size = tape.len() as u32 - index;
    let node = &mut tape[index as usize];
    node.end = end;
    std::mem::replace(&mut node.size, size)
}

impl Cursor<'_> {
    /// Moves past white space and colour codes to the next byte, which is zero at the end of the
    /// text.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> u8 {
        loop {
            match self.bytes.get(self.at) {
                Some(&byte) if byte > b' ' => return byte,
                Some(b'\n') => self.line += 1,
                Some(b' ' | b'\t' | b'\r') => {}
                Some(0x1b) if self.bytes.get(self.at + 1) == Some(&b'[') => {
                    self.at += 1 + colour_code_len(&self.bytes[self.at + 2..]);
                }
                _ => return 0,
            }
            self.at += 1;
        }
    }

    /// As `peek() == byte`, and quicker in compact JSON.
    #[inline(always)]
    fn is_at(&mut self, byte: u8) -> bool {
        self.bytes.get(self.at) == Some(&byte) || self.peek() == byte
    }

    /// The byte that [`Self::peek`] would give after the one at the cursor.
    pub(super) fn peek_second(mut self) -> u8 {
        self.at += 1;
        self.peek()
    }

    #[inline(always)]
    fn key(&mut self) -> Result<(u32, u32), Stop> {
        if !self.is_at(b'"') {
            return Err(Stop::Broken);
        }
        let start = self.at + 1;
        self.string()?;
        let len = self.at - 1 - start;
        if !self.is_at(b':') {
            return Err(Stop::Broken);
        }
        self.at += 1;
        Ok((start as u32, len as u32))
    }

    /// A line break ends a string as a fault, so that a cut line cannot swallow the next one.
    #[inline(always)]
    fn string(&mut self) -> Result<(), Stop> {
        loop {
            self.at = quote_or_break(self.bytes, self.at);
            if self.bytes.get(self.at) != Some(&b'"') {
                return Err(Stop::Broken);
            }
            if self.bytes[self.at - 1] != b'\\' || !is_escaped(&self.bytes[..self.at]) {
                self.at += 1;
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self) -> Result<(), Stop> {
        let rest = &self.bytes[self.at..];
        self.at += match rest {
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            // Python also writes `NaN`, `Infinity` and `-Infinity`.
            [b'0'..=b'9' | b'-', ..] | [b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..] => {
                let ends = |byte: &u8| {
                    !byte.is_ascii_alphanumeric() && !matches!(byte, b'.' | b'+' | b'-')
                };
                // A number at the very end may have lost digits.
                rest.iter().position(ends).ok_or(Stop::Broken)?
            }
            _ => return Err(Stop::Broken),
        };
        Ok(())
    }
}

/// The length of a terminal code after its `ESC [`.
#[cold]
fn colour_code_len(bytes: &[u8]) -> usize {
    let parameters = bytes.iter().take_while(|byte| (0x20..0x40).contains(*byte)).count();
    parameters + usize::from(bytes.get(parameters).is_some_and(u8::is_ascii_alphabetic))
}

/// Whether an odd number of backslashes ends `before`.
fn is_escaped(before: &[u8]) -> bool {
    before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

/// The next line break or quote after the quote at `at`, or the end of the text. It may pass over
/// escaped quotes.
#[inline(always)]
fn quote_or_break(bytes: &[u8], mut at: usize) -> usize {
    let equal = |block: &[u8], byte: u8| {
        u8x16::from_array(block.try_into().expect("16 bytes")).simd_eq(u8x16::splat(byte))
    };
    // Most strings are names and ids, which end in the first block.
    at += 1;
    if let Some(block) = bytes.get(at..at + 16) {
        let found = (equal(block, b'"') | equal(block, b'\n')).to_bitmask();
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 16;
        // Source code is thick with `\"`, so a quote after one backslash is ruled out here, 32
        // bytes at a time.
        while let Some(window) = bytes.get(at - 2..at + 32) {
            let ends = |start: usize| {
                let block = |back: usize| &window[start + 2 - back..][..16];
                let is_escaped = equal(block(1), b'\\') & !equal(block(2), b'\\');
                ((equal(block(0), b'"') & !is_escaped) | equal(block(0), b'\n')).to_bitmask()
            };
            let found = ends(0) | ends(16) << 16;
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 32;
        }
    }
    memchr::memchr2(b'"', b'\n', &bytes[at..]).map_or(bytes.len(), |offset| at + offset)
}
