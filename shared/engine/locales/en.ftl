report-title = Grading report
summary = Tests: { $total } in all, { $passed } passed, { $failed } failed.
summary-hidden = Hidden tests that failed: { $count }.
heading-base = Requirements
heading-penalty = Penalties
heading-bonus = Bonus
heading-links = Further reading
test-passed = { $name }: passed
test-failed = { $name }: failed
test-file = File: { $file }
test-score = Score: { $score }
hidden-test = This test is hidden, so its details are not shown.
final-score = **Final score: { $score } / 100**

label-actual = Actual:
label-command = Command:
label-details = Details:
label-expected = Expected:
label-expected-part = Expected to contain:
label-expected-pattern = Expected to match the pattern:
label-stderr = Error output:
label-stdout = Output:
empty-text = (nothing)
clipped = { $bytes } bytes not shown

ended-normally = The program ended normally.
output-right = The output is the expected one.
output-wrong = The output is not the expected one.
first-difference = The first difference is on line { $line }.
final-newline-differs = Only the final newline differs.
artifact-right = The file { $path } has the expected content.
artifact-wrong = The file { $path } does not have the expected content.
artifact-missing = The program did not write a regular file at { $path } in this run.
artifact-too-large = The file { $path } is larger than 1 MiB.
no-command = This test has no command for { $language }, so nothing was run.
timeout = Timeout. { $limit }
stopped = Runtime error: the program was stopped, with exit code { $code }. { $limit }
compilation-error = Compilation error: the command ended with exit code { $code }.
runtime-error = Runtime error: the program ended with exit code { $code }.
runtime-signal = Runtime error: the program ended with exit code { $code } ({ $signal }).
limit-cpu = The limit of { $seconds } s of CPU time was reached.
limit-wall = The time limit of { $seconds } s was reached.
limit-submission = The time allowed for the whole submission ran out.
limit-memory = The memory limit of { $megabytes } MiB was reached.
limit-output = The output limit of { $kilobytes } KiB was passed.

missing-files = Required files are missing: { $names }.
missing-files-title = Required files are missing
missing-files-advice = { $count ->
        [one] No test was run, because this file was not submitted.
       *[other] No test was run, because these files were not submitted.
    } Names must match exactly, with their folders and letter case.
command-default-name = Setup command { $position }
command-failed = { $name } failed with exit code { $code }.
command-failed-title = Your submission could not be prepared
command-failed-advice = No test was run, because "{ $name }" failed with exit code { $code }.
not-graded-title = Your submission was not graded
asset-failed = A file that the assignment provides could not be put in place.
sandbox-failed = No sandbox could be started for the program.
internal-error = Grading could not be completed.
assignment-at-fault = This is not your fault, and no score was recorded. Please tell your instructor: the assignment needs a correction.
platform-at-fault = This is not your fault, and no score was recorded. The submission can be sent again.
