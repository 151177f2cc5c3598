#![no_main]

spillcast_fuzz::fuzz!(SCENARIOS);
