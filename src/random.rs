//! Random draws. Each sequence is a function of a seed, a purpose and a stable id, so that two runs differ by
//! their settings alone.

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use rand_distr::StandardNormal;

/// What a sequence is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// The sizes of partitions that a law describes.
    Sizes,
    /// Where heavy keys hash to.
    Keys,
    /// How fast each task runs.
    Pace,
    /// Offers, wake-ups and replicas' peers.
    Placement,
}

/// One replica's source of sequences.
#[derive(Clone, Copy, Default)]
pub struct Seed {
    pub seed: u64,
    pub replica: u32,
}

impl Seed {
    pub fn draws(self, purpose: Purpose, id: u64) -> Draws {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8..12].copy_from_slice(&self.replica.to_le_bytes());
        key[12] = purpose as u8;
        let mut rng = ChaCha8Rng::from_seed(key);
        rng.set_stream(id);
        Draws(rng)
    }
}

/// One sequence.
pub struct Draws(ChaCha8Rng);

impl Draws {
    /// A number below `bound`, which is not zero.
    pub fn below(&mut self, bound: usize) -> usize {
        if bound == 1 { 0 } else { self.0.random_range(0..bound as u32) as usize }
    }

    /// A log-normal factor whose mean is 1. `libm` gives the same bits on every platform.
    pub fn factor(&mut self, sigma: f64) -> f64 {
        let normal: f64 = self.0.sample(StandardNormal);
        libm::exp(sigma * (normal - sigma / 2.0))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }
}
