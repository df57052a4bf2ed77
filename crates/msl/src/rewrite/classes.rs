//! Methods qualified with an address space, and the other ways in which classes differ from C++23.
//!
//! Clang has no such qualifiers. A `thread` method becomes an ordinary one, whose `this` accepts
//! any address space, and copies of it for other spaces are left out. Any other method gets an
//! explicit object parameter; [`super::repair`] then qualifies the members that its body names.

use super::declaration::{Declaration, Form, parts};
use super::{Edits, Refusal, address_spaces};
use crate::tokens::{Kind, Tokens};

/// The explicit object parameter.
pub(super) const SELF: &str = "__am_self";

struct Method<'d> {
    declaration: &'d Declaration,
    name: usize,
    parameters: usize,
    /// The tokens after the parameters that qualify the object.
    qualifiers: std::ops::Range<usize>,
    space: &'d str,
}

impl<'d> Method<'d> {
    fn new(tokens: &'d Tokens, declaration: &'d Declaration) -> Option<Self> {
        let Form::Function { parameters, .. } = declaration.form else {
            return None;
        };
        let is_space =
            |word: &str| address_spaces::spelling(word).is_some() || is_foreign_space(word);
        let start = tokens.skip(parameters);
        let end = (start..).find(|&index| {
            !matches!(tokens.at(index), "const" | "volatile") && !is_space(tokens.at(index))
        })?;
        let space = (start..end)
            .map(|index| tokens.at(index))
            .find(|word| is_space(word))
            .unwrap_or("thread");
        Some(Self {
            declaration,
            name: declaration.name?,
            parameters,
            qualifiers: start..end,
            space,
        })
    }

    /// Its tokens up to `end`, without the qualifiers of the object.
    fn spelling<'t>(&self, tokens: &'t Tokens, end: usize) -> impl Iterator<Item = &'t str> {
        (self.declaration.range.start..self.qualifiers.start)
            .chain(self.qualifiers.end..end)
            .map(|index| tokens.at(index))
    }

    fn has(&self, tokens: &Tokens, qualifier: &str) -> bool {
        self.qualifiers
            .clone()
            .any(|index| tokens.at(index) == qualifier)
            || (self.space, qualifier) == ("constant", "const")
    }

    fn has_signature_of(&self, tokens: &Tokens, other: &Self) -> bool {
        self.spelling(tokens, 0).eq(other.spelling(tokens, 0))
    }

    fn is_copy_of(&self, tokens: &Tokens, other: &Self) -> bool {
        self.spelling(tokens, self.declaration.range.end)
            .eq(other.spelling(tokens, other.declaration.range.end))
    }

    fn erase_space(&self, edits: &mut Edits) {
        let tokens = edits.tokens;
        self.qualifiers
            .clone()
            .filter(|&index| tokens.at(index) == self.space)
            .for_each(|index| edits.replace(index, ""));
    }

    fn take_explicit_object(&self, edits: &mut Edits, class: &str) {
        let tokens = edits.tokens;
        let qualifiers: Vec<_> = self
            .qualifiers
            .clone()
            .map(|index| tokens.at(index))
            .map(|word| address_spaces::spelling(word).unwrap_or(word))
            .collect();
        let others = tokens.inside(self.parameters);
        let has_others = !matches!(tokens.join(others.clone()).as_str(), "" | "void");
        if !has_others {
            edits.erase(others);
        }
        let comma = if has_others { "," } else { "" };
        edits.insert_after(
            self.parameters,
            &format!("this {} {class}& {SELF}{comma}", qualifiers.join(" ")),
        );
        edits.erase(self.qualifiers.clone());
        edits.explicit_objects.push(self.declaration.range.clone());
    }
}

/// The address spaces of features that we lack, in which no object can be.
fn is_foreign_space(word: &str) -> bool {
    matches!(word, "threadgroup_imageblock" | "ray_data" | "object_data")
}

