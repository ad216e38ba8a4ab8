<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="9" failures="5" errors="0" time="2.115395">
	<testsuite tests="8" failures="4" time="0.016000" name="calc/a" timestamp="2026-12-29T02:30:28Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="calc/a" name="TestSubs/bad" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestSubs/bad&#xA;    --- FAIL: TestSubs/bad (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="calc/a" name="TestSubs" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestSubs&#xA;--- FAIL: TestSubs (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="calc/a" name="TestOwn" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestOwn&#xA;=== CONT  TestOwn&#xA;    a_test.go:5: own&#xA;--- FAIL: TestOwn (0.00s)&#xA;=== RUN   TestOwn/fine&#xA;    --- PASS: TestOwn/fine (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="calc/a" name="TestExits" time="-0.000000">
			<failure message="Failed" type="">=== RUN   TestExits&#xA;</failure>
		</testcase>
		<testcase classname="calc/a" name="TestSkips" time="0.000000">
			<skipped message="=== RUN   TestSkips&#xA;    a_test.go:6: &#xA;--- SKIP: TestSkips (0.00s)&#xA;"></skipped>
		</testcase>
		<testcase classname="calc/a" name="TestGood" time="0.000000"></testcase>
		<testcase classname="calc/a" name="TestSubs/good" time="0.000000"></testcase>
		<testcase classname="calc/a" name="TestOwn/fine" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="1" failures="0" time="0.032000" name="calc/b" timestamp="2026-12-29T02:30:28Z">
		<properties>
			<property name="go.version" value="go1.19.8 linux/amd64"></property>
		</properties>
		<testcase classname="" name="TestMain" time="0.000000">
			<failure message="Failed" type="">PASS&#xA;FAIL&#x9;calc/b&#x9;0.032s&#xA;</failure>
		</testcase>
		<testcase classname="calc/b" name="TestBody" time="0.000000"></testcase>
	</testsuite>
</testsuites>