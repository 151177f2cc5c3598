//! Takes in the runs of one job, oldest first as far as it can, and gives the job that they show together.

use super::{
    bounds::{self, Bounds},
    evidence::{self, FLOOR_RUNS},
    growth::{self, DEPARTURE, Growth},
    lessons,
    likeness::Likeness,
    lineage::{Outline, Place},
    record, rounded,
    run::{Model, Run},
    size::{self, Tables, bytes_of},
    timing,
};
use crate::{
    Result,
    layout::Layout,
    scenario::format::{Contention, Count, Departure, Ledger, ObservedRun, ObservedStage, PastRun, ScenarioFile, Size},
    settings::Settings,
};

/// A ledger lists so many runs: over a year of daily ones.
const MOST_RUNS: usize = 400;
/// A run with less than this share of the data says too little of the job to stand for it.
const LEAST_SHARE: f64 = 0.125;
/// After so many such runs in a row, the job has shrunk.
const SMALL_RUNS: usize = 31;
/// An input departs from those of at least so many runs.
const FEWEST_INPUTS: usize = 5;

#[derive(Default)]
pub struct Learner {
    ledger: Ledger,
    growth: Growth,
    bounds: Bounds,
    /// The job of the latest run that shows all of it, under the settings of the very latest.
    base: Option<Base>,
    /// That of the same run.
    likeness: Option<Likeness>,
}

#[derive(Clone)]
pub struct Base {
    model: Model,
    /// The input that its figures are stated for.
    input: f64,
    /// Whether it is the job of the file that is being updated, with whatever was edited there.
    pub is_stored: bool,
}

impl Base {
    pub fn stored(mut model: Model) -> Self {
        let ledger = std::mem::take(&mut model.head.history);
        let input = ledger.stated_input.or(ledger.runs.last().map(|run| run.input));
        Self { input: input.map_or_else(|| Tables::of(&model.job).bytes(1.0), f64::from), model, is_stored: true }
    }

    /// Keeps its stages, and takes the name, the settings and the outcome of a later run.
    fn stand_for(&mut self, later: &Model) {
        let Model { job, head } = &mut self.model;
        // Its times stay those of its own cluster.
        let own_cores = timing::cores(job).map(|cores| Contention { cores: Count(cores), power: 0.0, fewest: None });
        job.cluster.contention = job.cluster.contention.or(own_cores);
        job.conf = later.job.conf.clone();
        job.stages.iter_mut().flat_map(|stage| &mut stage.observed).for_each(|it| *it = ObservedStage::default());
        head.name.clone_from(&later.head.name);
        let lower_bound = head.observed.as_ref().is_some_and(|own| own.lower_bound);
        head.observed = later.head.observed.clone().map(|run| {
            // What else goes wrong as a run dies of memory follows from that.
            let other_failures = if run.failed_for_memory() { Vec::new() } else { run.other_failures };
            ObservedRun { lower_bound, other_failures, ..run }
        });
    }
}

impl Learner {
    /// Goes on from a stored history, whose latest run is `run`.
    pub fn resume(stored: Model, run: Run) -> Result<Self> {
        let mut learner = Self::default();
        let mut ledger = stored.head.history.clone();
        if ledger.runs.len() <= 1 && ledger.stated_input.is_none() {
            // The file of one run holds all that there is to know of it.
            learner.add(run)?;
        } else {
            learner.growth = Growth::new(std::mem::take(&mut ledger.fits));
            learner.bounds = Bounds::of(&mut ledger);
            learner.growth.resume(&Outline::of(&stored.job).counts);
            (learner.ledger, learner.likeness) = (ledger, Some(run.likeness));
        }
        learner.base = Some(Base::stored(stored));
        Ok(learner)
    }

    pub fn runs(&self) -> &[PastRun] {
        &self.ledger.runs
    }

