//! Defines a job of a real course's size that costs little to grade.
//!
//! The program prints an invoice, with the shell's builtins alone. Every student gets refunds wrong
//! in their own way, so 12 of the 30 tests fail, each with its input and both outputs in its report.

use fastrand::Rng;
use serde_json::{Value, json};

use super::prints;

/// Every student gets this score.
pub const SCORE: f64 = 60.0;
/// With this setting a worker starts no container for each job.
pub const NESTED: (&str, &str) = ("SANDBOX__ISOLATION", "nested");

const TESTS: u64 = 30;
const LINES_PER_TEST: usize = 8;
const COMMENT_LINES: usize = 36;
const WORDS: &str = "almond anchor basket blanket bottle bracket candle carpet chisel copper \
    crayon curtain drawer engine fabric filter funnel garlic ginger hammer helmet jacket kettle \
    ladder lantern magnet marble mirror needle nozzle olive oyster paddle pencil pepper pillow \
    quartz radish ribbon saddle shovel socket spring teapot timber tunnel valve velvet walnut zinc";

/// Returns the assignment, whose external id is `task`.
pub fn assignment() -> Value {
    super::assignment((0..TESTS).map(test).collect(), Value::Null)
}

/// Returns a submission whose user, file and wrong output belong to this student alone.
pub fn submission(student: u64) -> Value {
    let mut random = Rng::with_seed(TESTS + student);
    let mut comment = || format!("# {}\n", [(); 9].map(|()| word(&mut random)).join(" "));
    let comments = String::from_iter((0..COMMENT_LINES).map(|_| comment()));
    let fee = student + 1;
    let program = format!(
        "{comments}while read -r item count price; do\n\
         echo \"$item: $count at $price makes $((count * price - (count < 0) * {fee}))\"\n\
         done\n"
    );
    json!({
        "external_assignment_id": "task",
        "external_user_id": student.to_string(),
        "username": format!("student-{student}"),
        "files": [{"filename": "invoice.sh", "content": program}],
    })
}

/// Returns the first wrong line that this student's program prints in the first test.
pub fn first_mistake(student: u64) -> String {
    let expected = test(0)["expected_output"].take();
    let refund = expected.as_str().unwrap().lines().nth(1).unwrap();
    let (item, total) = refund.rsplit_once(' ').unwrap();
    format!("{item} {}", total.parse::<i64>().unwrap() - (student + 1).cast_signed())
}

fn test(number: u64) -> Value {
    let mut random = Rng::with_seed(number);
    let has_refunds = number % 5 < 2;
    let (mut input, mut output) = (String::new(), String::new());
    for line in 0..LINES_PER_TEST {
        let item = format!("{}-{}", word(&mut random), word(&mut random));
        let sign = if has_refunds && line % 2 == 1 { -1 } else { 1 };
        let (count, price) = (sign * random.i64(1..100), random.i64(1..10_000));
        input += &format!("{item} {count} {price}\n");
        output += &format!("{item}: {count} at {price} makes {}\n", count * price);
    }
    let mut test = prints(". ./invoice.sh", &output);
    test["name"] = format!("Invoice {}", number + 1).into();
    test["stdin"] = input.into();
    test
}

fn word(random: &mut Rng) -> &'static str {
    random.choice(Vec::from_iter(WORDS.split(' '))).unwrap()
}
