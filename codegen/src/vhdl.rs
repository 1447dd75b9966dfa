//! A minimal VHDL parser, which finds an entity's ports and the units that a file declares and
//! uses.

/// A port declaration.
#[derive(Debug, PartialEq)]
pub struct Port {
    /// The identifier, in its declared case.
    pub name: String,
    /// The mode in lower case: `in`, `out`, `inout` or `buffer`.
    pub mode: String,
    /// The subtype indication, such as `std_logic_vector(7 downto 0)`.
    pub subtype: String,
    /// Whether the declaration has a default value.
    pub has_default: bool,
}

impl Port {
    /// Returns whether the port is named `clk` or `aclk`.
    pub fn is_clock(&self) -> bool {
        ["clk", "aclk"].contains(&self.name.as_str())
    }

    /// Returns the width in bits, if the port is a `downto` vector with literal bounds.
    pub fn bit_width(&self) -> Option<u32> {
        let bounds = self.subtype.split_once('(')?.1.to_ascii_lowercase();
        let (high, low) = bounds.strip_suffix(')')?.split_once(" downto ")?;
        (high.trim().parse::<u32>().ok()?.checked_add(1)?).checked_sub(low.trim().parse().ok()?)
    }
}

/// The text of a VHDL file, with comments and the contents of literals removed, and white space
/// collapsed to single spaces.
pub struct SourceCode {
    text: String,
    /// `text` in lower case.
    lowercase_text: String,
    /// The file without its comments and literals, but with all its line breaks.
    multiline_text: String,
}

impl SourceCode {
    /// Normalizes the contents of a VHDL file. Invalid UTF-8 is replaced.
    pub fn new(contents: &[u8]) -> Self {
        let multiline_text = strip_comments_and_literals(&String::from_utf8_lossy(contents));
        let text = multiline_text.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { lowercase_text: text.to_ascii_lowercase(), text, multiline_text }
    }

    fn split_words(&self) -> Vec<&str> {
        iter_words(&self.lowercase_text).collect()
    }

    /// Returns the number of the first line that has the identifier `name`, from the start of the
    /// declaration of `entity`.
    pub fn find_line_number(&self, entity: &str, name: &str) -> Option<usize> {
        let lines = self.multiline_text.lines().zip(1..);
        let words = Vec::from_iter(
            lines.flat_map(|(line, number)| iter_words(line).map(move |word| (word, number))),
        );
        let start = words.windows(3).position(|window| {
            let mut pairs = window.iter().zip(["entity", entity, "is"]);
            pairs.all(|((word, _), expected)| word.eq_ignore_ascii_case(expected))
        })?;
        words[start..].iter().find(|(word, _)| word.eq_ignore_ascii_case(name)).map(|word| word.1)
    }

    /// Returns whether the code contains the identifier `name`, ignoring case.
    pub fn contains_identifier(&self, name: &str) -> bool {
        self.split_words().iter().any(|word| word.eq_ignore_ascii_case(name))
    }

    /// Returns the names of the entities, packages and contexts that the file declares, in lower case.
    pub fn find_declared_units(&self) -> Vec<&str> {
        let words = self.split_words();
        let declared = words
            .windows(3)
            .filter(|window| matches!(window, ["entity" | "package" | "context", _, "is"]));
        declared.map(|window| window[1]).collect()
    }

    /// Returns the names of the units that the file selects from `library`. All are in lower case.
    pub fn find_library_references(&self, library: &str) -> Vec<&str> {
        let words = self.split_words();
        words.windows(2).filter(|window| window[0] == library).map(|window| window[1]).collect()
    }

    /// Returns the names of the units of the file's own library that must be compiled before the
    /// file, in lower case.
    pub fn find_dependencies(&self) -> Vec<&str> {
        let words = self.split_words();
        let dependencies = words.windows(4).filter_map(|window| match *window {
            ["work", unit, ..] | ["package", "body", unit, _] | ["architecture", _, "of", unit] => {
                Some(unit)
            }
            _ => None,
        });
        dependencies.collect()
    }

