<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="4" skipped="0" failures="2" errors="0" uuid="006006f2-8df9-459c-9f3a-02d4895ab769" timestamp="2026-12-29T02:35:00.137+00:00" time="0.040">
    <testsuite name="calc" tests="4" skipped="0" errors="0" failures="2">
        <testcase name="aborts" classname="calc" timestamp="2026-12-29T02:35:00.138+00:00" time="0.009">
            <failure message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)</failure>
            <rerunFailure timestamp="2026-12-29T02:35:00.149+00:00" time="0.008" message="process aborted with signal 6 (SIGABRT)" type="test abort">process aborted with signal 6 (SIGABRT)</rerunFailure>
        </testcase>
        <testcase name="bad" classname="calc" timestamp="2026-12-29T02:35:00.138+00:00" time="0.009">
            <failure message="thread &apos;bad&apos; (25669) panicked at src/lib.rs:2:20" type="test failure with exit code 101">thread &apos;bad&apos; (25669) panicked at src/lib.rs:2:20:
no
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</failure>
            <rerunFailure timestamp="2026-12-29T02:35:00.149+00:00" time="0.009" message="thread &apos;bad&apos; (25674) panicked at src/lib.rs:2:20" type="test failure with exit code 101">thread &apos;bad&apos; (25674) panicked at src/lib.rs:2:20:
no
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</rerunFailure>
        </testcase>
        <testcase name="good" classname="calc" timestamp="2026-12-29T02:35:00.159+00:00" time="0.011"/>
        <testcase name="flaky" classname="calc" timestamp="2026-12-29T02:35:00.168+00:00" time="0.008">
            <flakyFailure timestamp="2026-12-29T02:35:00.158+00:00" time="0.009" message="thread &apos;flaky&apos; (25677) panicked at src/lib.rs:5:22" type="test failure with exit code 101">thread &apos;flaky&apos; (25677) panicked at src/lib.rs:5:22:
assertion failed: std::fs::create_dir(&quot;seen&quot;).is_err()
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace</flakyFailure>
        </testcase>
    </testsuite>
</testsuites>
