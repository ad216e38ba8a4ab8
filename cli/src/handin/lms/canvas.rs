//! Splits the names in Canvas's download: `NAME_[LATE_]USERID_FILEID_ORIGINAL`.
//!
//! A group's name may end in a number, and the original name of a file may start with one. So
//! `a_1_2_3_b.py` can be user 2's `b.py` or user 1's `3_b.py`. The rest of the download and the
//! sizes of the numbers usually tell which. Where they do not, the entry is given to nobody.

use std::collections::{HashMap, HashSet};

use super::{Entry, Upload, is_number};

/// A longer run of numbers belongs to the file's own name.
const MAX_READINGS: usize = 4;
/// The ids of one reading must be this many powers of ten nearer to the usual ones to decide.
const CLEARLY_NEARER: f64 = 0.7;

/// One way to split an entry.
#[derive(Clone, Copy)]
struct Reading<'a> {
    upload: Upload<'a>,
    /// This is `None` for text or a link that was typed into Canvas.
    file_id: Option<&'a str>,
}

/// What the whole download tells of each of its entries.
#[derive(Default)]
struct Evidence<'a> {
    /// The name and the id in each entry that has only one reading.
    known_users: HashSet<(&'a str, &'a str)>,
    /// The median user id and file id of those entries, as powers of ten.
    usual_ids: Option<(f64, f64)>,
    /// How many readings have each file id.
    file_ids: HashMap<&'a str, usize>,
    /// The user ids that readings give to each name.
    users_by_name: HashMap<&'a str, HashSet<&'a str>>,
}

/// Tells whether a name can be one of Canvas's. Only the whole download tells whose it is.
pub fn canvas(entry: &str) -> Option<Upload<'_>> {
    readings(entry).first().map(|reading| reading.upload)
}

/// Reads every name that is one of Canvas's.
pub fn read_all<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, Entry<'a>> {
    let all = names.map(|name| (name, readings(name))).filter(|(_, found)| !found.is_empty());
    let all = Vec::from_iter(all);
    let evidence = Evidence::gather(&all);
    let entry = |(name, readings): (&'a str, Vec<Reading<'a>>)| {
        let entry = match evidence.likeliest(readings)[..] {
            [one, other, ..] => Entry::doubtful(name, one.upload, other.upload),
            ref only => only[0].upload.into(),
        };
        (name, entry)
    };
    all.into_iter().map(entry).collect()
}

impl<'a> Entry<'a> {
    fn doubtful(name: &'a str, one: Upload<'a>, other: Upload<'a>) -> Self {
        let doubt = format!(
            "{name} may be of the Canvas user {} or {}: rename it so that only two numbers stand \
             together, the user's id and the file's",
            one.id, other.id
        );
        let owner = &name[..other.student.len() + 1 + other.id.len()];
        Self { upload: Upload { id: owner, student: owner, ..one }, doubt: Some(doubt) }
    }
}

/// Returns each way to split the entry, from the shortest name of a student to the longest.
fn readings(entry: &str) -> Vec<Reading<'_>> {
    if entry.contains('/') {
        return Vec::new();
    }
    // With anonymous grading the entry starts with `[LATE_]anon_ID`.
    let on_time = entry.strip_prefix("LATE_").unwrap_or(entry);
    if let Some((id, rest)) = on_time.strip_prefix("anon_").and_then(|rest| rest.split_once('_')) {
        return Vec::from_iter(Reading::new(id, id, on_time != entry, rest));
    }
    let split_at = |(end, _): (usize, &str)| {
        let (id, rest) = entry[end + 1..].split_once('_').filter(|(id, _)| is_number(id))?;
        let name = &entry[..end];
        let student = name.strip_suffix("_LATE").or(name.strip_suffix("_late")).unwrap_or(name);
        let is_canvas_name =
            !student.contains(|letter: char| letter.is_uppercase() || letter == ' ');
        Reading::new(id, student, student != name, rest).filter(|_| is_canvas_name)
    };
    let mut all = Vec::from_iter(entry.match_indices('_').filter_map(split_at));
    // Only numbers can be taken for a part of the name, so the first word ends the readings.
    let name_length = all.first().map_or(0, |first| first.upload.student.len());
    all.retain(|reading| reading.upload.student[name_length..].split('_').skip(1).all(is_number));
    // A date is no pair of ids, and its other readings would hide that this is not Canvas's.
    let is_date = |reading: &Reading| {
        is_year(reading.upload.id) && reading.file_id.is_some_and(|id| id.len() <= 2)
    };
    all.truncate(if all.first().is_some_and(is_date) { 1 } else { MAX_READINGS });
    all.iter().find(|reading| reading.upload.is_late).map(|late| vec![*late]).unwrap_or(all)
}

