//! The space that the tuner searches: knobs, each with a few levels.

use super::{Tuning, knobs};
use crate::{
    Bytes,
    settings::{Key, keys},
    study::{Values, subject::switch_off_heap},
};

/// What a value that is not round must save.
const UNROUND_PENALTY: f64 = 1.004;

/// A level on each knob.
pub(super) type Position = Vec<usize>;

pub(super) struct Space {
    /// The first is the ladder: the long one, along which cost is traded for room.
    pub knobs: Vec<Knob>,
    /// Where the knobs begin that change an executor's size.
    sizing: usize,
    /// Changes that hold at every position.
    pub fixed: Values,
}

pub(super) struct Knob {
    /// Line by line, and each line by rising amount.
    pub levels: Vec<Level>,
    /// The level that changes nothing, or the nearest to that.
    pub today: usize,
    /// The level that leaves each task the most room.
    pub roomiest: usize,
}

#[derive(Clone, Default)]
pub(super) struct Level {
    pub changes: Values,
    /// The levels of one line differ in their amount alone: of one setting, or of executors of one size.
    pub line: usize,
    pub amount: f64,
    /// What the ladder's amount should be in proportion to.
    pub weight: f64,
    /// Whether it lies between the round values, which are tried first.
    pub is_fine: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Up,
    Down,
}

impl Level {
    pub fn new(changes: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let changes = changes.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Self { changes, weight: 1.0, ..Self::default() }
    }
}

impl Knob {
    /// Today's level and then the others, of which the last is the roomiest if `last_is_roomiest`.
    pub fn of(others: impl IntoIterator<Item = Level>, last_is_roomiest: bool) -> Self {
        let others = others.into_iter().filter(|level| !level.changes.is_empty());
        let levels: Vec<_> = [Level::new([])].into_iter().chain(others).collect();
        Self { today: 0, roomiest: if last_is_roomiest { levels.len() - 1 } else { 0 }, levels }
    }

