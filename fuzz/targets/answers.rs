//! See [`tagvouch_fuzz::card::answers`].

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| tagvouch_fuzz::card::answers(data));
