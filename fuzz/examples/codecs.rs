#![no_main]

spillcast_fuzz::fuzz!(CODECS);
