//! Turns a student's files into those of a submission, for the command line and for uploads alike.
//!
//! Every hand-in follows the same path. `listing` names its entries without reading them, `search`
//! drops the leftovers of tools and finds the work among folders and archives, and `work` reads
//! the files that remain. An error from any of them means that the student gets no score.
//!
//! This crate must not know git, an LMS, or a fleet.

pub mod archive;
mod compression;
pub mod encoding;
mod files;
pub mod item;
pub mod layout;
mod leftovers;
pub mod listing;
pub mod location;
mod mentions;
mod node_packages;
pub mod notes;
mod outside;
mod own_folder;
pub mod paths;
mod products;
mod renamed;
mod request;
pub mod search;
pub mod work;
mod work_folder;

pub use self::request::{Sender, Target};
