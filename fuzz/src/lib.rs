//! libFuzzer over the targets of the seeded tests.

#[path = "../../tests/it/fuzz/targets.rs"]
pub mod targets;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// Puts a target's seeds in the folder that `run` names as the corpus.
pub fn sow(target: &targets::Target) {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let corpus = PathBuf::from(env::var_os("SPILLCAST_CORPUS").expect("start a target with fuzz/run"));
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in (target.seeds)(&here.join("..")).iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
}

/// Takes turns with libFuzzer's own mutations, which seldom make an extreme number in decimal.
pub fn mutate(buffer: &mut [u8], length: usize, most: usize, seed: u32) -> usize {
    if seed.is_multiple_of(2) {
        return libfuzzer_sys::fuzzer_mutate(buffer, length, most);
    }
    let mut mutant = targets::damage(&buffer[..length], seed.into());
    mutant.truncate(most);
    buffer[..mutant.len()].copy_from_slice(&mutant);
    mutant.len()
}

/// Makes a program that fuzzes one of the [`targets`].
#[macro_export]
macro_rules! fuzz {
    ($target:ident) => {
        use $crate::targets::$target;

        libfuzzer_sys::fuzz_target!(init: $crate::sow(&$target), |input: &[u8]| {
            $target.answers(input);
        });
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], length: usize, most: usize, seed: u32| {
            $crate::mutate(buffer, length, most, seed)
        });
    };
}
