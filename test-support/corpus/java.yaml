# Java's `java.util.regex`.

# Line terminators.
- {regex: 'up$', hits: ["up\r", "up\r\n", "up\n", "up\u2028"], misses: ["up\n\r", up!]}
- {regex: '\r$\n|(?m)a\n^', hits: ["a\nb"], misses: ["\r\n", "a\n"]}
- {regex: 'a.b\R', mode: full, hits: ["a😀b\r\n", "a\vb\x85"], misses: ["a\rb\n", "a-b\n\n"]}

# Predefined classes are ASCII-only. Classes can be nested and intersected.
- {regex: '\d\p{Alpha}\h', hits: ["1a\xA0"], misses: ["٣a ", "1é "]}
- {regex: '[&&5][a-f&&[^c]]', hits: [5b], misses: ["&b", 5c]}
- {regex: '[]-a][\Q^-\E]', hits: [_^, "]-"], misses: [-^, __]}

# Case folding is ASCII-only unless the `u` flag is set.
- {regex: 'ék', ignore_case: true, mode: prefix, hits: [éK], misses: [Ék, "é\u212A"]}
- {regex: '(?iux) é k # note', hits: ["É\u212A"], misses: [é k]}

# For `\b`, word characters include letters of any script and their combining marks.
# A search may start inside a surrogate pair.
- {regex: 'e.?\b!', hits: ["e\u0301!", eé!], misses: ["e×!", "-\u0301!"]}
- {regex: '\B', hits: [a😀a, ""], misses: [a€a]}
