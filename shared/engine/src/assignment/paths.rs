//! Gives each test a unique key, under which it appears in a score vector or a comparison.

use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct UniquePaths {
    taken: HashSet<String>,
    last_number: HashMap<String, usize>,
}

impl UniquePaths {
    /// Returns the path itself the first time, and later the path with `#2`, `#3` and so on.
    pub fn claim(&mut self, path: String) -> String {
        let mut key = path.clone();
        while !self.taken.insert(key.clone()) {
            let number = self.last_number.entry(path.clone()).or_insert(1);
            *number += 1;
            key = format!("{path}#{number}");
        }
        key
    }
}
