//! Matches a launch's positional and named arguments to a kernel's parameters.
//!
//! An array or a struct of resources is a parameter for each member, such as `layers[2]`. Each may
//! be given alone, or one list or record may be spread over them all.

use std::ops::Deref;

use anymetal_reflect::Parameter;
use smallvec::SmallVec;

use super::argument::Kind;
use super::{Argument, Value};
use crate::error::refuse;
use crate::kernel::Pipeline;
use crate::{Result, suggest};

/// The argument for one parameter.
pub(crate) enum Placed<'s, 'a> {
    Given(&'s Argument<'a>),
    Member(Box<Argument<'a>>),
}

type Places<'s, 'a> = SmallVec<[Option<Placed<'s, 'a>>; 8]>;

impl<'a> Deref for Placed<'_, 'a> {
    type Target = Argument<'a>;

    fn deref(&self) -> &Argument<'a> {
        match self {
            Self::Given(argument) => argument,
            Self::Member(argument) => argument,
        }
    }
}

/// The argument for each of the pipeline's parameters, or `None` where it is missing.
pub(crate) fn arrange<'s, 'a>(
    pipeline: &Pipeline,
    positional: &'s [Argument<'a>],
    named: &'s [(String, Argument<'a>)],
) -> Result<Places<'s, 'a>> {
    let (kernel, parameters) = (pipeline.name(), &pipeline.info().parameters);
    let names = || parameters.iter().map(|parameter| &*parameter.name);
    let mut places: Places = parameters.iter().map(|_| None).collect();
    let mut next = 0;
    for argument in positional {
        next += places[next..].iter().take_while(|it| it.is_some()).count();
        let Some(parameter) = parameters.get(next) else {
            let (count, given) = (parameters.len(), positional.len());
            let declare = |it: &Parameter| format!("`{} {}`", it.type_name, it.name);
            let declared = Vec::from_iter(parameters.iter().map(declare)).join(", ");
            refuse!(
                "too many arguments for kernel `{kernel}`: it takes {count} ({declared}), but got \
                 {given}; the first one left over is {}",
                argument.0
            );
        };
        match &argument.0 {
            Kind::Value(whole) if is_spread(whole, parameter) => {
                spread(pipeline, parameter.declared_name(), whole, &mut places)?
            }
            _ => places[next] = Some(Placed::Given(argument)),
        }
    }
    for (name, argument) in named {
        let is_member = |parameter: &Parameter| parameter.declared_name() == name;
        let switched_off = || {
            let declared = &pipeline.signature.parameters;
            declared.iter().find(|it| it.name == *name || is_member(it))
        };
        let first_member = || pipeline.slots().find(|slot| is_member(slot.parameter));
        match (names().position(|it| it == name), &argument.0) {
            (Some(position), _) => put(pipeline, &mut places, position, Placed::Given(argument))?,
            (None, Kind::Value(whole)) if parameters.iter().any(is_member) => {
                spread(pipeline, name, whole, &mut places)?
            }
            (None, given) if let Some(mut slot) = first_member() => {
                slot.given = Some(given);
                return Err(slot.error(format_args!("`{name}` takes a sequence, or named fields")));
            }
            (None, given) if let Some(Parameter { type_name, .. }) = switched_off() => refuse!(
                "parameter `{name}` ({type_name}) of kernel `{kernel}` is switched off by a \
                 function constant, but was given {given}"
            ),
            _ => refuse!(
                "kernel `{kernel}` has no parameter `{name}`; {}",
                suggest::hint(name, names())
            ),
        }
    }
    Ok(places)
}

fn put<'s, 'a>(
    pipeline: &Pipeline,
    places: &mut Places<'s, 'a>,
    position: usize,
    argument: Placed<'s, 'a>,
) -> Result<()> {
    if let Some(earlier) = &places[position] {
        let (kernel, parameter) = (pipeline.name(), &pipeline.info().parameters[position]);
        refuse!(
            "parameter `{}` ({}) of kernel `{kernel}` is given twice: {}, and then {}",
            parameter.name,
            parameter.type_name,
            earlier.0,
            argument.0
        );
    }
    places[position] = Some(argument);
    Ok(())
}

/// Whether a value is for the whole of which `parameter` is a member. A list of numbers is not.
fn is_spread(whole: &Value, parameter: &Parameter) -> bool {
    matches!(whole, Value::List(_) | Value::Record(_))
        && parameter.declared_name() != parameter.name
        && member(whole, parameter)
            .is_some_and(|member| matches!(whole, Value::Record(_)) || member.is_resource())
}

fn member<'v>(whole: &'v Value, parameter: &Parameter) -> Option<&'v Value> {
    let steps = parameter.name.split(['.', '[']).skip(1);
    steps
        .into_iter()
        .try_fold(whole, |value, step| match value {
            Value::List(items) => items.get(step.strip_suffix(']')?.parse::<usize>().ok()?),
            Value::Record(fields) => Some(&fields.iter().find(|(name, _)| name == step)?.1),
            _ => None,
        })
}

fn spread(pipeline: &Pipeline, name: &str, whole: &Value, places: &mut Places) -> Result<()> {
    let (mut used, mut types) = (0, Vec::new());
    for (position, slot) in pipeline.slots().enumerate() {
        if slot.parameter.declared_name() == name {
            let value = member(whole, slot.parameter);
            let missing = || format!("the argument is missing from {}", whole.describe());
            let value = value.ok_or_else(|| slot.error(missing()))?;
            types.push(&*slot.parameter.type_name);
            used += value.leaves();
            let argument = Box::new(match value.clone() {
                Value::Pointer(buffer) => buffer.into(),
                other => other.into(),
            });
            put(pipeline, places, position, Placed::Member(argument))?;
        }
    }
    if used != whole.leaves() {
        let (kernel, count, given) = (pipeline.name(), types.len(), whole.describe());
        types.dedup();
        refuse!(
            "parameter `{name}` ({count} of {}) of kernel `{kernel}`, given {given}: the argument \
             has more members than it takes",
            types.join(", ")
        );
    }
    Ok(())
}
