//! A JSON reader for transcripts.

mod text;

pub(crate) use text::Text;