    /// A run that was not fitted adds its size and its counts. One that was is also predicted, and adds its evidence.
    pub fn add(&mut self, run: Run) -> Result<()> {
        let place = self.ledger.runs.partition_point(|past| past.started <= run.observed.started);
        let age = (self.ledger.runs.len() - place) as u64;
        let (outline, input) = (Outline::of(run.job()), self.input_of(&run));
        let mut past = row(&run, input);
        self.resize_deaths(&run);
        if let Some(model) =
            run.model().filter(|_| age == 0 && self.base.as_ref().is_some_and(|base| base.model.is_whole()))
        {
            past.predicted = record::predict(self.model(false), &model.job.conf, past.input.bytes())?;
        }
        if run.is_whole() {
            let surprise = self.growth.add(run.job(), &outline.counts, input, age == 0);
            past.departure = surprise.departure.or_else(|| self.outgrown(&run, &outline).filter(|_| age == 0));
            past.excess = surprise.excess;
        }
        if place == 0 {
            self.ledger.first_settings = run.job().conf.shown().map(|(key, value)| format!("{key}={value}")).collect();
        }
        if age == 0 {
            self.ledger.age();
            let is_changed =
                run.is_whole() && self.likeness.as_ref().is_some_and(|it| it.plan() != run.likeness.plan());
            if is_changed || past.departure.is_some() {
                self.ledger.proofs.clear();
            }
        }
        let was_foreseen = past.predicted.as_ref().is_some_and(|it| it.out_of_memory.is_some());
        self.ledger.runs.insert(place, past);
        self.ledger.runs.drain(..self.ledger.runs.len().saturating_sub(MOST_RUNS));
        let Some(model) = run.model() else { return Ok(()) };
        if run.ran_out_of_memory() && age <= FLOOR_RUNS {
            self.ledger.add_death(&run.log, model, input, age, was_foreseen);
        } else if run.is_whole() && !run.ran_out_of_memory() {
            self.ledger.add_pass(&run.log, model, &outline, input, age);
            self.bounds.add(&run.log, &model.job, &outline, age == 0);
        }
        self.rebase(run, input, age == 0);
        Ok(())
    }

    /// A run that stopped early has not met all its tables, so it is sized by those that it has.
    fn input_of(&self, run: &Run) -> f64 {
        let whole = self.base.as_ref().filter(|base| !run.is_whole() && base.model.is_whole());
        whole.map_or(run.input, |base| (base.input * size::beside(run.job(), &base.model.job)).round())
    }

    /// The runs that died before any was whole are sized by the first that is.
    fn resize_deaths(&mut self, run: &Run) {
        let Some(base) = self.base.as_mut().filter(|base| !base.model.is_whole() && run.is_whole()) else { return };
        let input = (run.input * size::beside(&base.model.job, run.job())).round();
        let factor = input / std::mem::replace(&mut base.input, input).max(1.0);
        let of_runs =
            self.ledger.runs.iter_mut().filter(|past| past.out_of_memory.is_some()).map(|past| &mut past.input);
        let inputs = of_runs.chain(self.ledger.floors.iter_mut().map(|floor| &mut floor.input));
        inputs.for_each(|input| input.0 = (input.0 * factor).round());
    }

    /// An input far above any before it.
    fn outgrown(&self, run: &Run, outline: &Outline) -> Option<Departure> {
        let (runs, job) = (&self.ledger.runs, run.job());
        let times = run.input / runs.iter().map(|past| past.input.0).fold(1.0, f64::max);
        let scans = outline.counts.iter().filter_map(|count| match count.place {
            Place::Source(data) => Some((bytes_of(&job[data]), count.stage)),
            _ => None,
        });
        let (_, stage) = scans.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let departure =
            Departure { stage: job[stage].name.clone(), figure: "input".to_owned(), times: rounded(times, 2) };
        (runs.len() >= FEWEST_INPUTS && times > DEPARTURE).then_some(departure)
    }

    /// Decides whose stages stand for the job from now on.
    fn rebase(&mut self, run: Run, input: f64, is_latest: bool) {
        let likeness = run.likeness.clone();
        let Some(model) = run.into_model() else { return };
        let mut new = Base { model, input, is_stored: false };
        let Some(old) = &mut self.base else {
            (self.base, self.likeness) = (Some(new), Some(likeness));
            return;
        };
        let recent = self.ledger.runs.iter().rev().take(SMALL_RUNS).map(|past| past.input.0).fold(0.0, f64::max);
        let is_telling = new.model.is_whole() && input >= old.input.min(recent) * LEAST_SHARE;
        match (is_latest, old.model.is_whole()) {
            (true, true) if !is_telling => return old.stand_for(&new.model),
            (true, _) => {}
            (false, false) if new.model.is_whole() => new.stand_for(&old.model),
            (false, _) => return,
        }
        (self.base, self.likeness) = (Some(new), Some(likeness));
    }

