//! A limiter whose shared store does not run its operations.

use serde_json::json;
use tokenweir::{
    Error, OnStoreFailure, Reason,
    driver::{Fallback, Pending, Store, StoreFailure},
};
use tokenweir_core::driver::Op;

use crate::{SECOND, bucket, builder, from, poll};

struct Overloaded;

impl Store for Overloaded {
    fn submit(&self, _: Box<Op>, _: Option<Fallback>) -> Pending {
        Box::pin(std::future::ready(Err(StoreFailure::Overloaded)))
    }

    fn now_ms(&self) -> Option<u64> {
        None
    }
}

#[tokio::test]
async fn a_full_queue_refuses_whatever_stands_in_for_a_failed_store() {
    for fallback in [OnStoreFailure::Local, OnStoreFailure::Allow, OnStoreFailure::Deny] {
        let (builder, _) = builder(json!({ "burst": bucket(1, "1s") }));
        let limiter = builder.on_store_failure(fallback).build_shared(Overloaded);
        let lease = limiter.check(&from("a")).await.unwrap();
        assert_eq!((lease.reason(), lease.degraded()), (Reason::StoreUnavailable, false));
    }
}

#[test]
fn a_waiter_goes_on_waiting_while_the_queue_is_full() {
    let (builder, clock) = builder(json!({ "burst": bucket(1, "1s") }));
    let (limiter, request) = (builder.build_shared(Overloaded), from("a"));
    let mut waiter = Box::pin(limiter.acquire(&request, SECOND));
    assert!(poll(&mut waiter).is_none());
    clock.advance(SECOND);
    assert_eq!(poll(&mut waiter).unwrap().unwrap_err(), Error::TimedOut);
}

struct Silent;

impl Store for Silent {
    fn submit(&self, _: Box<Op>, _: Option<Fallback>) -> Pending {
        Box::pin(std::future::pending())
    }

    fn now_ms(&self) -> Option<u64> {
        None
    }
}

#[test]
fn a_waiter_keeps_its_deadline_while_the_store_does_not_answer() {
    let (builder, clock) = builder(json!({ "burst": bucket(1, "1s") }));
    let (limiter, request) = (builder.build_shared(Silent), from("a"));
    let mut waiter = Box::pin(limiter.acquire(&request, SECOND));
    assert!(poll(&mut waiter).is_none());
    clock.advance(SECOND);
    assert_eq!(poll(&mut waiter).unwrap().unwrap_err(), Error::TimedOut);
}
