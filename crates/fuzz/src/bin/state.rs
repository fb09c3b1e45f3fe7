//! Bytes that pass for a stored state can be decided on, and what is then saved can be loaded.
#![no_main]

use tokenweir_core::Request;
use tokenweir_core::driver::{Bill, Detail, Moment, States};
use tokenweir_fuzz::EVERY_KIND;

libfuzzer_sys::fuzz_target!(|input: (u32, &[u8])| {
    let (now, stored) = (u64::from(input.0), input.1);
    let (mut states, mut bill) = (States::new(EVERY_KIND.clone()), Bill::new());
    bill.resolve(&EVERY_KIND, &Request::at(now).client("a")).unwrap();
    // Each kind tries the bytes, and those that refuse them start fresh.
    let loaded = bill.charges().iter().filter(|it| states.load(&bill, it, Some(stored)).is_ok());
    if loaded.count() == 0 {
        return;
    }

    bill.settle(&mut states, &Moment::at(now), Detail::Explanation);
    bill.decision(&EVERY_KIND, &Moment::at(now), Detail::Explanation);
    bill.give_back(&mut states, now);
    for charge in bill.charges() {
        let mut saved = Vec::new();
        states.save(&bill, charge, &mut saved).unwrap();
        states.load(&bill, charge, Some(&saved)).unwrap();
    }
});
