//! Compresses the large values that the store keeps. Each is one zstd frame.

use super::StoreError;

/// Higher levels save little more on results, and take several times as long.
const LEVEL: i32 = 3;

pub fn compress(plain: &[u8]) -> Vec<u8> {
    let frame = || {
        let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
        // Without a checksum, a damaged frame can turn into other text and raise no error.
        compressor.include_checksum(true)?;
        compressor.compress(plain)
    };
    frame().expect("compressing in memory cannot fail")
}

/// No text can be mistaken for a frame, because a frame's first bytes are not valid UTF-8.
pub fn is_compressed(value: &[u8]) -> bool {
    value.starts_with(&zstd::zstd_safe::MAGICNUMBER.to_le_bytes())
}

pub fn decompress(frame: &[u8]) -> Result<Vec<u8>, StoreError> {
    zstd::stream::decode_all(frame).map_err(|cause| {
        tracing::warn!("a stored value cannot be decompressed: {cause}");
        StoreError::Damaged("compressed value")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back_as_they_were() {
        let report = "Expected 12, and found 13.\n".repeat(1000);
        for plain in [&b""[..], &[0, 255, 128], report.as_bytes()] {
            assert_eq!(decompress(&compress(plain)).unwrap(), plain);
        }
        assert!(compress(report.as_bytes()).len() < report.len() / 10);
    }

    #[test]
    fn a_frame_that_is_cut_or_changed_is_damaged() {
        let frame = compress(b"final_score: 100");
        let mut changed = frame.clone();
        changed[frame.len() - 6] ^= 1;
        for broken in [&b""[..], &frame[..frame.len() - 1], &changed, b"plain text"] {
            assert!(matches!(decompress(broken), Err(StoreError::Damaged(_))), "{broken:?}");
        }
    }
}
