//! The threads of the long commands.

use crate::{Error, Result, Stop};

#[derive(clap::Args)]
pub struct ThreadArgs {
    /// How many threads to use; the result is the same on any number [default: one for each processor]
    #[arg(long, short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl ThreadArgs {
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        // A call from Python comes in a pool already.
        if self.threads.is_none() && rayon::current_thread_index().is_some() {
            return work();
        }
        let (pool, stop) = (rayon::ThreadPoolBuilder::new(), Stop::heeded());
        let pool = pool.num_threads(self.threads.unwrap_or(0).into()).start_handler(move |_| stop.heed()).build();
        pool.map_err(|cause| Error::input(format!("cannot start threads: {cause}")).help("lower --threads".to_owned()))?
            .install(work)
    }
}
