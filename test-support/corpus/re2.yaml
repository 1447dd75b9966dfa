# RE2, as in pyarrow. On a `binary` column, each character of a row encodes one byte.

- {regex: '\d\s\w$', hits: ["1 a"], misses: ["٣ a", "1\va", "1 é", "1 a\n"]}
- {regex: '\bna\b', hits: [naïve], misses: [nap]}
- {regex: '\B', hits: ["", aéa], misses: [a, a b]}
- {regex: '\C\C', mode: full, hits: [é, ab], misses: [中, a]}
- {regex: 'k[[:lower:]]', ignore_case: true, mode: prefix, hits: ["\u212Aſ"], misses: [kİ, " kk"]}
- {regex: '(?P<sum>\Q1+\E+)x{,2}[a&&b]', hits: ["1++x{,2}&"], misses: ["1+xx&", "11x{,2}a"]}
- {regex: '(?m)^\p{Hiragana}$', hits: ["a\nの\n"], misses: ["の\r\n", ノ]}
- {regex: '(?i)^\xE9.k', binary: true, hits: ["\xE9\xFFK"], misses: ["\xC9\xFFK", "\xE9\xC3\xA9k"]}
