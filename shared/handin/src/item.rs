//! Defines one entry of a hand-in, which may become a file of the submission.

use crate::location::Location;

#[derive(Clone)]
pub struct Item {
    /// Its path from the folder or archive that is being looked at.
    pub name: String,
    /// Its path as it was handed in, through any archives, which is how messages call it.
    pub origin: String,
    pub location: Location,
}

impl Item {
    /// `around` is the origin of the archive that holds the entry, with a slash, or empty.
    pub fn new(around: &str, (name, location): (String, Location)) -> Self {
        Self { origin: format!("{around}{name}"), name, location }
    }

    /// Returns the origin of one of the folders around the item.
    pub fn origin_of(&self, folder: &str) -> &str {
        self.origin.strip_suffix(&self.name[folder.len()..]).unwrap_or(&self.origin)
    }
}
