//! Reads gzip files as `zcat` does.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::GzDecoder;

pub(crate) const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Decompresses one member after another, with errors that say what is wrong with the file.
///
/// `MultiGzDecoder` would refuse the zeros with which tapes and `dd` fill the last block.
pub(crate) struct Gunzip<R> {
    /// There is none after the last.
    member: Option<GzDecoder<BufReader<R>>>,
}

impl<R: Read> Gunzip<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { member: Some(GzDecoder::new(BufReader::with_capacity(32 << 10, input))) }
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer).map_err(explained)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_more = pass_zeros(member.get_mut())?;
            let ended = self.member.take().filter(|_| has_more);
            self.member = ended.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Returns whether anything follows them.
fn pass_zeros(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = input.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zeros => input.consume(zeros),
        }
    }
}

fn explained(error: io::Error) -> io::Error {
    let cause = match error.kind() {
        ErrorKind::UnexpectedEof => "the gzip file is truncated".to_owned(),
        ErrorKind::InvalidInput => format!("the gzip file is damaged: {error}"),
        _ => return error,
    };
    io::Error::new(ErrorKind::InvalidData, cause)
}
