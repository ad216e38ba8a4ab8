<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="top" time="0.001413" classname="test"/>
	<testsuite name="parent" time="0.000896" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="">
		<testcase name="child" time="0.000174" classname="test"/>
	</testsuite>
	<testsuite name="suite" time="0.000648" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="">
		<testcase name="inner" time="0.000155" classname="test"/>
	</testsuite>
	<!-- tests 4 -->
	<!-- suites 1 -->
	<!-- pass 3 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 0 -->
	<!-- duration_ms 238.854959 -->
</testsuites>
