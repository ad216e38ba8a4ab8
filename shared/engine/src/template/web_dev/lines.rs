//! Finds the line number of a byte offset.

pub struct Lines {
    breaks: Vec<usize>,
}

impl Lines {
    pub fn of(text: &str) -> Self {
        Self { breaks: text.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    pub fn at(&self, offset: usize) -> usize {
        1 + self.breaks.partition_point(|&end| end < offset)
    }
}