pub(super) fn rewrite(
    edits: &mut Edits,
    class: &Declaration,
    members: &[Declaration],
) -> Result<(), Refusal> {
    let tokens = edits.tokens;
    let class_name = name_of(tokens, class);
    let (foreign, methods): (Vec<_>, Vec<_>) = members
        .iter()
        .filter_map(|member| Method::new(tokens, member))
        .partition(|method| is_foreign_space(method.space));
    foreign
        .iter()
        .for_each(|method| edits.omit(method.declaration.range.clone()));
    let (special, ordinary): (Vec<_>, Vec<_>) = methods
        .into_iter()
        .partition(|method| tokens.at(method.name) == class_name);
    constructors(edits, &special)?;

    let name = |method: &Method| tokens.join(method.name..method.parameters);
    let is_redundant = |method: &Method| {
        let is_defined = matches!(
            tokens.at(method.declaration.range.end - 2),
            "default" | "delete"
        ) || tokens.before(method.declaration.range.end) == "}";
        let serves = |other: &Method| {
            other.space == "thread"
                && method.is_copy_of(tokens, other)
                && ["const", "volatile"]
                    .iter()
                    .all(|word| method.has(tokens, word) == other.has(tokens, word))
        };
        is_defined && ordinary.iter().any(serves)
    };
    let qualified: Vec<_> = ordinary
        .iter()
        .filter(|method| method.space != "thread")
        .collect();
    let distinct: Vec<_> = qualified
        .iter()
        .filter(|method| !is_redundant(method))
        .map(|method| name(method))
        .collect();
    for method in qualified {
        if !distinct.contains(&name(method))
            || tokens.at(method.declaration.range.end - 2) == "default"
        {
            edits.omit(method.declaration.range.clone());
        } else if class_name.is_empty() {
            let message = format!(
                "a {} method of an unnamed class is not supported",
                method.space
            );
            return Err(Refusal {
                token: method.name,
                message,
            });
        } else {
            method.take_explicit_object(edits, class_name);
        }
    }
    Ok(())
}

fn name_of<'t>(tokens: &'t Tokens, class: &Declaration) -> &'t str {
    let head = parts(tokens, class.specifiers..class.range.end)
        .take_while(|&index| !matches!(tokens.at(index), "{" | ":" | "final"));
    let words = head.filter(|&index| tokens.is(index, Kind::Word) && tokens.at(index + 1) != "(");
    words
        .last()
        .map(|index| tokens.at(index))
        .filter(|word| !matches!(*word, "struct" | "class" | "union"))
        .unwrap_or_default()
}

/// Constructors and destructors cannot take an explicit object, so one must serve for all spaces.
fn constructors(edits: &mut Edits, constructors: &[Method]) -> Result<(), Refusal> {
    let tokens = edits.tokens;
    for (position, constructor) in constructors.iter().enumerate() {
        let rival = constructors[..position].iter().find(|other| {
            other.space != constructor.space && other.has_signature_of(tokens, constructor)
        });
        match rival {
            None => constructor.erase_space(edits),
            Some(rival) if constructor.is_copy_of(tokens, rival) => {
                edits.omit(constructor.declaration.range.clone())
            }
            Some(_) => {
                let message = "constructors or destructors that differ between address spaces are not supported";
                return Err(Refusal {
                    token: constructor.name,
                    message: message.to_owned(),
                });
            }
        }
    }
    // Since C++20 even a defaulted constructor keeps a class from being an aggregate.
    let is_defaulted =
        |constructor: &Method| tokens.at(constructor.declaration.range.end - 2) == "default";
    if constructors.iter().all(is_defaulted)
        && constructors
            .iter()
            .any(|constructor| tokens.inside(constructor.parameters).is_empty())
    {
        constructors
            .iter()
            .for_each(|constructor| edits.omit(constructor.declaration.range.clone()));
    }
    Ok(())
}

/// Rewrites a method that is defined outside its class to match its declaration.
pub(super) fn rewrite_outside(edits: &mut Edits, function: &Declaration) {
    let tokens = edits.tokens;
    let Some(method) = Method::new(tokens, function).filter(|method| method.space != "thread")
    else {
        return;
    };
    let scope = parts(tokens, function.specifiers..method.name)
        .filter(|&index| tokens.is(index, Kind::Word))
        .last();
    match scope
        .filter(|_| matches!(tokens.before(method.name), "::" | "~"))
        .map(|class| tokens.at(class))
    {
        Some(class) if class == tokens.at(method.name) => method.erase_space(edits),
        Some(class) => method.take_explicit_object(edits, class),
        None => {}
    }
}