    /// Amounts, each with whether it is fine, and their changes.
    pub fn ladder(
        mut amounts: Vec<(u64, bool)>,
        today: u64,
        changes: impl Fn(u64) -> Vec<(&'static str, String)>,
    ) -> Self {
        amounts.sort_unstable();
        amounts.dedup_by_key(|(amount, _)| *amount);
        let level = |(amount, is_fine)| Level { amount: amount as f64, is_fine, ..Level::new(changes(amount)) };
        let levels: Vec<_> = amounts.into_iter().map(level).collect();
        let mut ladder = Self { today: 0, roomiest: levels.len() - 1, levels };
        ladder.today = ladder.nearest(today as f64);
        ladder
    }

    /// Puts the levels in order. Unless they state their amounts, the values of one setting make a line, and any others
    /// a line each.
    fn ordered(mut self, tuning: &Tuning<'_>) -> Option<Self> {
        let name = self.levels.last()?.changes.keys().next()?.clone();
        let today = tuning.subject.value_of(Key::named(&name)?, &tuning.today.settings);
        let value = |level: &Level| match level.changes.get(&name) {
            Some(value) if level.changes.len() == 1 => amount(value),
            None if level.changes.is_empty() => amount(today.as_deref()?),
            _ => None,
        };
        if self.levels[self.today].amount == 0.0 {
            let values: Option<Vec<_>> = self.levels.iter().map(value).collect();
            for (index, level) in self.levels.iter_mut().enumerate() {
                (level.line, level.amount) = values.as_ref().map_or((index, 0.0), |values| (0, values[index]));
            }
        }
        let roomiest = self.levels[self.roomiest].changes.clone();
        self.levels.sort_by(|a, b| a.line.cmp(&b.line).then(a.amount.total_cmp(&b.amount)));
        self.today = self.levels.iter().position(|level| level.changes.is_empty())?;
        self.roomiest = self.levels.iter().position(|level| level.changes == roomiest)?;
        Some(self)
    }

    pub fn is_in_line(&self, one: usize, other: usize) -> bool {
        self.levels[one].line == self.levels[other].line
    }

    /// The levels of its line to one side of a level, the nearest first.
    pub fn beyond(&self, from: usize, direction: Direction, with_fine: bool) -> Vec<usize> {
        let is_wanted = |level: &usize| self.is_in_line(from, *level) && (with_fine || !self.levels[*level].is_fine);
        match direction {
            Direction::Up => (from + 1..self.levels.len()).filter(is_wanted).collect(),
            Direction::Down => (0..from).rev().filter(is_wanted).collect(),
        }
    }

    /// The ways to turn it from a level, each a list of levels in the order in which to try them: along its own line,
    /// along each other from the same amount, and back to today's.
    pub fn turns(&self, from: usize, with_fine: bool) -> Vec<Vec<usize>> {
        let along = |from, with_fine| [Direction::Down, Direction::Up].map(|way| self.beyond(from, way, with_fine));
        let mut turns = [along(from, false).to_vec(), vec![vec![self.today]]].concat();
        turns.extend(along(from, true).into_iter().filter(|_| with_fine));
        let others: Vec<_> = (0..self.levels.len())
            .filter(|level| !self.is_in_line(from, *level) && !self.levels[*level].is_fine)
            .collect();
        for line in others.chunk_by(|a, b| self.is_in_line(*a, *b)) {
            let (below, above) =
                line.split_at(line.partition_point(|it| self.levels[*it].amount <= self.levels[from].amount));
            turns.push(below.iter().rev().copied().collect());
            turns.extend((with_fine || below.is_empty()).then(|| above.to_vec()));
        }
        turns.sort();
        turns.dedup();
        turns.retain(|levels| levels.first().is_some_and(|first| *first != from));
        turns
    }

    /// A level well on the way to the roomiest. The far end of a partition count is slow to simulate.
    fn roomier(&self, from: usize) -> usize {
        let (direction, most) = if self.roomiest < from { (Direction::Down, 3) } else { (Direction::Up, 5) };
        let on_the_way = self.beyond(from, direction, false).into_iter().take(most).next_back();
        if self.roomiest == self.today {
            from
        } else {
            on_the_way.filter(|_| from != self.roomiest).unwrap_or(self.roomiest)
        }
    }

    /// The round level nearest to an amount.
    fn nearest(&self, amount: f64) -> usize {
        let distance = |level: &usize| (self.levels[*level].amount - amount).abs();
        let round = (0..self.levels.len()).filter(|level| !self.levels[*level].is_fine);
        round.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    }
}

impl Space {
    /// The user's own grid.
    pub fn of_axes(tuning: &Tuning<'_>) -> Self {
        let knobs = tuning.options.axes.iter().map(|axis| {
            let mut axis = axis.clone();
            axis.find_today(&tuning.subject, &tuning.today.settings);
            // An overhead that follows the heap is changed by being fixed, even at today's size.
            let follows_heap = Key::named(&axis.key) == Some(keys::EXECUTOR_OVERHEAD)
                && tuning.today.settings.container.is_some_and(|rules| rules.fixed_overhead.is_none());
            let today = axis.todays_index().filter(|_| !follows_heap);
            let level = |(index, value): (usize, &String)| {
                let mut changes = Values::from_iter((today != Some(index)).then(|| (axis.key.clone(), value.clone())));
                switch_off_heap(&mut changes);
                Level { changes, ..Level::new([]) }
            };
            Knob { levels: axis.values.iter().enumerate().map(level).collect(), today: 0, roomiest: 0 }
        });
        Self { knobs: knobs.collect(), sizing: 0, fixed: Values::new() }
    }

    /// Every setting that matters to this job, around the heap.
    pub fn of_settings(tuning: &Tuning<'_>) -> Self {
        let mut space = Self::around(tuning, knobs::heaps(tuning), knobs::fixed_overhead(tuning));
        space.add(tuning, knobs::executor_size(tuning));
        space
    }

