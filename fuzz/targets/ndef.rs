//! See [`tagvouch_fuzz::card::ndef`].

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| tagvouch_fuzz::card::ndef(data));
