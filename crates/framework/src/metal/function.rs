//! `MTLFunction`.

use std::sync::OnceLock;

use anymetal::Kernel;
use anymetal::mtl::FunctionConstantValues;

use super::argument_encoder;
use super::base::{Base, define_base};
use super::compiling::{Failure, Handler, Outcome, deliver, in_background};
use super::constants::{Constant, Values};
use super::library::Library;
use crate::bridge::{Builder, Copied, Held, Id, class};
use crate::foundation::{Dictionary, ErrorOut, Text};
use crate::locks::Locked;
use crate::report::{self, Result, refuse};
use crate::settings;

#[derive(Clone, Default)]
pub struct FunctionDescriptor {
    name: Option<Copied>,
    specialized_name: Option<Copied>,
    values: Option<Copied>,
    options: usize,
    binary_archives: Option<Copied>,
}

class!(MTLFunctionDescriptor holds Locked<FunctionDescriptor>, define_function_descriptor);

fn define_function_descriptor(class: &mut Builder<Locked<FunctionDescriptor>>) {
    class.descriptor();
    class.constructor(
        "",
        "functionDescriptor",
        Locked::<FunctionDescriptor>::default,
    );
    class.property("name", |it| &mut it.name);
    class.property("specializedName", |it| &mut it.specialized_name);
    class.property("constantValues", |it| &mut it.values);
    class.property("options", |it| &mut it.options);
    class.property("binaryArchives", |it| &mut it.binary_archives);
}

pub struct Function {
    pub base: Base,
    pub library: Id<Library>,
    name: Text,
    /// Present if constants were given. Otherwise the kernel is looked up only when it is needed,
    /// since programs list the functions of whole libraries.
    pub specialized: Option<Kernel>,
    options: usize,
    constants: OnceLock<Id<Dictionary>>,
}

/// What a function is to be made from, fixed at the call.
struct Request {
    library: Id<Library>,
    name: String,
    new_name: Option<String>,
    values: Option<FunctionConstantValues>,
    options: usize,
}

impl Request {
    fn new(library: Id<Library>, name: Text, values: Option<Id<Values>>) -> Self {
        let values = values.map(|values| values.get());
        Self {
            library,
            name: name.to_string(),
            new_name: None,
            values,
            options: 0,
        }
    }

    fn described(library: Id<Library>, descriptor: Id<Locked<FunctionDescriptor>>) -> Result<Self> {
        let FunctionDescriptor {
            name,
            specialized_name,
            values,
            options,
            ..
        } = descriptor.get();
        let Some(Copied(name)) = name else {
            refuse!("the descriptor has no name")
        };
        let values = values.map(|Copied(values)| values.downcast()).transpose()?;
        let new_name = specialized_name.map(|Copied(name)| name.description());
        Ok(Self {
            new_name,
            options,
            ..Self::new(library, name.convert()?, values)
        })
    }

    fn make(self) -> Outcome<Function> {
        let (native, name) = (&self.library.native, &self.name);
        if !native.names().contains(name) {
            return Err(Failure::FunctionNotFound
                .because(format_args!("the library has no kernel `{name}`")));
        }
        let specialize = |values: FunctionConstantValues| {
            let plain = native.kernel(name)?;
            if settings::is_validating() {
                values.check_types(&plain)?;
            }
            let (values, warning) = values.used_by(&plain);
            warning.into_iter().for_each(report::warn);
            native.kernel_with(name, values)
        };
        // A function with a new name can no longer be looked up by it.
        let values = self.values.or(self
            .new_name
            .as_ref()
            .map(|_| FunctionConstantValues::new()));
        Ok(Id::new(Function {
            specialized: values.map(specialize).transpose().map_err(Failure::of)?,
            base: Base::new(&self.library.base.device),
            name: Text::new(self.new_name.as_ref().unwrap_or(name)),
            options: self.options,
            constants: OnceLock::new(),
            library: self.library,
        }))
    }
}

impl Function {
    pub fn kernel(&self) -> anymetal::Result<Kernel> {
        self.specialized
            .clone()
            .map_or_else(|| self.library.native.kernel(&self.name), Ok)
    }

    /// A kernel that cannot be compiled has none here, and its pipeline gives the error.
    fn constants(&self) -> Held<Id<Dictionary>> {
        let list = || {
            let constants = self
                .kernel()
                .map(|kernel| kernel.constants().to_vec())
                .unwrap_or_default();
            let entries = constants
                .iter()
                .map(Constant::new)
                .map(|it| (it.name.frozen(), it.any()));
            Id::new(Dictionary::of(entries))
        };
        Held(self.constants.get_or_init(list).clone())
    }
}

class!(MTLFunction holds Function, define_function);

fn define_function(class: &mut Builder<Function>) {
    const KERNEL: usize = 3;
    class.conforms_to(&[c"MTLFunction"]);
    define_base(class, |it| &it.base);
    class.method("name", |this: &Function| Held(this.name.clone()));
    class.method("functionType", |_: &Function| KERNEL);
    class.method("options", |this: &Function| this.options);
    class.method("functionConstantsDictionary", Function::constants);
    argument_encoder::define_function_makers(class);
}

pub fn define_makers(class: &mut Builder<Library>) {
    type Descriptor = Id<Locked<FunctionDescriptor>>;
    let later = |request: Request, handler: Handler| {
        in_background(move || deliver(&handler, &request.make()))
    };
    class.method(
        "newFunctionWithName:",
        |library: Id<Library>, name: Text| Request::new(library, name, None).make().ok(),
    );
    class.method(
        "newFunctionWithName:constantValues:error:",
        |library: Id<Library>, name: Text, values: Option<Id<Values>>, error: ErrorOut| {
            error.take(Request::new(library, name, values).make())
        },
    );
    class.method(
        "newFunctionWithName:constantValues:completionHandler:",
        move |library: Id<Library>, name: Text, values: Option<Id<Values>>, handler: Handler| {
            later(Request::new(library, name, values), handler)
        },
    );
    class.method(
        "newFunctionWithDescriptor:error:",
        |library: Id<Library>, descriptor: Descriptor, error: ErrorOut| {
            Request::described(library, descriptor).map(|request| error.take(request.make()))
        },
    );
    class.method(
        "newFunctionWithDescriptor:completionHandler:",
        move |library: Id<Library>, descriptor: Descriptor, handler: Handler| {
            Request::described(library, descriptor).map(|request| later(request, handler))
        },
    );
}
