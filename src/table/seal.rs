//! A checksum of a whole Parquet file, kept in the file's own metadata.
//!
//! Parquet as polars writes it has none, so a damaged file could give other counts without a word, or make the
//! decoder panic. The seal is found and checked on the raw bytes, before any decoder sees them.

use std::ops::Range;

use flate2::Crc;

/// The metadata value to write. `close` fills in the digits.
pub(super) const BLANK: &str = "runtally-crc32:00000000";
const DIGITS: usize = 8;

#[derive(Debug, PartialEq)]
pub(super) enum Seal {
    Intact,
    Broken,
    Absent,
}

pub(super) fn close(file: &mut [u8]) {
    if let Some(digits) = find(file) {
        let sum = checksum(file, &digits);
        file[digits].copy_from_slice(sum.as_bytes());
    }
}

pub(super) fn inspect(file: &[u8]) -> Seal {
    match find(file) {
        Some(digits) if *checksum(file, &digits).as_bytes() == file[digits.clone()] => Seal::Intact,
        Some(_) => Seal::Broken,
        None => Seal::Absent,
    }
}

/// The last match, since the seal is the last entry of the metadata, which ends the file.
fn find(file: &[u8]) -> Option<Range<usize>> {
    let end = memchr::memmem::rfind(file, &BLANK.as_bytes()[..BLANK.len() - DIGITS])? + BLANK.len();
    (end <= file.len()).then(|| end - DIGITS..end)
}

/// Of everything but the digits themselves.
fn checksum(file: &[u8], digits: &Range<usize>) -> String {
    let mut crc = Crc::new();
    crc.update(&file[..digits.start]);
    crc.update(&file[digits.end..]);
    format!("{:08x}", crc.sum())
}
