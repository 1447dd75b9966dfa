# LIKE, and ILIKE with `ignore_case`. An empty `escape` means no escape character.

- {like: '', escape: \, hits: [""], misses: [" "]}
- {like: '%', escape: \, hits: ["", "any\nthing"], misses: []}
- {like: 'tram', escape: \, hits: [tram], misses: [trams, "tram\n", Tram]}
- {like: 'bus%', escape: \, hits: [bus, "bus stop past twelve bytes"], misses: [abus, bu]}
- {like: '%.csv', escape: \, hits: [a.csv, "a\0.csv"], misses: [a.csv.gz, axcsv]}
- {like: 'o%o', escape: \, hits: [oo, "o中o"], misses: [o]}
- {like: '__', escape: \, hits: ["é😀", "\n\n"], misses: [é, abc]}
- {like: '%_a_%_', escape: \, hits: [xaxx, "中a中中中"], misses: [axxx, "xa😀"]}
- {like: 'ÅK_ß%', escape: \, ignore_case: true, hits: ["åk-ẞ", "\u212B\u212Aİßx"], misses: [åk-ss, ak-ß]}

# Wildcards match line terminators, and regex metacharacters are literals.
- {like: '%warn%fan%', escape: \, hits: ["1\nwarn\r\nfan\n"], misses: [fan warn]}
- {like: '(a+)|^b$%', escape: \, hits: ["(a+)|^b$"], misses: [aa, b]}

# The escape character before a wildcard, before itself, before a literal, and at the end.
- {like: '9\%\_', escape: \, hits: [9%_], misses: [9x_, 9%x, '9\%\_']}
- {like: 'D:\\_%', escape: \, hits: ['D:\etc'], misses: ["D:_", 'D:\']}
- {like: '\q\', escape: \, hits: ['q\'], misses: [q, '\q\']}
- {like: '§%\%', escape: §, hits: ['%\tail'], misses: ['§%\', '%%']}
- {like: '5%%_', escape: '%', hits: [5%x], misses: [5x, 55%x]}
- {like: 'x\_', escape: '', hits: ['x\y'], misses: [x_]}

# On a binary column, `_` matches one byte.
- {like: 'é_%z', escape: \, binary: true, hits: ["\xC3\xA9\xFFz", "\xC3\xA9\0\x80z"], misses: ["\xC3\xA9z", "\xE9\xFFz"]}
- {like: 'k_', escape: \, binary: true, ignore_case: true, hits: ["K\x80"], misses: ["k\xC3\xA9", "\xE2\x84\xAAx"]}