    pub fn base(&self) -> Option<&Base> {
        self.base.as_ref()
    }

    /// Has the stages of `base` stand for the job, in place of the latest run's.
    pub fn keep(&mut self, mut base: Base) {
        self.base.iter().for_each(|latest| base.stand_for(&latest.model));
        self.base = Some(base);
    }

    /// The job with all that the runs show. `is_final` if it is for users, who are told what that is.
    pub fn model(&self, is_final: bool) -> Model {
        let Base { mut model, input, .. } = self.base.clone().expect("a learner is asked once it has a fitted run");
        let (outline, ledger) = (Outline::of(&model.job), &self.ledger);
        let mut learnt = Vec::new();
        if let Some(doubt) = self.growth.apply(&mut model.job, &outline.counts, input) {
            model.head.uncertainty.growth = Some(doubt);
            learnt.push(lessons::growth(&ledger.runs, &growth::of_tables(&model.job)));
        }
        for proof in ledger.proofs.iter().filter(|proof| evidence::apply(proof, &mut model, &outline, input)) {
            learnt.push(lessons::proof(proof));
        }
        learnt.extend(ledger.floors.iter().map(lessons::floor));
        learnt.extend(lessons::spills(&self.bounds.apply(&mut model.job, &outline)));
        model.head.uncertainty.time = bounds::of_time(&ledger.runs);
        model.head.uncertainty.spill = bounds::of_spill(&ledger.runs);
        let cores = model.job.cluster.contention.map(|it| it.cores).or(timing::cores(&model.job).map(Count));
        if let Some(((power, ends), cores)) = timing::contention(&ledger.runs).zip(cores) {
            model.job.cluster.contention = Some(Contention { cores, power, fewest: ends[0].cores });
            model.head.uncertainty.scaling = bounds::of_scaling(ends);
            learnt.push(lessons::contention(power, ends));
        }

        let tables = Tables::of(&model.job);
        let scale = |size: Size| rounded(tables.scale(size.0.max(1.0) / input.max(1.0)), 6).max(1e-6);
        let latest = ledger.runs.last().map_or(Size(input), |run| run.input);
        model.head.scale = Some(scale(latest)).filter(|scale| *scale != 1.0);
        let mut floors = ledger.floors.clone();
        floors.iter_mut().for_each(|floor| floor.scale = scale(floor.input));
        let stated_input = Some(Size(input));
        model.head.history = Ledger { floors, stated_input, ..Ledger::default() };
        if is_final {
            self.complete(&mut model.head, learnt);
        }
        model
    }

    /// Adds all that a later update needs.
    fn complete(&self, head: &mut ScenarioFile, mut learnt: Vec<String>) {
        let (runs, plan) = (self.ledger.runs.clone(), self.likeness.as_ref().map(Likeness::plan).unwrap_or_default());
        if runs.len() == 1 {
            head.history = Ledger { runs, plan, ..Ledger::default() };
            return;
        }
        learnt.extend(lessons::over_time(&runs, head.uncertainty.time));
        let Ledger { floors, stated_input, .. } = std::mem::take(&mut head.history);
        let (fits, written) = (self.growth.fits(), String::new());
        head.history = Ledger { learnt, floors, stated_input, fits, plan, written, ..self.ledger.clone() };
        self.bounds.store(&mut head.history);
    }
}

fn row(run: &Run, input: f64) -> PastRun {
    let (job, observed) = (run.job(), &run.observed);
    let settings = Settings::resolve(&job.conf).ok();
    PastRun {
        log: run.log.clone(),
        id: observed.application_id.clone(),
        started: observed.started,
        input: Size(input),
        settings: evidence::settings(job),
        heap: settings.as_ref().and_then(|settings| Layout::new(settings).ok()).map(|layout| layout.heap.into()),
        cores: settings.as_ref().and_then(Settings::static_cores).map(Count),
        out_of_memory: run.ran_out_of_memory().then_some(true),
        spill: observed.memory_spill,
        duration: observed.duration,
        work: run.model().filter(|_| run.is_whole() && !run.ran_out_of_memory()).map(|_| timing::work(job)),
        ..PastRun::default()
    }
}
