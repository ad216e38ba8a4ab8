<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="1" failures="0" disabled="0" errors="0" time="0" timestamp="2026-12-29T02:30:23.152" name="AllTests">
  <testsuite name="Calc" tests="1" failures="0" disabled="0" skipped="0" errors="0" time="0" timestamp="2026-12-29T02:30:23.152">
    <testcase name="Adds" file="g.cpp" line="2" status="run" result="completed" time="0" timestamp="2026-12-29T02:30:23.152" classname="Calc" />
  </testsuite>
  <testsuite name="NonTestSuiteFailure" tests="1" failures="1" disabled="0" skipped="0" errors="0" time="0" timestamp="1970-01-01T00:00:00.000">    <testcase name="" status="run" result="completed" classname="" time="0" timestamp="1970-01-01T00:00:00.000">
      <failure message="g.cpp:10&#x0A;Failed&#x0A;global" type=""><![CDATA[g.cpp:10
Failed
global]]></failure>
    </testcase>
  </testsuite>
</testsuites>
