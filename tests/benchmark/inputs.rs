//! Seeded inputs, written once into a scratch folder.

use std::{
    fs::{self, File},
    io::BufWriter,
    path::{Path, PathBuf},
};

use crate::logs::Large;

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Inputs(tempfile::TempDir);

impl Inputs {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn log(&self, large: Large) -> PathBuf {
        let Large { seed, tasks, stages, executors, plan_nodes, .. } = large;
        let path = self.folder().join(format!("log-{seed}-{tasks}-{stages}-{executors}-{plan_nodes}.zstd"));
        if !path.exists() {
            // Level 1 is Spark's.
            let encoder = zstd::Encoder::new(File::create(&path).unwrap(), 1).unwrap().auto_finish();
            large.write(BufWriter::new(encoder)).unwrap();
        }
        path
    }

    /// A folder of small logs.
    pub fn fleet(&self, logs: u64) -> PathBuf {
        let folder = self.folder().join("fleet");
        fs::create_dir_all(&folder).unwrap();
        for seed in 0..logs {
            let log = self.log(Large { seed, tasks: 100, stages: 5, executors: 4, ..Large::default() });
            fs::rename(log, folder.join(format!("app-{seed}.zstd"))).unwrap();
        }
        folder
    }

    /// Two cached datasets of so many blocks in all, each twice the size of memory, that evict each other.
    pub fn blocks(&self, blocks: u32) -> PathBuf {
        let data = format!("{{ size = '{}k', splits = {}, cache = true }}", u64::from(blocks) * 1024, blocks / 2);
        let spark = format!(
            "spark = {{ executor.instances = {}, executor.cores = 4, executor.memory = '8g' }}",
            blocks / 10_000
        );
        let jobs = "{ stage = [{ scan = 'a' }] }, { stage = [{ scan = 'b' }] }";
        self.scenario(
            &format!("blocks-{blocks}"),
            &format!("{spark}\ndata = {{ a = {data}, b = {data} }}\njob = [{jobs}, {jobs}]"),
        )
    }

    /// One task that spills about so many times.
    pub fn spills(&self, spills: u32) -> PathBuf {
        let data = format!("data.t = {{ size = '{}m', splits = 1 }}", u64::from(spills) * 240);
        let stage = "stage = [{ scan = 't', operators = ['sort'] }]";
        self.scenario(
            &format!("spills-{spills}"),
            &format!("spark.unsafe.sorter.spill.merge.factor = 50\n{data}\n{stage}"),
        )
    }

    fn scenario(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder().join(format!("{name}.toml"));
        fs::write(&path, text).unwrap();
        path
    }
}
