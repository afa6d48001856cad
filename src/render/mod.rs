//! One module per output. Each reads the `Report` and computes no statistics, so they cannot disagree.

mod figures;
pub(crate) mod folder;
mod html;
pub(crate) mod json;
pub(crate) mod markdown;
pub(crate) mod terminal;
pub(crate) mod words;
