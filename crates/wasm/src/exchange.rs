//! The buffers through which a request comes in and a decision goes out.
//!
//! JavaScript writes and reads them in place, between calls. `js/exchange.ts` is the other side.

use std::{
    array,
    cell::{Cell, RefCell},
};

use serde::Serialize;
use tokenweir_core::{
    Attributes, Policy, Reason, Request,
    driver::{self, Time},
    limits,
};
use tsify::Tsify;
use wasm_bindgen::prelude::*;

use crate::output::plain;

const MAX_TEXT_BYTES: usize = limits::MAX_LINE_BYTES;
const MAX_ATTRIBUTES: usize = 256;

/// A piece is a word, and then its text, padded to a whole word. The word has the length of the
/// text, above four bits that say what it is.
const WORD: usize = size_of::<u32>();
const KIND_BITS: u32 = 4;
/// The named fields come first, in this order, and their kinds are their indices.
const FIELDS: &[&str] = Request::WELL_KNOWN;
/// The kind of an attribute's name, which its value follows.
const NAME: u32 = FIELDS.len() as u32;
/// The word after the last piece.
const END: [u8; WORD] = [0xFF; _];
/// Beside its text, each piece takes its word and less than one of padding.
const PIECE_BYTES: usize = MAX_TEXT_BYTES + 2 * WORD * (FIELDS.len() + 2 * MAX_ATTRIBUTES);

/// Stands for a number that is missing.
const NONE: f64 = -1.0;

#[repr(C)]
struct Buffers {
    /// The request's time on the steady clock and on the wall's, and then its decision's figures.
    numbers: [Cell<f64>; 8],
    pieces: [u8; PIECE_BYTES],
}

impl Buffers {
    #[inline(always)]
    fn time(&self) -> Time {
        // A signed number converts in one instruction.
        let [now_ms, wall_ms] =
            [0, 1].map(|index| (self.numbers[index].get() as i64).cast_unsigned());
        Time { now_ms, wall_ms }
    }
}

/// What came of a request. The first four leave the rest of the decision in the buffer.
#[wasm_bindgen]
#[allow(missing_docs, reason = "those are a decision's reasons")]
pub enum Outcome {
    Allowed,
    RateLimited,
    UnknownClient,
    Blocked,
    /// The decision holds text that the buffer has no room for, and `lastDecision` has it.
    TooRich,
    /// The request cannot be decided, and nothing was charged.
    Refused,
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = const {
        RefCell::new(Buffers { numbers: [const { Cell::new(0.0) }; _], pieces: [0; _] })
    };
}

/// Where the buffers are, and what a request may hold.
#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Layout {
    pieces: usize,
    numbers: usize,
    piece_bytes: usize,
    max_text_bytes: usize,
    max_attributes: usize,
    max_timestamp_ms: u64,
    max_cost: u64,
}

/// Tells JavaScript where the buffers are.
#[wasm_bindgen(unchecked_return_type = "Layout")]
pub fn layout() -> Result<JsValue, JsValue> {
    plain(&BUFFERS.with_borrow_mut(|buffers| Layout {
        pieces: buffers.pieces.as_mut_ptr().expose_provenance(),
        numbers: buffers.numbers.as_mut_ptr().expose_provenance(),
        piece_bytes: PIECE_BYTES,
        max_text_bytes: MAX_TEXT_BYTES,
        max_attributes: MAX_ATTRIBUTES,
        max_timestamp_ms: limits::MAX_TIMESTAMP_MS,
        max_cost: limits::MAX_AMOUNT,
    }))
}

/// A bit for the kind of each named field that the policy does not read.
pub(crate) fn unread_fields(policy: &Policy) -> u8 {
    let inputs = policy.inputs();
    let is_unread = |field: &str| inputs.iter().all(|input| input.name != field);
    FIELDS.iter().rfold(0, |bits, field| bits << 1 | u8::from(is_unread(field)))
}

/// Lends the request that JavaScript has written, with its time.
#[inline(always)]
pub(crate) fn with_request<T>(act: impl FnOnce(&Request<'_>, Time) -> T) -> T {
    BUFFERS.with_borrow(|buffers| {
        let mut pieces = Pieces(&buffers.pieces);
        let client = utf8(pieces.field(0));
        let mut request = Request::new().client(client).method(utf8(pieces.field(1)));
        if !pieces.are_over() {
            let [path, ip, target, resource, cost, duration_ms] =
                array::from_fn(|index| utf8(pieces.field(2 + index as u32)));
            request = request.path(path).ip(ip).target(target).resource(resource);
            request.set_well_known("cost", cost);
            request.set_well_known("durationMs", duration_ms);
            if !pieces.are_over() {
                request = request.attributes(&pieces);
            }
        }
        act(&request, buffers.time())
    })
}

/// Leaves the numbers of a decision for JavaScript to read.
#[inline(always)]
pub(crate) fn write_decision(outcome: &driver::Outcome<'_>, policy: &Policy) -> Outcome {
    let figures = outcome.figures();
    let denier = figures.denial.map(|(charge, _)| charge.rule).or(outcome.blocker_index(policy));
    // Each is below 2^53, and a signed number converts in one instruction.
    let number = |value: Option<u64>| value.map_or(NONE, |value| value.cast_signed() as f64);
    let numbers = [
        number(figures.remaining),
        number(figures.limit),
        number(figures.reset_after_ms),
        number(figures.retry_after_ms),
        number(denier.map(u64::from)),
        number(Some(figures.delay_ms)),
    ];
    BUFFERS.with_borrow(|buffers| {
        buffers.numbers[2..].iter().zip(numbers).for_each(|(cell, it)| cell.set(it))
    });
    match outcome.reason {
        Reason::Ok => Outcome::Allowed,
        Reason::UnknownClient => Outcome::UnknownClient,
        Reason::Blocked => Outcome::Blocked,
        _ => Outcome::RateLimited,
    }
}

/// The kind and the text of each piece of a request.
#[derive(Clone)]
struct Pieces<'a>(&'a [u8]);

impl<'a> Pieces<'a> {
    /// Takes the next piece if it is of this kind. A missing field is empty.
    #[inline(always)]
    fn field(&mut self, kind: u32) -> &'a [u8] {
        let is_next = self.0.first().is_some_and(|&low| u32::from(low) % (1 << KIND_BITS) == kind);
        if is_next && let Some((_, text)) = self.next() { text } else { &[] }
    }

    #[inline(always)]
    fn are_over(&self) -> bool {
        self.0.first_chunk() == Some(&END)
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = (u32, &'a [u8]);

    /// It stops at [`END`], whose text would not fit.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (&word, rest) = self.0.split_first_chunk()?;
        let word = u32::from_le_bytes(word);
        let length = (word >> KIND_BITS) as usize;
        let padded;
        (padded, self.0) = rest.split_at_checked((length + WORD - 1) & !(WORD - 1))?;
        Some((word % (1 << KIND_BITS), &padded[..length]))
    }
}

impl Attributes for Pieces<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        let mut pieces = self.clone();
        pieces.find(|&piece| piece == (NAME, name.as_bytes()))?;
        pieces.next().map(|(_, value)| utf8(value))
    }
}

#[inline(always)]
fn utf8(text: &[u8]) -> &str {
    if text.is_empty() { "" } else { str::from_utf8(text).expect("JavaScript wrote UTF-8") }
}
