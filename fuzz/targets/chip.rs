//! See [`tagvouch_fuzz::card::chip`].

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| tagvouch_fuzz::card::chip(data));
