//! The block framings of the Java libraries behind Spark's lz4, snappy and lzf codecs.
//! They differ from the formats that the command-line tools of the same names use.

use std::io::{self, BufRead, Cursor, Read};

use crate::eventlog::limits;

pub const LZ4_MAGIC: &[u8] = b"LZ4Block";
pub const SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";

/// Reads and unpacks one block, which may be empty.
type NextBlock = fn(&mut dyn Read) -> io::Result<Vec<u8>>;

/// The unpacked bytes of a run of blocks.
pub struct Blocks<R> {
    packed: R,
    next: NextBlock,
    block: Cursor<Vec<u8>>,
}

impl<R> Blocks<R> {
    pub fn new(packed: R, next: NextBlock) -> Self {
        Self { packed, next, block: Cursor::default() }
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.packed.fill_buf()?.is_empty() {
            self.block = Cursor::new((self.next)(&mut self.packed)?);
        }
        self.block.read(buffer)
    }
}

/// lz4-java's `LZ4BlockOutputStream`.
pub fn lz4(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    const CHECKSUM_SEED: u32 = 0x9747_b28c;
    require(array::<8>(input)? == LZ4_MAGIC, "an lz4 block has no header")?;
    let [token] = array(input)?;
    let mut word = || array(input).map(u32::from_le_bytes);
    let (packed_size, size, checksum) = (word()?, within_limit(word()? as usize)?, word()?);
    let packed = bytes(input, packed_size as usize)?;
    let block = match token & 0xf0 {
        0x10 => packed,
        0x20 => lz4_flex::block::decompress(&packed, size).map_err(|_| corrupt("an lz4 block does not unpack"))?,
        _ => return Err(corrupt("an lz4 block has an unknown method")),
    };
    let is_intact = || twox_hash::XxHash32::oneshot(CHECKSUM_SEED, &block) & 0x0fff_ffff == checksum;
    require(block.len() == size && (size == 0 || is_intact()), "an lz4 block fails its checksum")?;
    Ok(block)
}

/// snappy-java's `SnappyOutputStream`. Its header recurs where streams were joined.
pub fn snappy(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let start = array::<4>(input)?;
    if SNAPPY_MAGIC.starts_with(&start) {
        require(array::<12>(input)?.starts_with(&SNAPPY_MAGIC[4..]), "a snappy header is damaged")?;
        return Ok(Vec::new());
    }
    let packed = bytes(input, u32::from_be_bytes(start) as usize)?;
    let bad_block = |_| corrupt("a snappy block does not unpack");
    within_limit(snap::raw::decompress_len(&packed).map_err(bad_block)?)?;
    snap::raw::Decoder::new().decompress_vec(&packed).map_err(bad_block)
}

/// compress-lzf's `LZFOutputStream`.
pub fn lzf(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let [b'Z', b'V', is_packed @ (0 | 1)] = array(input)? else { return Err(corrupt("an lzf block has no header")) };
    let mut length = || array(input).map(|pair| usize::from(u16::from_be_bytes(pair)));
    let stored_size = length()?;
    if is_packed == 0 {
        return bytes(input, stored_size);
    }
    let size = length()?;
    let block = lzf::decompress(&bytes(input, stored_size)?, size).ok().filter(|block| block.len() == size);
    block.ok_or_else(|| corrupt("an lzf block does not unpack"))
}

fn array<const N: usize>(input: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut array = [0; N];
    input.read_exact(&mut array).map(|()| array)
}

fn bytes(input: &mut dyn Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; within_limit(count)?];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn within_limit(size: usize) -> io::Result<usize> {
    if size as u64 > limits::BLOCK.0 {
        return Err(corrupt(&format!("a block claims a size past the limit of {}", limits::BLOCK)));
    }
    Ok(size)
}

fn require(holds: bool, otherwise: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(corrupt(otherwise)) }
}

fn corrupt(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}
