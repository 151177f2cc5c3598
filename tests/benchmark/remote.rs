//! A log behind an address against the same log in a file. The server is on loopback, so the network costs nothing.

use std::{fs, path::Path};

use spillcast::report::table::Table;

use crate::{
    inputs::Inputs,
    logs::Large,
    measure::{command, output, seconds},
    server::{Reply, Server, reply},
};

pub fn compare(inputs: &Inputs) -> Table {
    let mut table = Table::new(["inspect", "MB", "file", "http://", "s3://"]);
    let million = inputs.log(Large { tasks: 1_000_000, executors: 200, ..Large::default() });
    for (name, log) in [("the log", inputs.real_log()), ("a million tasks", million)] {
        let whole = reply(200, fs::read(&log).unwrap());
        let megabytes = format!("{:.1}", whole.len() as f64 / 1e6);
        let server = Server::new(move |_| Reply::Close(whole.clone()));
        let endpoint = format!("http://{}", server.host);
        let inspect = |source: &Path| {
            let mut command = command(inputs, "inspect INPUT", source);
            // Neither this machine's credentials nor its proxy take part.
            command.env_clear().envs(["AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"].map(|name| (name, &endpoint)));
            drop(output(command.envs([("AWS_ACCESS_KEY_ID", "any"), ("AWS_SECRET_ACCESS_KEY", "any")])));
        };
        let sources = [log, format!("{endpoint}/log").into(), "s3://bucket/log".into()];
        let times = sources.map(|source| format!("{:.3}", seconds(&|| inspect(&source))));
        table.row([name.to_owned(), megabytes].into_iter().chain(times));
    }
    table
}
