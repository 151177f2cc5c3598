//! `simulate layout`: where a process's memory goes under some settings.

use clap::Args;
use serde_json::json;

use super::{conf::ConfArgs, console::Console};
use crate::{Result, layout::Layout, settings::Settings};

#[derive(Args)]
pub struct LayoutArgs {
    #[command(flatten)]
    conf: ConfArgs,
}

pub fn run(args: &LayoutArgs, console: Console) -> Result<()> {
    let conf = args.conf.load()?;
    conf.check()?.iter().for_each(|warning| console.warn(warning));
    let layout = Layout::new(&Settings::resolve(&conf)?)?;
    console.answer(&json!({ "bytes": layout }), || format!("{layout:#?}"))
}
