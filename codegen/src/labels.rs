//! Identifiers and descriptions that state which subpattern a stream implements.

use fletchgen_regex::automaton::{Action, State, StateId};
use fletchgen_regex::expr::Class;
use fletchgen_regex::program::StreamOrigin;
use fletchgen_regex::{Automaton, Expr};

/// The maximum number of automaton actions in a label.
const MAX_LABEL_ACTIONS: usize = 24;

pub(crate) struct Labels<'a> {
    automaton: &'a Automaton,
}

impl<'a> Labels<'a> {
    pub fn new(automaton: &'a Automaton) -> Self {
        Self { automaton }
    }

    /// Returns a description of `origin` in printable ASCII.
    pub fn describe_origin(&self, origin: &StreamOrigin) -> String {
        match origin {
            StreamOrigin::Text(property) => format!("an input property ({property})"),
            StreamOrigin::Class(class) => format!("the class {class}"),
            StreamOrigin::Output(group_index) => {
                format!("the result of pattern group {group_index}")
            }
            StreamOrigin::Loop(members) => {
                let actions =
                    members.iter().map(|&id| describe_action(&self.automaton.states[id].action));
                let actions: Vec<_> =
                    actions.filter(|action| !action.is_empty()).take(MAX_LABEL_ACTIONS).collect();
                format!("the loop through {}", actions.join(" "))
            }
            &StreamOrigin::State(id) => {
                let actions: String =
                    self.collect_actions(id).iter().map(|action| describe_action(action)).collect();
                match self.automaton.states[id].action {
                    Action::Consume { .. } => format!("the pattern up to {actions}"),
                    Action::Guard { .. } => format!("an assertion, at state {id}"),
                    _ => format!("the alternatives that merge at state {id}"),
                }
            }
        }
    }

    /// Returns the stem of a VHDL identifier for `origin`.
    pub fn create_stem(&self, origin: &StreamOrigin) -> String {
        match origin {
            StreamOrigin::Text(property) => property.replace([' ', '-'], "_"),
            StreamOrigin::Class(class) => {
                find_single_letter(class).map_or_else(|| create_class_name(class), String::from)
            }
            StreamOrigin::Output(group_index) => format!("group_{group_index}"),
            StreamOrigin::Loop(_) => "group".into(),
            &StreamOrigin::State(id) => {
                let mut name = String::new();
                for action in self.collect_actions(id) {
                    let Action::Consume { class, .. } = action else { continue };
                    match find_single_letter(class) {
                        Some(letter) => name.push(letter),
                        None => name += &format!("_{}_", create_class_name(class)),
                    }
                }
                let words: Vec<_> = name.split('_').filter(|word| !word.is_empty()).collect();
                match words.len() {
                    0 => format!("state_{id}"),
                    word_count => words[word_count.saturating_sub(3)..].join("_"),
                }
            }
        }
    }

    /// Returns the chain of single-character actions that leads to state `id`, followed by its own.
    fn collect_actions(&self, id: StateId) -> Vec<&'a Action> {
        let states = &self.automaton.states;
        let get_predecessor = |state: &&'a State| match state.inputs[..] {
            [input]
                if matches!(states[input].action, Action::Consume { min: 1, max: Some(1), .. }) =>
            {
                Some(&states[input])
            }
            _ => None,
        };
        let mut actions: Vec<_> = std::iter::successors(Some(&states[id]), get_predecessor)
            .take(MAX_LABEL_ACTIONS)
            .map(|state| &state.action)
            .collect();
        actions.reverse();
        actions
    }
}

pub(crate) fn describe_action(action: &Action) -> String {
    match *action {
        Action::Consume { ref class, min, max } => {
            Expr::Class(class.clone()).repeat(min, max).to_string()
        }
        Action::Anywhere => "anywhere".into(),
        Action::RowStart => "row start".into(),
        Action::Join => String::new(),
        Action::Guard { negated, .. } => if negated { "unless" } else { "if" }.into(),
    }
}

/// Returns the only letter or digit in `class`, ignoring case, in lower case.
fn find_single_letter(class: &Class) -> Option<char> {
    let mut letters = class.bytes().iter().map(|byte| char::from(byte.to_ascii_lowercase()));
    let first = letters.next().filter(char::is_ascii_alphanumeric)?;
    letters.all(|letter| letter == first).then_some(first)
}

fn create_class_name(class: &Class) -> String {
    let bytes: Vec<_> = class.bytes().iter().collect();
    let name = match bytes[..] {
        [] => "character",
        [b' '] => "space",
        [b'.'] => "dot",
        [b'/'] => "slash",
        [b'-'] => "dash",
        [b'@'] => "at_sign",
        [b':'] => "colon",
        [b'\n'] => "newline",
        [byte] => return format!("x{byte:02x}"),
        [first @ 0x80..=0xFF, .., last] => return format!("x{first:02x}to{last:02x}"),
        _ if bytes.len() > 120 => "any",
        _ if bytes.iter().all(u8::is_ascii_digit) => "digit",
        _ if bytes.iter().all(u8::is_ascii_alphabetic) => "letter",
        _ if bytes.iter().all(|&byte| byte <= b' ') => "white_space",
        _ => "class",
    };
    name.to_owned()
}
