<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="c2" errors="1" failures="1" tests="12" hostname="tbd" time="0.000" timestamp="2026-12-29T02:30:25Z">
    <testcase classname="c2.global" name="plain" time="0.000" status="run"/>
    <testcase classname="c2.global" name="mixed" time="0.000" status="run"/>
    <testcase classname="c2.global" name="mixed/good" time="0.000" status="run"/>
    <testcase classname="c2.global" name="mixed/outer/bad" time="0.000" status="run">
      <failure message="1 == 2" type="CHECK">
FAILED:
  CHECK( 1 == 2 )
at c.cpp:7
      </failure>
    </testcase>
    <testcase classname="c2.global" name="only sections/one" time="0.000" status="run"/>
    <testcase classname="c2.global" name="only sections/two" time="0.000" status="run"/>
    <testcase classname="c2.global" name="throws" time="0.000" status="run"/>
    <testcase classname="c2.global" name="throws/inside" time="0.000" status="run">
      <error message="{Unknown expression after the reported line}">
FAILED:
  {Unknown expression after the reported line}
Unknown exception
at c.cpp:9
      </error>
    </testcase>
    <testcase classname="c2.global" name="allowed" time="0.000" status="run">
      <skipped message="TEST_CASE tagged with !mayfail"/>
      <failure message="1 == 2" type="CHECK">
FAILED:
  CHECK( 1 == 2 )
at c.cpp:10
      </failure>
    </testcase>
    <testcase classname="c2.global" name="half 1/2" time="0.000" status="run"/>
    <system-out/>
    <system-err/>
  </testsuite>
</testsuites>
