//! Tests files that Canvas renamed, and files that only look as if it had.

use super::{CODE, assert_cases, requiring};

#[tokio::test]
async fn a_name_is_restored_where_the_work_or_the_assignment_means_the_plain_one() {
    let dir = requiring(&["main.py"]);
    let uuid = "main-0b0e4f0c-5d0a-4c7e-9a51-123456789012.py";
    let printed = assert_cases(
        &dir,
        &[
            (
                "helper",
                &[
                    ("main.py", b"from calc import add"),
                    ("calc-2.py", b"import os, util"),
                    ("util-1.py", CODE),
                ],
                "calc.py main.py util.py",
            ),
            (
                "data",
                &[(uuid, b"open('my data.txt')"), ("my data-3.txt", b"")],
                "main.py my data.txt",
            ),
            (
                "computed",
                &[("main-1.py", b"open(name + '.csv')"), ("prices-1.csv", b"")],
                "main.py prices.csv",
            ),
            (
                "series",
                &[
                    ("main-1.py", b"open(f'part-{n}.txt'); open('part.txt', 'w')"),
                    ("part-1.txt", b""),
                    ("part-2.txt", b""),
                ],
                "main.py part-1.txt part-2.txt",
            ),
            (
                "globbed",
                &[("main-1.py", b"glob('*.txt')"), ("part-1.txt", b""), ("part-2.txt", b"")],
                "main.py part-1.txt part-2.txt",
            ),
            (
                "named",
                &[("main-1.py", b"open('part-1.txt')"), ("part-1.txt", b"")],
                "main.py part-1.txt",
            ),
            (
                "again",
                &[
                    ("main-1.py", b"open(f'part-{n}.txt')"),
                    ("part-1-1.txt", b""),
                    ("part-2-1.txt", b""),
                ],
                "main.py part-1.txt part-2.txt",
            ),
            (
                "twice",
                &[("main-1-1.py", b"import calc"), ("calc-2-1.py", CODE), ("lab-2-3.py", CODE)],
                "calc.py lab-2-3.py main.py",
            ),
            (
                "script",
                &[("main.py", CODE), ("run.sh", b"python3 tool.py"), ("tool-1.py", CODE)],
                "main.py run.sh tool.py",
            ),
            ("first", &[("main.py", CODE), ("level-1.txt", b"")], "level-1.txt main.py"),
        ],
    )
    .await;
    printed.assert(0, &["helper: Renamed: calc-2.py to calc.py, util-1.py to util.py."]);
}
