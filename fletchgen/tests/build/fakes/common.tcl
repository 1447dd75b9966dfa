# The procedures that the fake tools share.

proc assert_true {condition} {
  if {![uplevel 1 [list expr $condition]]} { error "assertion failed: $condition" }
}

# Parses `arguments` into the globals `option` and `operands`. Rejects an option that is in neither
# `value_options` nor `flags`.
proc parse_options {arguments value_options flags operand_count} {
  global option operands
  array unset option
  set operands {}
  while {[llength $arguments]} {
    set arguments [lassign $arguments argument]
    if {$argument in $value_options} {
      set arguments [lassign $arguments option($argument)]
    } elseif {$argument in $flags} {
      set option($argument) 1
    } else {
      assert_true {![string match -* $argument]}
      lappend operands $argument
    }
  }
  assert_true {[llength $operands] == $operand_count}
}

proc read_file {path} {
  set file [open $path]
  try { read $file } finally { close $file }
}

proc write_file {path text} {
  file mkdir [file dirname $path]
  set file [open $path w]
  try { puts -nonewline $file $text } finally { close $file }
}

proc get_setting {name} {
  if {[info exists ::env(FAKE_$name)]} { return $::env(FAKE_$name) }
  dict get {LUTS 7421 SLACK 0.208 CLOCK clk_kernel_00_unbuffered_net INSTANCE interconnect} $name
}

proc write_report {name path values} {
  set status [expr {[get_setting SLACK] < 0 ? "VIOLATED" : "MET"}]
  lappend values @LUTS@ [get_setting LUTS] @SLACK@ [get_setting SLACK] @STATUS@ $status
  write_file $path [string map $values [read_file [file join $::env(FAKES_DIRECTORY) $name.rpt]]]
}
