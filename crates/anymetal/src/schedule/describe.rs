//! What a profile says of a batch's commands.

use std::array;
use std::time::Duration;

use anymetal_hal::{Argument, Command, Dispatch, Grid};
use anymetal_process::trace::Detail;
use anymetal_reflect::ParameterKind;

/// The name and the details of the span of `commands`, which took `time` on the device if that is
/// known.
#[cold]
pub(super) fn describe(commands: &[Command], time: Option<Duration>) -> (String, Detail) {
    let (name, mut details) = match commands {
        [] => ("no commands".to_owned(), Vec::new()),
        [only] => (name(only).to_owned(), details(only)),
        [first, rest @ ..] => {
            let name = format!("{} and {} more commands", name(first), rest.len());
            (name, Vec::new())
        }
    };
    details.extend(time.map(|time| ("device_seconds", Detail::Time(time))));
    (name, Detail::named(details))
}

fn name(command: &Command) -> &str {
    match command {
        Command::Dispatch(dispatch) => &dispatch.kernel.info().name,
        Command::Copy { .. } => "copy",
        Command::Fill { .. } => "fill",
    }
}

fn details(command: &Command) -> Vec<(&'static str, Detail)> {
    match command {
        Command::Dispatch(dispatch) => {
            let mut details = grid(dispatch);
            details.push(("group_size", Detail::Size(dispatch.group_size)));
            details.push(("argument_bytes", argument_bytes(dispatch)));
            details
        }
        Command::Copy { destination, .. } | Command::Fill { destination, .. } => {
            vec![("bytes", Detail::Count(destination.length as u64))]
        }
    }
}

fn grid(dispatch: &Dispatch) -> Vec<(&'static str, Detail)> {
    let size = dispatch.group_size;
    let (threads, groups) = match dispatch.grid {
        Grid::Threads(threads) => (threads, array::from_fn(|it| threads[it].div_ceil(size[it]))),
        Grid::Groups(groups) => (array::from_fn(|it| groups[it] * size[it]), groups),
        // Only the device reads these counts.
        Grid::Indirect(_) => return Vec::new(),
    };
    vec![
        ("threads", Detail::Size(threads)),
        ("groups", Detail::Size(groups)),
    ]
}

fn argument_bytes(dispatch: &Dispatch) -> Detail {
    let info = dispatch.kernel.info();
    let bound = info.parameters.iter().zip(&dispatch.arguments);
    Detail::named(bound.filter_map(|(parameter, argument)| {
        let length = match (parameter.kind, argument) {
            // What is bound for these is a handle, whose size says nothing.
            (ParameterKind::Sampler, _) => return None,
            (ParameterKind::Texture, _) if !info.is_ours => return None,
            (_, Argument::Buffer(range)) => range.length,
            (_, Argument::Bytes(bytes)) => bytes.len(),
            (_, Argument::Threadgroup(length)) => *length,
        };
        Some((&*parameter.name, Detail::Count(length as u64)))
    }))
}
