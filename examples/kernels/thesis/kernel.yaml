# SELECT SUM(value) WHERE REGEXP_LIKE(string, ...), from Bob Luppes, "FPGAs in Big Data", TU Delft, 2021
format: 1
kernel_name: thesis
sources: [thesis.vhd]
profile: true
matchers:
  teratide:
    regex: '.*[tT][eE][rR][aA][tT][iI][dD][eE][ \t\n]+[dD][iI][vV][iI][nN][gG][ \t\n]+([sS][uU][bB])+[sS][uU][rR][fF][aA][cC][eE].*'
batches:
  data:
    fields:
      value: {type: Int32, epc: 16}
      string: {type: Utf8, packed: true}
