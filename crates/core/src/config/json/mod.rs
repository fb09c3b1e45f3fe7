//! JSON with comments and trailing commas, as a tree that knows where each part is written.
//! The crates that give such a tree need `std`.

mod brackets;
mod parse;
mod render;

use alloc::{borrow::Cow, string::ToString, vec::Vec};
use core::ops::Range;

pub(super) use parse::parse_into;
pub use parse::{after_trivia, is_json};

use super::{ConfigError, Findings};

/// Parses a policy's text, with no regard to what it means.
pub fn parse(text: &str) -> Result<Node<'_>, ConfigError> {
    let mut findings = Findings::default();
    let tree = parse_into(text, &mut findings);
    findings.into_result(text, tree)
}

/// A value, and the bytes of the text that spell it.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    /// From its first byte to its last.
    pub span: Range<usize>,
    /// What it is.
    pub value: Value<'a>,
}

/// A JSON value.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, as it is spelt.
    Number(Cow<'a, str>),
    /// A string, unescaped.
    Text(Cow<'a, str>),
    /// An array.
    List(Vec<Node<'a>>),
    /// An object, in the order of the text.
    Object(Vec<Member<'a>>),
}

/// A name in an object, and its value.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    /// The name, unescaped.
    pub name: Cow<'a, str>,
    /// Where the name is written, with its quotes.
    pub name_span: Range<usize>,
    /// The value.
    pub node: Node<'a>,
}

impl<'a> Node<'a> {
    /// The members, if this is an object.
    pub fn members(&self) -> Option<&[Member<'a>]> {
        if let Value::Object(members) = &self.value { Some(members) } else { None }
    }

    /// The member with this name, if this is an object that has one.
    pub fn member(&self, name: &str) -> Option<&Member<'a>> {
        self.members()?.iter().find(|member| member.name == name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Self> {
        self.member(name).map(|member| &member.node)
    }

    /// Whether the two differ in nothing but their layout and comments.
    pub fn says_the_same(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Number(a), Value::Number(b)) | (Value::Text(a), Value::Text(b)) => a == b,
            (Value::List(a), Value::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.says_the_same(b))
            }
            (Value::Object(a), Value::Object(b)) => {
                let is_same = |(a, b): (&Member<'a>, &Member<'a>)| {
                    a.name == b.name && a.node.says_the_same(&b.node)
                };
                a.len() == b.len() && a.iter().zip(b).all(is_same)
            }
            _ => false,
        }
    }

    /// What sort of value it is, for a message.
    pub fn sort(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::Text(_) => "text",
            Value::List(_) => "a list",
            Value::Object(_) => "an object",
        }
    }
}

/// For trees that are built and not parsed.
impl<'a> Node<'a> {
    pub(crate) fn new(value: Value<'a>) -> Self {
        Self { span: 0..0, value }
    }

    /// The same tree, which borrows from no text.
    pub(crate) fn into_owned(self) -> Node<'static> {
        Node::new(match self.value {
            Value::Null => Value::Null,
            Value::Bool(flag) => Value::Bool(flag),
            Value::Number(digits) => Value::Number(digits.into_owned().into()),
            Value::Text(text) => Value::Text(text.into_owned().into()),
            Value::List(items) => Value::List(items.into_iter().map(Self::into_owned).collect()),
            Value::Object(members) => {
                let owned =
                    |it: Member<'_>| Member::new(it.name.into_owned(), it.node.into_owned());
                Value::Object(members.into_iter().map(owned).collect())
            }
        })
    }

    pub(crate) fn at(self, span: Range<usize>) -> Self {
        Self { span, ..self }
    }

    pub(crate) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::new(Value::Text(text.into()))
    }

    pub(crate) fn number(number: u64) -> Self {
        Self::new(Value::Number(number.to_string().into()))
    }

    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Value::List(items.into_iter().collect()))
    }

    pub(crate) fn object<N: Into<Cow<'a, str>>>(
        members: impl IntoIterator<Item = (N, Self)>,
    ) -> Self {
        Self::new(Value::Object(
            members.into_iter().map(|(n, node)| Member::new(n, node)).collect(),
        ))
    }
}

impl<'a> Member<'a> {
    pub(crate) fn new(name: impl Into<Cow<'a, str>>, node: Node<'a>) -> Self {
        Self { name: name.into(), name_span: node.span.clone(), node }
    }
}
