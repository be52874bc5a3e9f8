<?xml version="1.0" encoding="utf-8"?>
<testsuites name="tokconform" tests="1" failures="0" errors="0" skipped="0" time="0.529">
  <testsuite name="py:w.py:T" tests="1" failures="0" errors="0" skipped="0" time="0.077">
    <testcase classname="py:w.py:T" name="pickle" time="0.077" />
  </testsuite>
</testsuites>
