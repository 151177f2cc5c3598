//! Addresses as inputs: buckets, history servers and plain web addresses. Nothing is sent until an input is read.

mod address;
mod aws;
mod bucket;
mod fault;
mod history;
mod transfer;
mod web;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use url::Url;

pub use address::{is_address, shown};
pub use transfer::downloaded;

use crate::{
    Error,
    location::{Input, Refused},
};
use bucket::{Bucket, Cloud};
use transfer::Network;

/// What an address leads to.
pub enum Target {
    Local(PathBuf),
    Remote(Input),
}

/// Turns addresses into inputs. Those that it gives share their connections and credentials.
#[derive(Default)]
pub struct Remote {
    network: Arc<Network>,
    buckets: HashMap<String, Arc<Bucket>>,
}

impl Remote {
    pub fn locate(&mut self, address: &str) -> Target {
        let name = shown(address);
        let url = Url::parse(address.trim());
        let (problem, help) = match (address::scheme(address).unwrap_or_default().to_lowercase().as_str(), url) {
            ("hdfs" | "viewfs" | "webhdfs", _) => ("is on HDFS", fetch_first("hdfs dfs -get", &name)),
            ("dbfs", _) => ("is on DBFS", fetch_first("databricks fs cp -r", &name)),
            (_, Err(_)) => ("is not a valid address", "write a / or # in a password as %2F or %23".to_owned()),
            ("file", Ok(url)) => match url.to_file_path() {
                Ok(path) => return Target::Local(path),
                Err(()) => ("names another host", "a local path has three slashes, as in file:///tmp/log".to_owned()),
            },
            ("http" | "https", Ok(url)) => return Target::Remote(history::locate(url, name, &self.network)),
            (scheme, Ok(url)) => match Cloud::of(scheme) {
                Some(_) if url.password().is_some() || url.query().is_some() => {
                    ("holds credentials or a query", "give credentials in the environment".to_owned())
                }
                Some(cloud) => return Target::Remote(self.in_bucket(cloud, &url, address.trim())),
                None => ("is of a kind that spillcast cannot read", KINDS.to_owned()),
            },
        };
        let message = format!("{name} {problem}");
        Target::Remote(Arc::new(Refused { name, why: Box::new(move || Error::input(&message).help(help.clone())) }))
    }

    fn in_bucket(&mut self, cloud: Cloud, url: &Url, address: &str) -> Input {
        let root = format!("{}://{}", url.scheme(), url.authority());
        let new = || Arc::new(Bucket::new(cloud, url.authority(), shown(&root), self.network.clone()));
        // Hadoop and the clouds' own tools take a key as it is written, without percent escapes.
        let key = address.splitn(4, '/').nth(3).unwrap_or_default();
        self.buckets.entry(root.clone()).or_insert_with(new).object(key)
    }
}

const KINDS: &str = "give a path, or an address that starts with file://, s3://, gs://, abfss://, http:// or https://";

/// The one line that copies a log, be it a file or a folder, to where it can be read.
fn fetch_first(copy: &str, address: &str) -> String {
    format!("run `{copy} {} ./log && simulate ./log`", shell_words::quote(address))
}
