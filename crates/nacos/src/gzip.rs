//! gzip for messages that differ at their ends and share a large middle, which is then compressed only once.

use std::io::Write;

use bytes::Bytes;
use crc32fast::Hasher;
use flate2::Compression;
use flate2::write::DeflateEncoder;
use rollcall_registry::services::Deflated;

const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const BLOCK_HEADER_BYTES: usize = 5;

pub(crate) fn deflate(text: &[u8], effort: Compression) -> Deflated {
    let mut encoder = DeflateEncoder::new(Vec::new(), effort);
    // Writing to memory cannot fail. A flush ends on a byte boundary and leaves the stream open for another block.
    encoder.write_all(text).and_then(|()| encoder.flush()).ok();
    Deflated { blocks: Bytes::copy_from_slice(encoder.get_ref()), crc32: crc32fast::hash(text), length: text.len() }
}

/// The pieces of one gzip member that holds `head`, `middle` and `tail`. The two ends are not compressed.
pub(crate) fn splice(head: &[u8], middle: &Deflated, tail: &[u8]) -> (Vec<u8>, Bytes, Vec<u8>) {
    let mut checksum = Hasher::new();
    checksum.update(head);
    checksum.combine(&Hasher::new_with_initial_len(middle.crc32, middle.length as u64));
    checksum.update(tail);

    let mut opening = Vec::with_capacity(HEADER.len() + BLOCK_HEADER_BYTES + head.len());
    opening.extend_from_slice(&HEADER);
    store(&mut opening, head);
    let mut closing = Vec::with_capacity(2 * BLOCK_HEADER_BYTES + tail.len() + 8);
    store(&mut closing, tail);
    closing.extend_from_slice(&[1, 0, 0, 0xff, 0xff]); // The last block, which is empty.
    closing.extend_from_slice(&checksum.finalize().to_le_bytes());
    closing.extend_from_slice(&((head.len() + middle.length + tail.len()) as u32).to_le_bytes());
    (opening, middle.blocks.clone(), closing)
}

fn store(into: &mut Vec<u8>, text: &[u8]) {
    for block in text.chunks(u16::MAX.into()) {
        let length = block.len() as u16;
        into.push(0);
        into.extend_from_slice(&length.to_le_bytes());
        into.extend_from_slice(&(!length).to_le_bytes());
        into.extend_from_slice(block);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn the_pieces_unpack_to_the_whole_text_whatever_their_sizes() {
        let text: Vec<u8> = (0..200_000_u32).map(|number| (number % 251) as u8).collect();
        for (head, tail) in [(0, 0), (1, 1), (65_535, 3), (65_536, 70_000), (100_000, 100_000)] {
            let (head, middle, tail) = (&text[..head], &text[head..text.len() - tail], &text[text.len() - tail..]);
            let (opening, blocks, closing) = splice(head, &deflate(middle, Compression::fast()), tail);
            let (packed, mut unpacked) = ([&opening[..], &blocks, &closing].concat(), Vec::new());
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
            assert!(unpacked == text, "with ends of {} and {} bytes", head.len(), tail.len());
        }
    }
}
