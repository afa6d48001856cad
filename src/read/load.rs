//! Turns a file's bytes into text: unpacks them, settles their encoding, and holds them to the size
//! limits.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use flate2::read::MultiGzDecoder;

use super::ReadError;
use crate::text;

pub(crate) const MAX_FILE_BYTES: usize = 1 << 30;
pub(super) const MAX_LINE_BYTES: usize = 256 << 20;
/// Anything larger is measured before it is kept, so that a refusal costs little memory.
const KEPT_UNMEASURED: usize = 64 << 20;

/// The text of a transcript or a diff. A pipe or a device is refused without being read.
pub(crate) fn load(path: &Path) -> Result<String, ReadError> {
    let (mut file, len) = open(path)?;
    if len > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    if len > MAX_LINE_BYTES {
        measure(&mut file)?;
        file.rewind()?;
    }
    // With few sizes of buffer, the allocator hands back one that is still in the processor's
    // cache.
    let capacity = [32 << 10, 480 << 10].into_iter().find(|&size| len <= size).unwrap_or(len);
    decode(read_up_to(&file, len, capacity)?)
}

/// The text in `bytes`. Of a compressed stream that is cut, this is what comes before the cut.
pub(crate) fn decode(mut bytes: Vec<u8>) -> Result<String, ReadError> {
    // Files are sometimes compressed twice by mistake.
    for _ in 0..2 {
        if let Some(packing) = Packing::of(&bytes) {
            let unpacked = unpack_within_limits(bytes.len(), || packing.reader(&bytes[..]))?;
            bytes = unpacked;
        }
    }
    if bytes.len() > MAX_LINE_BYTES {
        measure(&mut &bytes[..])?;
    }
    Ok(to_text(bytes))
}

/// The text in the first `len` bytes of a file once it is unpacked, and whether that is all of it.
pub(super) fn head(path: &Path, len: usize) -> Result<(String, bool), ReadError> {
    let (mut file, size) = open(path)?;
    let bytes = read_up_to(&file, len.min(size), len.min(size))?;
    let Some(packing) = Packing::of(&bytes) else {
        return Ok((to_text(bytes), size <= len));
    };
    file.rewind()?;
    let bytes = unpack_up_to(packing.reader(file)?, len, 0)?;
    if Packing::of(&bytes).is_some() {
        return Ok((load(path)?, true));
    }
    let is_all = bytes.len() < len;
    Ok((to_text(bytes), is_all))
}

pub(super) fn open(path: &Path) -> Result<(File, usize), ReadError> {
    let mut options = File::options();
    // A plain open of a named pipe would wait for a writer.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits() as i32,
    );
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(ReadError::NotAFile);
    }
    Ok((file, usize::try_from(metadata.len()).unwrap_or(usize::MAX)))
}

pub(super) fn read_up_to(file: &File, len: usize, capacity: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(capacity);
    // `read_to_end` alone would begin with several small reads. An error here shows again there.
    #[cfg(unix)]
    let _ = rustix::io::read(file, rustix::buffer::spare_capacity(&mut bytes));
    bytes.truncate(len);
    file.take((len - bytes.len()) as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Counts the bytes up to the end or the first fault, keeping none.
fn measure(reader: &mut dyn Read) -> Result<usize, ReadError> {
    let mut buffer = vec![0; 256 << 10];
    let (mut total, mut line) = (0, 0);
    while let Ok(len @ 1..) = reader.read(&mut buffer) {
        total += len;
        line = memchr::memrchr(b'\n', &buffer[..len]).map_or(line + len, |at| len - at - 1);
        if total > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        if line > MAX_LINE_BYTES {
            return Err(ReadError::LineTooLong);
        }
    }
    Ok(total)
}

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    fn reader<'r>(self, packed: impl Read + 'r) -> io::Result<Box<dyn Read + 'r>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(packed)),
            Self::Zstd => Box::new(zstd::Decoder::new(packed)?),
        })
    }
}

/// Unpacks the stream that `open` gives, which it opens again if the stream has to be measured.
pub(super) fn unpack_within_limits<'r>(
    packed_len: usize,
    open: impl Fn() -> io::Result<Box<dyn Read + 'r>>,
) -> Result<Vec<u8>, ReadError> {
    let open = || open().map_err(ReadError::Corrupt);
    let guess = packed_len.saturating_mul(6).min(KEPT_UNMEASURED);
    let bytes = unpack_up_to(open()?, KEPT_UNMEASURED, guess)?;
    if bytes.len() < KEPT_UNMEASURED {
        return Ok(bytes);
    }
    drop(bytes);
    let len = measure(&mut open()?)?;
    // Asking for a byte more reaches the checksum.
    unpack_up_to(open()?, len + 1, len + 1)
}

fn unpack_up_to(reader: impl Read, len: usize, capacity: usize) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::with_capacity(capacity);
    match reader.take(len as u64).read_to_end(&mut bytes) {
        Err(error) if bytes.is_empty() || !leaves_data_sound(&error) => {
            Err(ReadError::Corrupt(error))
        }
        // What a cut stream lacks is its end, which the transcript's status shows.
        _ => Ok(bytes),
    }
}

/// Whether a stream merely breaks off or is followed by other bytes. After any other fault, its
/// data may be wrong.
fn leaves_data_sound(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::UnexpectedEof
        || matches!(&*error.to_string(), "invalid gzip header" | "Unknown frame descriptor")
}

fn to_text(mut bytes: Vec<u8>) -> String {
    if let Some(encoding) = utf16(&bytes) {
        return encoding.decode_with_bom_removal(&bytes).0.into_owned();
    }
    if bytes.starts_with(b"\xef\xbb\xbf") {
        bytes.drain(..3);
    }
    text::from_utf8(bytes).unwrap_or_else(repair)
}

/// By the byte order mark or, without one, by the zero that is half of each ASCII character.
fn utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let pairs = &bytes.as_chunks::<2>().0[..(bytes.len() / 2).min(64)];
    let mostly_zero = |half: usize| {
        2 * pairs.iter().filter(|pair| pair[half] == 0 && pair[1 - half] != 0).count() > pairs.len()
    };
    match bytes {
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ if mostly_zero(1) => Some(UTF_16LE),
        _ => mostly_zero(0).then_some(UTF_16BE),
    }
}

/// Replaces what is not UTF-8: in a large file with `?` and in place, since a copy could treble its
/// size.
fn repair(mut bytes: Vec<u8>) -> String {
    if bytes.len() <= KEPT_UNMEASURED {
        return String::from_utf8_lossy(&bytes).into_owned();
    }
    let mut at = 0;
    while let Err(error) = str::from_utf8(&bytes[at..]) {
        at += error.valid_up_to();
        // The rest of the word goes too, which keeps a file of nothing but such bytes quick.
        let len = bytes[at..].iter().take_while(|byte| !byte.is_ascii()).count();
        bytes[at..at + len].fill(b'?');
    }
    String::from_utf8(bytes).unwrap_or_default()
}