    /// Returns the names of the components that the file declares, in lower case. Each binds to
    /// the entity of the same name.
    pub fn find_components(&self) -> Vec<&str> {
        let words = self.split_words();
        words.windows(2).filter(|window| window[0] == "component").map(|window| window[1]).collect()
    }

    /// Returns the ports of `entity`, or `None` if the file does not declare it or it has no ports.
    pub fn parse_ports(&self, entity: &str) -> Option<Vec<Port>> {
        let start =
            self.lowercase_text.find(&format!("entity {} is ", entity.to_ascii_lowercase()))?;
        let clause =
            self.lowercase_text[start..].match_indices("port").find_map(|(offset, word)| {
                let (before, after) = (
                    &self.lowercase_text[..start + offset],
                    &self.text[start + offset + word.len()..],
                );
                after.trim_start().strip_prefix('(').filter(|_| before.ends_with([' ', ';']))
            })?;
        let mut depth = 1;
        let end = clause.find(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        })?;

        let mut ports = Vec::new();
        for declaration in clause[..end].split(';') {
            let has_default = declaration.contains(":=");
            let (names, rest) = declaration.split(":=").next()?.split_once(':')?;
            let (mode, subtype) = match rest.trim().split_once(' ') {
                Some((mode, subtype)) if is_port_mode(mode) => (mode.to_ascii_lowercase(), subtype),
                _ => ("in".into(), rest.trim()),
            };
            ports.extend(names.split(',').filter_map(|name| name.split_whitespace().last()).map(
                |name| Port {
                    name: name.into(),
                    mode: mode.clone(),
                    subtype: subtype.into(),
                    has_default,
                },
            ));
        }
        Some(ports)
    }
}

/// Replaces each comment with a space, and empties each string and character literal. Line breaks
/// are preserved.
fn strip_comments_and_literals(mut text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    while let Some(offset) = text.find(['-', '/', '"', '\'']) {
        code += &text[..offset];
        text = &text[offset..];
        let find_line_end = || text.find('\n').unwrap_or(text.len());
        let (length, replacement) = match text.as_bytes() {
            [b'-', b'-', ..] => (find_line_end(), " "),
            [b'/', b'*', ..] => (text[2..].find("*/").map_or(text.len(), |index| index + 4), " "),
            // A string ends on its line. One with a doubled quote is read as two strings.
            [b'"', ..] => {
                let line = &text[..find_line_end()];
                (line[1..].find('"').map_or(line.len(), |index| index + 2), "\"\"")
            }
            // After a name, an apostrophe starts an attribute or a qualified expression.
            [b'\'', _, b'\'', ..] if !code.ends_with(is_word_character) => (3, "' '"),
            _ => (1, &text[..1]),
        };
        code += replacement;
        code.extend(text[..length].matches('\n'));
        text = &text[length..];
    }
    code + text
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn iter_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty())
}

fn is_port_mode(word: &str) -> bool {
    ["in", "out", "inout", "buffer"].iter().any(|mode| word.eq_ignore_ascii_case(mode))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_neither_hide_nor_add_dependencies() {
        let prefixes = [
            r#"s := "/*";"#,
            r#"s := "--";"#,
            r#"s := "a ""/*"" work.quoted";"#,
            r#"c := '"';"#,
            r#"c := character'('"');"#,
            r#"c := '''; s := "'/*";"#,
            "/*/ \" work.commented */",
            "-- \" /* work.commented\n",
            "s := \"unterminated\n",
        ];
        for prefix in prefixes {
            let code = SourceCode::new(format!("{prefix} use work.types.all; end;").as_bytes());
            assert_eq!(code.find_dependencies(), ["types"], "{prefix}");
        }
    }

    #[test]
    fn default_value_may_contain_delimiters() {
        let code = SourceCode::new(
            b"entity e is port (a : in string := \"--);\"; /* x\n */ c : in character := ')';\n\
              d : out bit); end;",
        );
        let names =
            Vec::from_iter(code.parse_ports("e").unwrap().into_iter().map(|port| port.name));
        assert_eq!(names, ["a", "c", "d"]);
        assert_eq!(code.find_line_number("e", "d"), Some(3));
    }
}
