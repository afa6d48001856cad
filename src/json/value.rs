//! A view of one value on the tape. Nothing here fails: what is missing or of another type reads as
//! nothing.

use std::borrow::Cow;

use super::Text;
use super::tape::{Node, name_bit};
use super::text::unescape;

/// A JSON value in the text `'a`, on the tape `'t`. The default is a missing value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Value<'a, 't> {
    pub(super) source: &'a str,
    /// Its own node and its members'. Empty if it is missing.
    pub(super) nodes: &'t [Node],
}

impl<'a, 't> Value<'a, 't> {
    /// The member called `key`. Of two with that name the last counts, and a null one is missing.
    #[inline]
    pub(crate) fn get(self, key: &str) -> Self {
        // An empty name ends with the quote that opens it.
        let bit = name_bit(key.len(), key.bytes().last().unwrap_or(b'"'));
        match self.nodes.first() {
            Some(own) if own.names & bit != 0 => self.find(key.as_bytes()),
            _ => Self::default(),
        }
    }

    fn find(self, key: &[u8]) -> Self {
        let (mut found, mut at) = (None, 1);
        while let Some(node) = self.nodes.get(at) {
            if node.key_len as usize == key.len()
                && is_same(&self.source.as_bytes()[node.key as usize..][..key.len()], key)
            {
                found = Some(at);
            }
            at += node.size as usize;
        }
        found
            .map(|at| self.member(at))
            .filter(|value| value.first_byte() != b'n')
            .unwrap_or_default()
    }

    /// The member at the end of a path of names.
    #[inline]
    pub(crate) fn at(self, path: &[&str]) -> Self {
        path.iter().fold(self, |value, key| value.get(key))
    }

    /// The first of these members that is there.
    pub(crate) fn any(self, keys: &[&str]) -> Self {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists()).unwrap_or_default()
    }

    /// This value or, if it is missing, the other.
    pub(crate) fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// The elements of an array or the members of an object, less one that the end of the file cut.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        self.items_whole_or_cut().filter(|member| member.is_whole())
    }

    pub(crate) fn items_whole_or_cut(self) -> impl Iterator<Item = Self> {
        let mut at = 1;
        std::iter::from_fn(move || {
            let member = (at < self.nodes.len()).then(|| self.member(at))?;
            at += member.nodes.len();
            Some(member)
        })
    }

    fn member(self, at: usize) -> Self {
        Self { source: self.source, nodes: &self.nodes[at..at + self.nodes[at].size as usize] }
    }

    /// Its name in the object that holds it.
    pub(crate) fn key(self) -> Cow<'a, str> {
        let name =
            |node: &Node| &self.source[node.key as usize..(node.key + node.key_len) as usize];
        unescape(self.nodes.first().map_or("", name))
    }

    pub(crate) fn line(self) -> u32 {
        self.nodes.first().map_or(1, |node| node.line)
    }

    /// Where it begins in the text, in bytes.
    pub(crate) fn offset(self) -> usize {
        self.nodes.first().map_or(0, |node| node.start as usize)
    }

    pub(crate) fn exists(self) -> bool {
        !self.nodes.is_empty()
    }

    pub(crate) fn has(self, key: &str) -> bool {
        self.get(key).exists()
    }

    /// False for an object or an array that breaks off.
    pub(crate) fn is_whole(self) -> bool {
        self.nodes.first().is_some_and(|node| node.end != 0)
    }

    pub(crate) fn is_object(self) -> bool {
        self.first_byte() == b'{'
    }

    pub(crate) fn is_array(self) -> bool {
        self.first_byte() == b'['
    }

    pub(crate) fn is_string(self) -> bool {
        self.first_byte() == b'"'
    }

    pub(crate) fn is_true(self) -> bool {
        self.first_byte() == b't'
    }

    fn first_byte(self) -> u8 {
        self.nodes.first().map_or(0, |node| self.source.as_bytes()[node.start as usize])
    }

    /// The value as it is written.
    pub(crate) fn raw(self) -> &'a str {
        self.nodes
            .first()
            .and_then(|node| self.source.get(node.start as usize..node.end as usize))
            .unwrap_or("")
    }

    /// A string with its escapes, or a number, for comparing tags and ids. Anything else is empty.
    #[inline]
    pub(crate) fn tag(self) -> &'a str {
        let raw = self.raw();
        match raw.as_bytes() {
            [b'"', .., b'"'] => &raw[1..raw.len() - 1],
            [b'0'..=b'9' | b'-', ..] => raw,
            _ => "",
        }
    }

    /// A string that is not empty, decoded.
    pub(crate) fn str(self) -> Option<Cow<'a, str>> {
        Some(self.tag()).filter(|tag| !tag.is_empty()).map(unescape)
    }

    pub(crate) fn string(self) -> Option<String> {
        self.str().map(Cow::into_owned)
    }

    /// A string's content, or any other value as JSON.
    pub(crate) fn text(self) -> Text<'a> {
        Text::Escaped(if self.is_string() { self.tag() } else { self.raw() })
    }

    /// A finite number, also where it is written as a string.
    pub(crate) fn number(self) -> Option<f64> {
        self.tag().parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// A number that is not negative, such as a cost.
    pub(crate) fn amount(self) -> Option<f64> {
        self.number().filter(|&number| number >= 0.0)
    }

    pub(crate) fn count(self) -> Option<u64> {
        self.tag().parse().ok().or_else(|| self.amount().map(|number| number as u64))
    }

    /// An exit status. Windows reports some as unsigned numbers of 32 bits.
    pub(crate) fn code(self) -> Option<i32> {
        self.number().map(|number| number as i64 as i32)
    }
}

/// Compares two names of one length. Most are so short that their two ends cover them, which spares
/// a call of `memcmp`.
#[inline(always)]
fn is_same(one: &[u8], other: &[u8]) -> bool {
    fn ends<const N: usize>(name: &[u8]) -> Option<(&[u8; N], &[u8; N])> {
        name.first_chunk().zip(name.last_chunk())
    }
    match one.len() {
        2..=4 => ends::<2>(one) == ends(other),
        5..=8 => ends::<4>(one) == ends(other),
        9..=16 => ends::<8>(one) == ends(other),
        _ => one == other,
    }
}
