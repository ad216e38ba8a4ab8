<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="top" time="0.001470" classname="test"/>
	<testsuite name="parent" time="0.000798" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="">
		<testcase name="child" time="0.000208" classname="test"/>
	</testsuite>
	<testsuite name="suite" time="0.000863" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="">
		<testcase name="inner" time="0.000253" classname="test"/>
	</testsuite>
	<!-- tests 4 -->
	<!-- suites 1 -->
	<!-- pass 4 -->
	<!-- fail 0 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 0 -->
	<!-- duration_ms 126.180917 -->
</testsuites>