impl<'a> Reading<'a> {
    /// `rest` is what follows the user's id.
    fn new(id: &'a str, student: &'a str, is_late: bool, rest: &'a str) -> Option<Self> {
        let file = match rest {
            "text.html" | "link.html" => None,
            _ => Some(rest.split_once('_').filter(|(file_id, _)| is_number(file_id))?),
        };
        let upload = Upload { id, student, is_late, file: file.map(|(_, name)| name) };
        Some(Self { upload, file_id: file.map(|(file_id, _)| file_id) })
    }

    fn ids(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [self.upload.id].into_iter().chain(self.file_id)
    }

    /// Returns the number that this reading takes for the end of a group's name.
    fn group_number(&self) -> Option<&'a str> {
        self.upload.student.rsplit_once('_').map(|(_, last)| last).filter(|last| is_number(last))
    }
}

impl<'a> Evidence<'a> {
    fn gather(all: &[(&'a str, Vec<Reading<'a>>)]) -> Self {
        let mut evidence = Self::default();
        let (mut users, mut files) = (Vec::new(), Vec::new());
        for (_, readings) in all {
            for &Reading { upload, file_id } in readings {
                evidence.users_by_name.entry(upload.student).or_default().insert(upload.id);
                if let Some(file_id) = file_id {
                    *evidence.file_ids.entry(file_id).or_default() += 1;
                }
                if readings.len() == 1 {
                    evidence.known_users.insert((upload.student, upload.id));
                    users.push(magnitude(upload.id));
                    files.extend(file_id.map(magnitude));
                }
            }
        }
        evidence.usual_ids = median(users).zip(median(files));
        evidence
    }

