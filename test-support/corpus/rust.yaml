# Rust's dialect. On a `binary` column, each character of a row encodes one byte.

# Patterns that match everything or nothing, and empty subexpressions.
- {regex: '', hits: ["", a], misses: []}
- {regex: '.*', hits: ["", "\n"], misses: []}
- {regex: '[a&&b]', hits: [], misses: ["", a]}
- {regex: '^$', hits: ["", ""], misses: ["\n", a]}
- {regex: 'm()?(|x)', hits: [m], misses: [x, ""]}

# A literal matches at any offset, including after a NUL, and never across a row boundary.
- {regex: 'stop', hits: ["\0stop", "a long row that runs on past one beat of the widest bus, to a full stop"], misses: [a st, op, "sto\0p"]}
- {regex: '4', hits: [x4, "4"], misses: ["5"]}
- {regex: '大阪|🚕', hits: [新大阪駅, "a🚕"], misses: [阪大, "🚗"]}
- {regex: '^no_\.', hits: [no_.1], misses: [nox.1, no_x]}

# Classes.
- {regex: '[^a]', hits: [aé, "\n"], misses: [aaa, ""]}
- {regex: '^.$', hits: ["😀", "\r"], misses: ["e\u0301", "\n"]}
- {regex: '\d\s\d', hits: ["1 2", "٣\u2003３"], misses: ["12", "² 2"]}
- {regex: '^[а-я&&[^б]]+$', hits: [да], misses: [баба, Да]}
- {regex: '[[:upper:]]\p{Greek}', hits: [Aβ], misses: [aβ, Äβ]}

# Case folding.
- {regex: '(?i)METRO', hits: [the Metro], misses: [metr0]}
- {regex: 'sk[^é]', ignore_case: true, hits: ["ſ\u212Ae", SKx], misses: [skÉ]}
- {regex: 'a(?i:b)c', hits: [aBc], misses: [ABc, abC]}

# Repetitions of a class, with varying UTF-8 lengths and bounds.
- {regex: '^a*b+c?$', hits: [b, aabbc], misses: [ac, abcc]}
- {regex: '<[^>]*>', hits: ["<>", "<é\n中>"], misses: ["><", "<a"]}
- {regex: '^é+$', hits: [ééé], misses: [éeé, éè]}
- {regex: '^[0-9]{3,5}$', hits: ["123", "12345"], misses: ["12", "123456"]}
- {regex: 'a.{2}z', hits: [a中😀z, aaéxz], misses: [a中z, axxxz]}
- {regex: 'a[^;]{1,9}z', hits: [aéééé中中中😀xz], misses: [aéééé中中中😀xxz, az, "a;z"]}
- regex: 'x{70}y'
  hits: [xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxy]
  misses: [xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxy]
- {regex: 'b.*?e.*d', hits: [bed, "b中e😀d"], misses: ["be\nd", deb]}

# Repetitions of a group: bounded, fixed-length and general.
- {regex: '^([0-9]+\.){2}[0-9]+$', hits: [1.20.3], misses: ["1.2", 1.2.3.4]}
- {regex: '^(abc|xyz)+$', hits: [abcxyzabc], misses: [abcxy, abz]}
- regex: '^(ab|c+d)*e$'
  hits: [e, abcccdabababababababababcdcdcdcdcdcdccccccccccccccccccdababababababababe]
  misses: [abde, abcccdabababababababababcdcdcdcdcdcdccccccccccccccccccdabababababababae]
- {regex: '"([^"\\]|\\.)*";', hits: ['"é\"中";'], misses: ['"a\";']}

# Anchors and word boundaries.
- {regex: 'end$', hits: [the end], misses: ["end\n", ends]}
- {regex: '(?m)^b$', hits: ["a\nb\nc", b], misses: ["b\r\n", ab]}
- {regex: '(?mR)^b$', hits: ["a\r\nb\r\n", "\rb"], misses: ["b \r\n"]}
- {regex: '\bcat\b', hits: [cat, "×cat€"], misses: [écat, cat中, cat_]}
- {regex: '(?-u:\b)cat(?-u:\B)', hits: [écats], misses: [caté, scats]}

# The mode applies to every alternative.
- {regex: '(in)|(out)', mode: full, hits: [in, out], misses: [inn, shout]}
- {regex: 'a|ab', mode: full, hits: [ab], misses: ["ab\n"]}
- {regex: '^up|down', mode: prefix, hits: [upper, downs], misses: [sundown]}

# Bytes.
- {regex: '(?-u)\xFF\x00+[\x80-\xBF]', binary: true, hits: ["a\xFF\0\0\x80"], misses: ["\xFF\x80", "\xC3\xBF\0\xC0"]}
- {regex: '^.$', binary: true, hits: ["\xC3\xA9", "\0"], misses: ["\xC3", "\xA9", "\xED\xA0\x80"]}
- {regex: '(?s-u)^.{2}$', binary: true, hits: ["\xC3\xA9", "\n\xFF"], misses: ["\xFF"]}
- {regex: 'a[^b]+c', binary: true, hits: ["\xFFa\xE4\xB8\xADc"], misses: ["a\xE4\xB8c", "ax\xFFxc"]}
- {regex: '(?-u)(\xFE\xFF|k+)+\b', mode: full, binary: true, hits: ["\xFE\xFFkk"], misses: ["k\xFE\xFF", "\xFEk"]}
