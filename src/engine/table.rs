//! Executors, tasks and nodes go by 32-bit numbers, which keep events and records small.

use std::ops::{Deref, Index, IndexMut};

/// A list that such a number indexes.
pub struct Table<T>(Vec<T>);

impl<T> Table<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The number that the next item gets.
    pub fn next_id(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn push(&mut self, item: T) {
        self.0.push(item);
    }
}

impl<T> FromIterator<T> for Table<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(Vec::from_iter(items))
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.0[id as usize]
    }
}

impl<T> IndexMut<u32> for Table<T> {
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.0[id as usize]
    }
}