    /// Applies each rule in turn, from the surest to the weakest. A rule that would leave no
    /// reading says nothing.
    fn likeliest(&self, mut readings: Vec<Reading<'a>>) -> Vec<Reading<'a>> {
        fn prefer<'a>(readings: &mut Vec<Reading<'a>>, rule: impl Fn(&Reading<'a>) -> bool) {
            if readings.iter().any(&rule) {
                readings.retain(rule);
            }
        }
        let has_namesakes =
            |reading: &Reading| self.users_by_name[reading.upload.student].len() > 1;
        let all = &mut readings;
        prefer(all, |reading| reading.ids().all(|id| !id.starts_with('0')));
        prefer(all, |reading| {
            self.known_users.contains(&(reading.upload.student, reading.upload.id))
        });
        // Each file has an id of its own, and each group has one user who stands for it.
        prefer(all, |reading| reading.file_id.is_none_or(|id| self.file_ids[id] == 1));
        prefer(all, |reading| reading.group_number().is_none() || !has_namesakes(reading));
        // The ids of one class, and of one assignment's files, are of about one size.
        let least = all.iter().map(|reading| self.distance(reading)).fold(f64::INFINITY, f64::min);
        prefer(all, |reading| self.distance(reading) < least + CLEARLY_NEARER);
        // Groups are numbered from 1, and a site has more files than users.
        prefer(all, |reading| {
            let is_small = |number: &str| reading.ids().all(|id| id.len() > number.len());
            reading.group_number().is_some_and(|number| number.len() <= 2 && is_small(number))
        });
        prefer(all, |reading| {
            reading.file_id.is_none_or(|id| magnitude(id) > magnitude(reading.upload.id))
        });
        // Many groups share the start of their names, and few students share a whole name.
        prefer(all, |reading| !has_namesakes(reading));
        prefer(all, |reading| {
            reading.group_number().is_none_or(|number| number.len() <= 3 || is_year(number))
        });
        readings
    }

    /// Returns how far the ids are from the usual ones, in powers of ten.
    fn distance(&self, reading: &Reading) -> f64 {
        let Some((user, file)) = self.usual_ids else { return 0.0 };
        reading.ids().zip([user, file]).map(|(id, usual)| (magnitude(id) - usual).abs()).sum()
    }
}

fn is_year(number: &str) -> bool {
    number.len() == 4 && number.starts_with("20")
}

fn magnitude(id: &str) -> f64 {
    id.parse::<f64>().map_or(0.0, |number| number.clamp(1.0, 1e30).log10())
}

fn median(mut numbers: Vec<f64>) -> Option<f64> {
    numbers.sort_by(f64::total_cmp);
    numbers.get(numbers.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::super::tests::parts;
    use super::*;

    /// Reads the first name, in a download that has all of them.
    fn first_of(names: &[&str]) -> String {
        match read_all(names.iter().copied()).remove(names[0]) {
            Some(Entry { upload, doubt: Some(doubt) }) => format!("{}: {doubt}", upload.id),
            entry => parts(entry.map(|entry| entry.upload)),
        }
    }

    #[test]
    fn a_name_alone_is_split_at_its_pair_of_ids() {
        for (entry, expected) in [
            ("one_LATE_40_88_main-1.py", "40|one|true|main-1.py"),
            ("ação_40_88_lab_1_2_a.py", "40|ação|false|lab_1_2_a.py"),
            ("group_a2_40_88_a.py", "40|group_a2|false|a.py"),
            ("one_40_text.html", "40|one|false|typed"),
            ("LATE_anon_aB3dE_88_a.py", "aB3dE|aB3dE|true|a.py"),
            ("anon_12345_88_7_a.py", "12345|12345|false|7_a.py"),
            ("anon_aB3dE_link.html", "aB3dE|aB3dE|false|typed"),
            ("3_510_7200_a.py", "510|3|false|a.py"),
            ("pair_3_510_7200_a.py", "510|pair_3|false|a.py"),
            ("pair_12_5100_720_a.py", "5100|pair_12|false|a.py"),
            ("pair_007_51_72_a.py", "51|pair_007|false|a.py"),
            ("pair_2026_510_7200_a.py", "510|pair_2026|false|a.py"),
            ("pair_1_2_510_7200_a.py", "510|pair_1_2|false|a.py"),
            ("pair_3_510_7200_1_a.py", "510|pair_3|false|1_a.py"),
            ("pair_3_LATE_510_7200_9000_a.py", "510|pair_3|true|9000_a.py"),
            ("pair_1_2_LATE_510_7200_a.py", "510|pair_1_2|true|a.py"),
            ("pair_3_510_text.html", "510|pair_3|false|typed"),
            ("one_40_88_1_a.py", "40|one|false|1_a.py"),
            ("one_510_7200_2026_01_15_a.py", "510|one|false|2026_01_15_a.py"),
            ("one_5100_72000_31415926_a.py", "5100|one|false|31415926_a.py"),
            ("one_40_a.py", "none"),
            ("One_40_88_a.py", "none"),
            ("one_40_88_lab/a.py", "none"),
        ] {
            assert_eq!(first_of(&[entry]), expected);
        }
    }

    #[test]
    fn files_that_are_named_for_a_date_are_no_download() {
        let names = ["a_2026_11_15_lab.py", "b_2026_12_16_lab.py"];
        assert!(super::super::Download::of_canvas(names.into_iter()).is_none());
    }

    #[test]
    fn the_rest_of_the_download_settles_a_name_that_is_refused_alone() {
        let entry = "a_101_5100_72000_b.py";
        assert!(first_of(&[entry]).starts_with(
            "a_101_5100: a_101_5100_72000_b.py may be of the Canvas user 101 or 5100: rename it"
        ));
        let (group, student) = ("5100|a_101|false|b.py", "101|a|false|72000_b.py");
        for (other, expected) in [
            ("a_101_5100_72001_c.py", group),
            ("a_102_5230_72001_b.py", group),
            ("z_4870_71950_b.py", group),
            ("a_101_5101_c.py", student),
            ("a_101_5101_72001_c.py", student),
            ("z_140_5230_72000_b.py", student),
            ("z_140_5230_b.py", student),
        ] {
            assert_eq!(first_of(&[entry, other]), expected, "{other}");
        }
    }
}
