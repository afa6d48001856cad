#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| runtally_fuzz::shell(bytes));
