//! Seeded inputs, written once into a scratch folder.

use std::{
    env,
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

    /// The zstd log in `SPILLCAST_LOG`, or else a generated one.
    pub fn real_log(&self) -> PathBuf {
        let generated = || self.log(Large { tasks: 20_000, ..Large::default() });
        env::var_os("SPILLCAST_LOG").map_or_else(generated, |log| fs::canonicalize(log).unwrap())
    }

    /// 50 TiB in 172,000 tasks, on 200 executors.
    pub fn huge_sort(&self) -> PathBuf {
        let spark =
            "spark = { executor = { instances = 200, cores = 4, memory = '16g' }, sql.shuffle.partitions = 8000 }";
        self.scenario(
            "sort-50t",
            &format!("{spark}\ndata.e.size = '50t'\nstage = [{{ read = 'e', operators = ['sort'] }}]"),
        )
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

    /// Two cached datasets of so many blocks in all, that evict each other. An executor holds about 2,400.
    pub fn blocks(&self, blocks: u32, executors: u32) -> PathBuf {
        let data = format!("{{ size = '{}k', splits = {}, cache = true }}", u64::from(blocks) * 1024, blocks / 2);
        let spark = format!("spark.executor = {{ instances = {executors}, cores = 4, memory = '8g' }}");
        let jobs = "{ stage = [{ scan = 'a' }] }, { stage = [{ scan = 'b' }] }";
        self.scenario(
            &format!("blocks-{blocks}-{executors}"),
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

    /// So many executors with all their slots busy, each sorting as much.
    pub fn sort(&self, executors: u32) -> PathBuf {
        let spark = format!("spark.executor = {{ instances = {executors}, cores = 4, memory = '4g' }}");
        let data = format!("data.t = {{ size = '{}g', splits = {} }}", executors * 10, executors * 50);
        let stage = "stage = [{ scan = 't', operators = ['sort'] }]";
        self.scenario(&format!("sort-{executors}"), &format!("{spark}\n{data}\n{stage}"))
    }

    /// A quarter of the executors are lost one by one, with their cached blocks and map output.
    pub fn losses(&self, losses: u32) -> PathBuf {
        let spark = format!("spark.executor = {{ instances = {}, cores = 4, memory = '8g' }}", losses * 4);
        let loss = |number| format!("{{ at = {} }}", 10.0 + 100.0 * f64::from(number) / f64::from(losses));
        let cluster = format!("cluster.losses = [{}]", (0..losses).map(loss).collect::<Vec<_>>().join(", "));
        let (size, splits, minutes) = (losses * 20, losses * 1000, losses * 36);
        let data =
            format!("data.t = {{ size = '{size}g', splits = {splits}, cache = true, compute_time = '{minutes}m' }}");
        self.scenario(&format!("losses-{losses}"), &format!("{spark}\n{cluster}\n{data}\nstage = [{{ read = 't' }}]"))
    }

    /// Jobs that are all submitted at once, to a few FAIR pools.
    pub fn fair_jobs(&self, jobs: u32) -> PathBuf {
        let job = |number| format!("[[job]]\nafter = []\npool = 'p{}'\nstage = [{{ scan = 't' }}]\n", number % 7);
        let head =
            "spark = { scheduler.mode = 'FAIR', executor.instances = 40 }\ndata.t = { size = '1g', splits = 10 }";
        self.scenario(&format!("jobs-{jobs}"), &format!("{head}\n{}", (0..jobs).map(job).collect::<String>()))
    }

    fn scenario(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder().join(format!("{name}.toml"));
        fs::write(&path, text).unwrap();
        path
    }
}
