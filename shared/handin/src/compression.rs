//! Undoes the compression around a tar archive. The first bytes decide which one it is, since
//! students rename files.

use std::io::{self, BufRead, Read};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::GzDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// The strongest setting of `xz` needs 65 MiB.
const XZ_MEMORY_KB: u32 = 128 << 10;

/// Returns what `source` holds, and whether it was compressed.
pub fn decoded<'a>(mut source: impl BufRead + 'a) -> io::Result<(Box<dyn Read + 'a>, bool)> {
    let decoder: Box<dyn Read> = match source.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(Gzip(Some(GzDecoder::new(source)))),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(MultiBzDecoder::new(source)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            Box::new(XzReader::new_mem_limit(source, true, XZ_MEMORY_KB))
        }
        // The second kind of frame holds no data. Parallel compressors start with one.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(Zstandard { source, frame: FrameDecoder::new() })
        }
        _ => return Ok((Box::new(source), false)),
    };
    Ok((decoder, true))
}

/// Reads each member of a gzip file. Unlike the library's reader of several members, it accepts
/// the zeros that the `tar` of macOS writes after the last one.
struct Gzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = member.get_mut().fill_buf()?.starts_with(&[0x1f]);
            self.0 = self
                .0
                .take()
                .filter(|_| has_more)
                .map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Reads each frame of a Zstandard file. The library's own reader stops after the first.
struct Zstandard<R> {
    source: R,
    frame: FrameDecoder,
}

impl<R: BufRead> Read for Zstandard<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { source, frame } = self;
        while frame.can_collect() == 0 {
            if !frame.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                frame.decode_blocks(&mut *source, one_block).map_err(io::Error::other)?;
                continue;
            }
            let stated = frame.get_checksum_from_data();
            if stated.is_some() && stated != frame.get_calculated_checksum() {
                return Err(io::Error::other("its checksum is wrong"));
            } else if source.fill_buf()?.is_empty() {
                return Ok(0);
            }
            match frame.reset(&mut *source) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                    length,
                    ..
                })) => drop(io::copy(&mut source.by_ref().take(length.into()), &mut io::sink())?),
                started => started.map_err(io::Error::other)?,
            }
        }
        frame.read(buffer)
    }
}
