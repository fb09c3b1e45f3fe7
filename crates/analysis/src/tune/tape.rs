//! The charges of one rule, in a few bytes each.
//!
//! Tuning tries many amounts. Going through a tape again is many times quicker than reading and
//! routing the logs again.

use std::{
    cell::RefCell,
    io::{self, Read, Seek, SeekFrom, Write},
    rc::Rc,
};

use tokenweir_core::driver::OwnFinish;

const BLOCK_BYTES: usize = 16 << 10;

#[cfg(not(target_family = "wasm"))]
type Blocks = tempfile::SpooledTempFile;
#[cfg(target_family = "wasm")]
type Blocks = io::Cursor<Vec<u8>>;

/// Holds the full blocks of all tapes: in memory, and past 32 MiB in a file that has no name.
#[derive(Clone)]
pub(super) struct Shelf(Rc<RefCell<Blocks>>);

impl Shelf {
    pub(super) fn new() -> Self {
        #[cfg(not(target_family = "wasm"))]
        let blocks = tempfile::spooled_tempfile(32 << 20);
        #[cfg(target_family = "wasm")]
        let blocks = Blocks::default();
        Self(Rc::new(RefCell::new(blocks)))
    }
}

/// One charge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    /// The key's number on its tape.
    pub(super) key: usize,
    pub(super) time: u64,
    pub(super) cost: u64,
    pub(super) spend: u64,
    /// The client's number, unless that is the key's first client.
    pub(super) other_client: Option<u32>,
    pub(super) end: End,
}

/// What happens when the request ends.
#[derive(Clone, Copy, Debug)]
pub(super) enum End {
    Nothing,
    ReleaseAfter(u64),
    Finish(OwnFinish),
}

#[derive(Clone, Default)]
pub(super) struct Tape {
    /// The place and the length of each block on the shelf.
    blocks: Vec<(u64, usize)>,
    open: Vec<u8>,
    last_time: u64,
}

impl Tape {
    #[inline]
    pub(super) fn push(&mut self, entry: Entry, shelf: &Shelf) -> io::Result<()> {
        let Entry { key, time, cost, spend, other_client, end } = entry;
        let is_plain = spend == cost && other_client.is_none() && matches!(end, End::Nothing);
        let step = time.wrapping_sub(self.last_time);
        self.last_time = time;
        self.write(&[(key as u64) << 1 | u64::from(is_plain), step, cost]);
        if !is_plain {
            self.write(&[spend, other_client.map_or(0, |it| u64::from(it) + 1)]);
            match end {
                End::Nothing => self.write(&[0]),
                End::ReleaseAfter(ms) => self.write(&[1, ms]),
                End::Finish(it) => self.write(&[2, it.after_ms, it.first, it.last]),
            }
        }
        if self.open.len() >= BLOCK_BYTES { self.shelve(shelf) } else { Ok(()) }
    }

    /// Writes numbers in LEB128.
    #[inline(always)]
    fn write(&mut self, numbers: &[u64]) {
        for &(mut number) in numbers {
            while number >= 0x80 {
                self.open.push(number as u8 | 0x80);
                number >>= 7;
            }
            self.open.push(number as u8);
        }
    }

    #[cold]
    fn shelve(&mut self, shelf: &Shelf) -> io::Result<()> {
        let mut blocks = shelf.0.borrow_mut();
        self.blocks.push((blocks.seek(SeekFrom::End(0))?, self.open.len()));
        blocks.write_all(&self.open).map(|()| self.open.clear())
    }

    /// Shows the entries to `visit`, some at a time and in order.
    pub(super) fn play(&self, shelf: &Shelf, visit: &mut dyn FnMut(&[Entry])) -> io::Result<()> {
        let (mut block, mut entries, mut time) = (Vec::new(), Vec::new(), 0);
        let mut show = |bytes: &[u8]| {
            let mut reader = Reader(bytes);
            entries.clear();
            while !reader.0.is_empty() {
                entries.push(reader.entry(&mut time));
            }
            visit(&entries);
        };
        for &(start, length) in &self.blocks {
            let mut blocks = shelf.0.borrow_mut();
            block.resize(length, 0);
            blocks.seek(SeekFrom::Start(start)).and_then(|_| blocks.read_exact(&mut block))?;
            show(&block);
        }
        show(&self.open);
        Ok(())
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    #[inline(always)]
    fn number(&mut self) -> u64 {
        let (mut number, mut shift) = (0, 0);
        while let Some(&byte) = self.0.split_off_first() {
            number |= u64::from(byte & 0x7f) << shift;
            shift += 7;
            if byte < 0x80 {
                break;
            }
        }
        number
    }

    #[inline(always)]
    fn entry(&mut self, time: &mut u64) -> Entry {
        let (head, step, cost) = (self.number(), self.number(), self.number());
        *time = time.wrapping_add(step);
        let key = (head >> 1) as usize;
        let plain =
            Entry { key, time: *time, cost, spend: cost, other_client: None, end: End::Nothing };
        if head & 1 == 1 {
            return plain;
        }
        let (spend, other_client) = (self.number(), (self.number() as u32).checked_sub(1));
        let end = match self.number() {
            0 => End::Nothing,
            1 => End::ReleaseAfter(self.number()),
            _ => End::Finish(OwnFinish {
                after_ms: self.number(),
                first: self.number(),
                last: self.number(),
            }),
        };
        Entry { spend, other_client, end, ..plain }
    }
}
