<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="c3" errors="1" failures="1" skipped="1" tests="13" hostname="tbd" time="0.002" timestamp="2026-12-29T02:30:26Z">
    <properties>
      <property name="random-seed" value="109599638"/>
    </properties>
    <testcase classname="c3.global" name="throws" time="0.000" status="run"/>
    <testcase classname="c3.global" name="throws/inside" time="0.001" status="run">
      <error type="TEST_CASE">
FAILED:
Unknown exception
at c.cpp:9
      </error>
    </testcase>
    <testcase classname="c3.global" name="only sections" time="0.000" status="run"/>
    <testcase classname="c3.global" name="only sections/one" time="0.000" status="run"/>
    <testcase classname="c3.global" name="only sections/two" time="0.000" status="run"/>
    <testcase classname="c3.global" name="skips" time="0.000" status="run">
      <skipped type="SKIP">
SKIPPED
later
at c.cpp:13
      </skipped>
    </testcase>
    <testcase classname="c3.global" name="plain" time="0.000" status="run"/>
    <testcase classname="c3.global" name="allowed" time="0.000" status="run">
      <skipped message="TEST_CASE tagged with !mayfail"/>
      <failure message="1 == 2" type="CHECK">
FAILED:
  CHECK( 1 == 2 )
at c.cpp:10
      </failure>
    </testcase>
    <testcase classname="c3.global" name="half 1/2" time="0.000" status="run"/>
    <testcase classname="c3.global" name="mixed" time="0.000" status="run"/>
    <testcase classname="c3.global" name="mixed/good" time="0.000" status="run"/>
    <testcase classname="c3.global" name="mixed/outer" time="0.000" status="run"/>
    <testcase classname="c3.global" name="mixed/outer/bad" time="0.000" status="run">
      <failure message="1 == 2" type="CHECK">
FAILED:
  CHECK( 1 == 2 )
at c.cpp:7
      </failure>
    </testcase>
    <system-out/>
    <system-err/>
  </testsuite>
</testsuites>
