<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="6" failures="1" disabled="1" errors="0" time="0" timestamp="2026-12-29T02:30:23.137" name="AllTests">
  <testsuite name="Calc" tests="4" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-29T02:30:23.137">
    <testcase name="Adds" file="g.cpp" line="2" status="run" result="completed" time="0" timestamp="2026-12-29T02:30:23.137" classname="Calc" />
    <testcase name="Wrong" file="g.cpp" line="3" status="run" result="completed" time="0" timestamp="2026-12-29T02:30:23.137" classname="Calc">
      <failure message="g.cpp:3&#x0A;Expected equality of these values:&#x0A;  1&#x0A;  2" type=""><![CDATA[g.cpp:3
Expected equality of these values:
  1
  2]]></failure>
    </testcase>
    <testcase name="DISABLED_Later" file="g.cpp" line="4" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="Calc" />
    <testcase name="Skips" file="g.cpp" line="5" status="run" result="skipped" time="0" timestamp="2026-12-29T02:30:23.137" classname="Calc">
      <skipped message="g.cpp:5&#x0A;"><![CDATA[g.cpp:5
]]></skipped>
    </testcase>
  </testsuite>
  <testsuite name="Down" tests="1" failures="0" disabled="0" skipped="0" errors="0" time="0" timestamp="2026-12-29T02:30:23.137">
    <testcase name="Body" file="g.cpp" line="7" status="run" result="completed" time="0" timestamp="2026-12-29T02:30:23.137" classname="Down" />
  </testsuite>
  <testsuite name="Up" tests="1" failures="0" disabled="0" skipped="1" errors="0" time="0" timestamp="2026-12-29T02:30:23.137">
    <testcase name="Unreached" file="g.cpp" line="9" status="run" result="skipped" time="0" timestamp="1970-01-01T00:00:00.000" classname="Up">
      <skipped message="g.cpp:9&#x0A;"><![CDATA[g.cpp:9
]]></skipped>
    </testcase>
  </testsuite>
</testsuites>
