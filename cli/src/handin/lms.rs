//! The names that Canvas and Moodle give to the entries of a class's download.

#[derive(Debug, PartialEq)]
pub struct Upload<'a> {
    pub id: &'a str,
    pub student: &'a str,
    pub is_late: bool,
    /// `None` for text or a link that was typed into the LMS.
    pub file: Option<&'a str>,
}

/// `NAME_[LATE_]USERID_FILEID_ORIGINAL`, or `[LATE_]anon_ID_FILEID_ORIGINAL`.
pub fn canvas(entry: &str) -> Option<Upload<'_>> {
    if entry.contains('/') {
        return None;
    }
    let on_time = entry.strip_prefix("LATE_").unwrap_or(entry);
    if let Some((id, rest)) = on_time.strip_prefix("anon_").and_then(|it| it.split_once('_')) {
        return Some(Upload {
            id,
            student: id,
            is_late: on_time != entry,
            file: canvas_file(rest)?,
        });
    }
    entry.match_indices('_').find_map(|(end, _)| {
        let (id, rest) = entry[end + 1..].split_once('_').filter(|(id, _)| is_number(id))?;
        let name = &entry[..end];
        let student = name.strip_suffix("_LATE").or(name.strip_suffix("_late")).unwrap_or(name);
        let is_canvas_name =
            !student.contains(|letter: char| letter.is_uppercase() || letter == ' ');
        let upload = Upload { id, student, is_late: student != name, file: canvas_file(rest)? };
        is_canvas_name.then_some(upload)
    })
}

fn canvas_file(rest: &str) -> Option<Option<&str>> {
    if ["text.html", "link.html"].contains(&rest) {
        return Some(None);
    }
    rest.split_once('_').filter(|(file_id, _)| is_number(file_id)).map(|(_, file)| Some(file))
}

/// `NAME_ID_assignsubmission_file`, and then the file after `/`, `_/` or `_`.
pub fn moodle(entry: &str) -> Option<Upload<'_>> {
    let (owner, rest) =
        entry.split_once("_assignsubmission_").filter(|(it, _)| !it.contains('/'))?;
    let (student, id) = owner.rsplit_once('_').filter(|(_, id)| is_number(id))?;
    let file = rest.strip_prefix("file").map(|rest| {
        let rest = rest.strip_prefix('_').unwrap_or(rest);
        rest.strip_prefix('/').unwrap_or(rest)
    });
    Some(Upload { id, student, is_late: false, file })
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(upload: Option<Upload>) -> String {
        upload.map_or("none".into(), |it| {
            format!("{}|{}|{}|{}", it.id, it.student, it.is_late, it.file.unwrap_or("typed"))
        })
    }

    #[test]
    fn a_canvas_name_splits_at_its_first_pair_of_numbers() {
        for (entry, expected) in [
            ("one_LATE_40_88_main-1.py", "40|one|true|main-1.py"),
            ("ação_40_88_lab_1_2_a.py", "40|ação|false|lab_1_2_a.py"),
            ("group_a2_40_88_a.py", "40|group_a2|false|a.py"),
            ("one_40_text.html", "40|one|false|typed"),
            ("LATE_anon_aB3dE_88_a.py", "aB3dE|aB3dE|true|a.py"),
            ("anon_aB3dE_link.html", "aB3dE|aB3dE|false|typed"),
            ("one_40_a.py", "none"),
            ("One_40_88_a.py", "none"),
            ("one_40_88_lab/a.py", "none"),
        ] {
            assert_eq!(parts(canvas(entry)), expected);
        }
    }

    #[test]
    fn a_moodle_name_is_read_in_all_three_layouts() {
        for (entry, expected) in [
            ("Group B_77_assignsubmission_file/src/a.py", "77|Group B|false|src/a.py"),
            ("Group B_77_assignsubmission_file_/_a.py", "77|Group B|false|_a.py"),
            ("Group B_77_assignsubmission_file___init__.py", "77|Group B|false|__init__.py"),
            ("Group B_77_assignsubmission_onlinetext/onlinetext.html", "77|Group B|false|typed"),
            ("all/Group B_77_assignsubmission_file/a.py", "none"),
        ] {
            assert_eq!(parts(moodle(entry)), expected);
        }
    }
}