    /// A ladder, and the knobs that leave an executor's size alone.
    pub fn around(tuning: &Tuning<'_>, ladder: Knob, fixed: Values) -> Self {
        let mut space = Self { knobs: vec![ladder], sizing: 0, fixed };
        space.add(
            tuning,
            knobs::partitions(tuning).into_iter().chain([knobs::broadcasts(tuning)]).chain(knobs::fractions(tuning)),
        );
        space.sizing = space.knobs.len();
        space
    }

    fn add(&mut self, tuning: &Tuning<'_>, knobs: impl IntoIterator<Item = Knob>) {
        let allowed = |name: &String| {
            Key::named(name)
                .inspect(|key| debug_assert!(knobs::TUNED.contains(key), "{} is not listed as tuned", key.name))
                .filter(|key| tuning.today.settings.can_change(key))
                .is_some_and(|key| !tuning.options.keeps(key) && key.name_in(tuning.today.settings.version).is_some())
        };
        for mut knob in knobs {
            knob.levels.retain(|level| level.changes.keys().all(allowed));
            knob.roomiest = if knob.roomiest > 0 { knob.levels.len() - 1 } else { 0 };
            self.knobs.extend((knob.levels.len() > 1).then_some(knob).and_then(|knob| knob.ordered(tuning)));
        }
    }

    /// One knob alone may show no gain: AQE packs more partitions together again, unless its size falls too.
    pub fn with_smaller_tasks(&self, from: &Position) -> Position {
        let level = |(index, (knob, level)): (usize, (&Knob, &usize))| {
            if (1..self.sizing).contains(&index) { knob.roomier(*level) } else { *level }
        };
        self.knobs.iter().zip(from).enumerate().map(level).collect()
    }

    /// A position with one knob turned, and the ladder where that should leave it.
    pub fn turned(&self, from: &Position, knob: usize, level: usize) -> Position {
        let (ladder, levels) = (&self.knobs[0], &self.knobs[knob].levels);
        let (mut at, factor) = (moved(from, knob, level), levels[level].weight / levels[from[knob]].weight);
        if factor != 1.0 {
            at[0] = ladder.nearest(ladder.levels[from[0]].amount * factor);
        }
        at
    }

    /// A position with the least overhead that is as much as `wanted`, if that is another one.
    pub fn with_overhead(&self, at: &Position, wanted: Bytes) -> Option<Position> {
        let is_overhead = |name: &String| Key::named(name) == Some(keys::EXECUTOR_OVERHEAD);
        let sets_it = |knob: &Knob| knob.levels.last().is_some_and(|level| level.changes.keys().any(is_overhead));
        let knob = self.knobs.iter().position(sets_it)?;
        let levels = &self.knobs[knob].levels;
        let least = levels.iter().find(|level| level.amount >= wanted.0 as f64)?.amount;
        // Of two with today's amount, the later one fixes it, where the earlier lets it follow the heap.
        let level = levels.iter().rposition(|level| level.amount == least)?;
        (level != at[knob]).then(|| moved(at, knob, level))
    }

    /// The factor that a position must save for its odd values.
    pub fn penalty(&self, at: &[usize]) -> f64 {
        let fine = self.knobs.iter().zip(at).filter(|(knob, level)| knob.levels[**level].is_fine);
        fine.map(|_| UNROUND_PENALTY).product()
    }

    pub fn conf(&self, at: &[usize]) -> Values {
        let levels = self.knobs.iter().zip(at).flat_map(|(knob, level)| &knob.levels[*level].changes);
        self.fixed.iter().chain(levels).map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

pub(super) fn moved(at: &Position, knob: usize, level: usize) -> Position {
    let mut at = at.clone();
    at[knob] = level;
    at
}

/// A count, fraction or size above zero, as a number.
pub(super) fn amount(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| Some(text.parse::<Bytes>().ok()?.0 as f64)).filter(|amount| *amount > 0.0)
}
