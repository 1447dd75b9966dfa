# Python's `re`. On a `binary` column, each character of a row encodes one byte.

- {regex: 'done$', hits: [done, "done\n"], misses: ["done\n\n", "done\r\n"]}
- {regex: 'done\Z|a$\n', hits: [done, "a\n"], misses: ["done\n", "a\nb"]}
- {regex: 'on$|off', mode: full, hits: ["on", "off"], misses: ["on\n", offs]}
- {regex: '\d\s', hits: ["٣\x1C"], misses: ["² ", "1\uFEFF"]}
- {regex: 'x\b', hits: ["x\u0301", x‿], misses: [x², xé]}
- {regex: '(?a)\B', hits: [é, ab], misses: ["", aéa]}
- {regex: 'i[r-t]', ignore_case: true, mode: prefix, hits: [İſ, ıS], misses: [iß, " is"]}
- {regex: "(?x) ^ (?P<n> a{,2} ) [ #] # note\n b{", hits: ["aa b{", "#b{"], misses: ["aaa b{", "aab{"]}
- {regex: '(?i)é\W\377$', binary: true, hits: ["\xC3\xA9\xE9\xFF\n"], misses: ["\xC3\x89-\xFF", "\xC3\xA9a\xFF"]}
