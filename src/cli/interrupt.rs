//! Ctrl-C ends the process at once, except in the moment when results are being put in place.

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};

use crate::files;

/// Makes an interrupt wait for any write under way, so that no temporary file is left behind.
pub fn wait_for_writes() {
    // Where no thread or handler can be had, the system's own handling stays, which harms no result.
    let (ready, registered) = std::sync::mpsc::channel::<()>();
    let _ = std::thread::Builder::new().spawn(move || {
        let signals = Signals::new([SIGINT, SIGTERM]);
        drop(ready);
        if let Some(signal) = signals.ok().as_mut().and_then(|signals| signals.forever().next()) {
            let _no_more_writes = files::WRITING.write();
            let _ = emulate_default_handler(signal);
        }
    });
    let _ = registered.recv();
}
