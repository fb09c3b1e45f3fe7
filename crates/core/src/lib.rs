//! The engine of tokenweir.

#![no_std]
#![forbid(unsafe_code)]
