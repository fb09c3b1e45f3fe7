//! The buffers through which a request comes in and a decision goes out.
//!
//! JavaScript writes and reads them in place, between calls. `js/exchange.ts` is the other side.

use std::cell::RefCell;

use serde::Serialize;
use tokenweir_core::{
    Attributes, Reason, Request,
    driver::{Figures, MethodClass},
    limits,
};
use tsify::Tsify;
use wasm_bindgen::prelude::*;

use crate::output::plain;

const MAX_TEXT_BYTES: usize = limits::MAX_LINE_BYTES;
const MAX_ATTRIBUTES: usize = 256;

/// A piece of the text is its end, above three bits that say what it is.
const KIND_BITS: u32 = 3;
const CLIENT: u32 = 0;
const METHOD: u32 = 1;
const RESOURCE: u32 = 5;
/// The kind of an attribute's name, which its value follows. Those below it are the named fields.
const NAME: u32 = 6;
const PIECE_CAPACITY: usize = 1 + NAME as usize + 2 * MAX_ATTRIBUTES;

/// Stands for a number that is missing.
const NONE: f64 = -1.0;

struct Buffers {
    text: [u8; MAX_TEXT_BYTES],
    /// How many pieces there are, and then the pieces.
    pieces: [u32; PIECE_CAPACITY],
    /// On the way in: the time, the cost and the duration.
    numbers: [f64; 7],
}

impl Buffers {
    #[inline(always)]
    fn pieces(&self) -> &[u32] {
        &self.pieces[1..][..self.pieces[0] as usize]
    }
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = const {
        RefCell::new(Buffers { text: [0; _], pieces: [0; _], numbers: [0.0; _] })
    };
}

/// Where the buffers are, and what a request may hold.
#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Layout {
    text: usize,
    pieces: usize,
    numbers: usize,
    piece_capacity: usize,
    max_text_bytes: usize,
    max_attributes: usize,
    max_timestamp_ms: u64,
    max_cost: u64,
}

/// Tells JavaScript where the buffers are.
#[wasm_bindgen(unchecked_return_type = "Layout")]
pub fn layout() -> Result<JsValue, JsValue> {
    plain(&BUFFERS.with_borrow_mut(|buffers| Layout {
        text: buffers.text.as_mut_ptr().expose_provenance(),
        pieces: buffers.pieces.as_mut_ptr().expose_provenance(),
        numbers: buffers.numbers.as_mut_ptr().expose_provenance(),
        piece_capacity: PIECE_CAPACITY,
        max_text_bytes: MAX_TEXT_BYTES,
        max_attributes: MAX_ATTRIBUTES,
        max_timestamp_ms: limits::MAX_TIMESTAMP_MS,
        max_cost: limits::MAX_AMOUNT,
    }))
}

/// Lends the client, method and time of the request that JavaScript has written, unless it names a
/// resource or a cost. That takes a fraction of the time that the whole request does.
#[inline(always)]
pub(crate) fn with_basics<T>(act: impl FnOnce(&[u8], MethodClass, u64) -> Option<T>) -> Option<T> {
    BUFFERS.with_borrow(|buffers| {
        let [time, cost, ..] = buffers.numbers;
        let (mut client, mut method, mut start) = (&[][..], MethodClass::Missing, 0);
        for piece in buffers.pieces() {
            let end = (piece >> KIND_BITS) as usize;
            let text = &buffers.text[std::mem::replace(&mut start, end)..end];
            match piece % (1 << KIND_BITS) {
                CLIENT => client = text,
                METHOD => method = MethodClass::of(text),
                RESOURCE => return None,
                _ => {}
            }
        }
        if cost == NONE { act(client, method, (time as i64).cast_unsigned()) } else { None }
    })
}

/// Lends the request that JavaScript has written.
pub(crate) fn with_request<T>(act: impl FnOnce(&Request<'_>) -> T) -> T {
    BUFFERS.with_borrow(|buffers| {
        let [time, cost, duration_ms, ..] = buffers.numbers;
        let pieces = Pieces::new(&buffers.text, buffers.pieces());
        let mut known = [""; NAME as usize];
        let mut has_attributes = false;
        for (kind, text) in pieces.iter() {
            match known.get_mut(kind as usize) {
                Some(field) => *field = text,
                None => has_attributes = true,
            }
        }
        let [client, method, path, ip, target, resource] = known;
        let mut request = Request::at(time as u64).client(client).method(method).path(path);
        request = request.ip(ip).target(target).resource(resource);
        if cost != NONE {
            request = request.cost(cost as u64);
        }
        if duration_ms != NONE {
            request = request.duration_ms(duration_ms as u64);
        }
        if has_attributes {
            request = request.attributes(&pieces);
        }
        act(&request)
    })
}

/// Leaves the numbers of a decision for JavaScript to read.
#[inline(always)]
pub(crate) fn write_decision(figures: Figures) {
    let reason = match figures.reason {
        Reason::Ok => 0.0,
        Reason::UnknownClient => 2.0,
        _ => 1.0,
    };
    // Each is below 2^53, and a signed number converts in one instruction.
    let number = |value: Option<u64>| value.map_or(NONE, |value| value.cast_signed() as f64);
    BUFFERS.with_borrow_mut(|buffers| {
        buffers.numbers = [
            reason,
            number(figures.remaining),
            number(figures.limit),
            number(figures.reset_after_ms),
            number(figures.retry_after_ms),
            number(figures.denying_rule.map(|rule| rule as u64)),
            number(Some(figures.delay_ms)),
        ];
    });
}

/// A request's text, and where its pieces end.
struct Pieces<'a> {
    text: &'a str,
    pieces: &'a [u32],
}

impl<'a> Pieces<'a> {
    #[inline]
    fn new(buffer: &'a [u8], pieces: &'a [u32]) -> Self {
        let length = pieces.last().map_or(0, |piece| (piece >> KIND_BITS) as usize);
        Self { text: str::from_utf8(&buffer[..length]).expect("JavaScript wrote UTF-8"), pieces }
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = (u32, &'a str)> {
        let (text, mut start) = (self.text, 0);
        self.pieces.iter().map(move |piece| {
            let end = (piece >> KIND_BITS) as usize;
            (piece % (1 << KIND_BITS), &text[std::mem::replace(&mut start, end)..end])
        })
    }
}

impl Attributes for Pieces<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        let mut pieces = self.iter();
        pieces.find(|&piece| piece == (NAME, name))?;
        pieces.next().map(|(_, value)| value)
    }
}
