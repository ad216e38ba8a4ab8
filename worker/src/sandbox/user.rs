//! Gives the student's user a name and a home in any image. Java and many other tools look them up
//! in `/etc/passwd`, whatever the environment says.

use gradefleet_agent::STUDENT_ID;
use gradefleet_agent::confinement::HOME;

pub(super) const PASSWD: &str = "/etc/passwd";

/// Returns the image's list of users with the student's entry in it. A name that the image has
/// given that user is kept.
pub(super) fn add_student(passwd: &str) -> String {
    let id = STUDENT_ID.to_string();
    let (own, others): (Vec<_>, Vec<_>) =
        passwd.lines().partition(|line| line.split(':').nth(2) == Some(&id));
    let name = own.first().and_then(|line| line.split(':').next()).unwrap_or("nobody");
    let student = format!("{name}:x:{id}:{id}:{name}:{HOME}:/bin/sh");
    others.into_iter().chain([student.as_str(), ""]).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_student_gets_one_entry_and_other_users_keep_theirs() {
        let sync = "sync:x:4:65534:sync:/bin:/bin/sync";
        let passwd = format!("nfsnobody:x:65534:65534::/nonexistent:/sbin/nologin\n{sync}");

        let student = "nfsnobody:x:65534:65534:nfsnobody:/tmp:/bin/sh";
        assert_eq!(add_student(&passwd), format!("{sync}\n{student}\n"));
        assert_eq!(add_student(""), "nobody:x:65534:65534:nobody:/tmp:/bin/sh\n");
    }
}
