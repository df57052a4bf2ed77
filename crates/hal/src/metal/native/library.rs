//! Libraries from Apple's compiler, and their functions.

use std::collections::BTreeSet;
use std::ptr::NonNull;
use std::sync::Arc;

use anymetal_reflect::{
    CompileError, CompileOptions, ConstantValue, ConstantValues, Diagnostic, FunctionConstant,
    MathMode, Signature, Source,
};
use dispatch2::DispatchData;
use objc2::rc::{Retained, autoreleasepool};
use objc2_foundation::{NSError, NSString};
use objc2_metal::{
    MTLCompileOptions, MTLDevice, MTLFunction, MTLFunctionConstant, MTLFunctionConstantValues,
    MTLFunctionType, MTLLanguageVersion, MTLLibrary, MTLMathFloatingPointFunctions, MTLMathMode,
};

use super::kernel::Kernel;
use super::object::{Object, created};
use crate::metal::translate::includes::Expanded;
use crate::metal::translate::{diagnostics, optional, reflection, versions};
use crate::{Error, Kernel as _, Result};

/// The first with `mathMode`.
const MATH_MODE_MACOS: u32 = 15;
/// The first with `os_log`.
const LOGGING_MACOS: u32 = 15;
const LOGGING_LANGUAGE: u32 = 320;

type Constants = Vec<Retained<MTLFunctionConstant>>;

pub(super) struct Library {
    device: Object<dyn MTLDevice>,
    raw: Object<dyn MTLLibrary>,
    names: Vec<String>,
    /// The parameters that can be switched off; unknown without the source.
    optional_names: BTreeSet<String>,
}

impl Library {
    pub(super) fn compile(
        device: &Object<dyn MTLDevice>,
        macos: u32,
        source: &Source,
        options: &CompileOptions,
    ) -> Result<Self> {
        let settings = MTLCompileOptions::new();
        settings.setLanguageVersion(MTLLanguageVersion(versions::language_code(
            options.language_version,
            macos,
        )?));
        if macos >= MATH_MODE_MACOS {
            let (mode, functions) = match options.math {
                MathMode::Fast => (MTLMathMode::Fast, MTLMathFloatingPointFunctions::Fast),
                MathMode::Relaxed => (MTLMathMode::Relaxed, MTLMathFloatingPointFunctions::Fast),
                _ => (MTLMathMode::Safe, MTLMathFloatingPointFunctions::Precise),
            };
            settings.setMathMode(mode);
            settings.setMathFloatingPointFunctions(functions);
        } else {
            #[allow(deprecated, reason = "it is all that these systems have")]
            settings.setFastMathEnabled(options.math == MathMode::Fast);
        }
        let expanded = Expanded::new(source, options)?;
        if macos >= LOGGING_MACOS
            && options.language_version.unwrap_or_default().macro_value() >= LOGGING_LANGUAGE
            && expanded.text.contains("os_log")
        {
            settings.setEnableLogging(true);
        }
        let raw = device
            .newLibraryWithSource_options_error(
                &NSString::from_str(&expanded.text),
                Some(&settings),
            )
            .map_err(|error| {
                diagnostics::parse(&error.localizedDescription().to_string(), &expanded)
            })?;
        Ok(Self {
            optional_names: optional::names(&expanded.text),
            ..Self::new(device, raw.into())
        })
    }

    pub(super) fn load(device: &Object<dyn MTLDevice>, contents: &[u8]) -> Result<Self> {
        let raw = device.newLibraryWithData_error(&DispatchData::from_bytes(contents));
        Ok(Self::new(
            device,
            raw.map_err(|error| refusal("the library", &error))?.into(),
        ))
    }

    fn new(device: &Object<dyn MTLDevice>, raw: Object<dyn MTLLibrary>) -> Self {
        let is_kernel = |name: &Retained<NSString>| {
            autoreleasepool(|_| {
                raw.newFunctionWithName(name)
                    .is_some_and(|function| function.functionType() == MTLFunctionType::Kernel)
            })
        };
        let names = raw
            .functionNames()
            .iter()
            .filter(is_kernel)
            .map(|name| name.to_string())
            .collect();
        Self {
            device: device.clone(),
            raw,
            names,
            optional_names: BTreeSet::new(),
        }
    }

    /// The function as it is before constants are set, and those constants in order of index.
    fn function(&self, name: &str) -> Result<(Object<dyn MTLFunction>, Constants)> {
        let function = created(
            self.raw.newFunctionWithName(&NSString::from_str(name)),
            "a function",
        )?;
        let mut constants = function.functionConstantsDictionary().allValues().to_vec();
        constants.sort_by_key(|constant| constant.index());
        Ok((function, constants))
    }

    fn constants_of(&self, name: &str) -> Result<Vec<FunctionConstant>> {
        let describe = |constant: &Retained<MTLFunctionConstant>| {
            let unknown = || {
                Error::Device(format!(
                    "function constant `{}` has an unknown type",
                    constant.name()
                ))
            };
            Ok(FunctionConstant::new(
                constant.name().to_string(),
                constant.index() as u32,
                reflection::basic_type(constant.r#type().0).ok_or_else(unknown)?,
                constant.required(),
            ))
        };
        self.function(name)?.1.iter().map(describe).collect()
    }

    fn build(&self, name: &str, values: &ConstantValues) -> Result<Kernel> {
        let (mut function, constants) = self.function(name)?;
        // Even with no value set, a function that has constants must be specialised.
        if !constants.is_empty() {
            let settings = MTLFunctionConstantValues::new();
            for constant in &constants {
                if let Some(ConstantValue(bytes)) = values.get(&(constant.index() as u32)) {
                    // SAFETY: the bytes have the size of the constant's type, and Metal copies them.
                    unsafe {
                        settings.setConstantValue_type_atIndex(
                            NonNull::from(&bytes[..]).cast(),
                            constant.r#type(),
                            constant.index(),
                        )
                    };
                }
            }
            let specialised = self
                .raw
                .newFunctionWithName_constantValues_error(&NSString::from_str(name), &settings);
            function = specialised
                .map_err(|error| refusal(&format!("kernel `{name}`"), &error))?
                .into();
        }
        Kernel::new(&self.device, name, &function, &self.optional_names)
    }
}

impl crate::Library for Library {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn signature(&self, name: &str) -> Result<Signature> {
        autoreleasepool(|_| {
            // Only a pipeline has reflection, so one is built with every constant switched on.
            let constants = self.constants_of(name)?;
            let values = constants
                .iter()
                .map(|constant| (constant.index, reflection::one(&constant.data_type)));
            let parameters = match self.build(name, &values.collect()) {
                Ok(kernel) => kernel.info().parameters.clone(),
                // The user's own values may yet work.
                Err(_) if !constants.is_empty() => Vec::new(),
                Err(error) => return Err(error),
            };
            Ok(Signature {
                name: name.to_owned(),
                parameters,
                built_ins: Vec::new(),
                constants,
                max_threads_per_group: None,
                required_group_size: None,
                logs: false,
            })
        })
    }

    fn constants(&self) -> Result<Vec<(String, u32)>> {
        let each = self
            .names
            .iter()
            .map(|name| autoreleasepool(|_| self.constants_of(name)));
        let all = each.collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(all
            .map(|constant| (constant.name, constant.index))
            .collect())
    }

    fn kernel(&self, name: &str, constants: &ConstantValues) -> Result<Arc<dyn crate::Kernel>> {
        Ok(Arc::new(autoreleasepool(|_| self.build(name, constants))?))
    }
}

/// Metal's reason for refusing `what`.
pub(super) fn refusal(what: &str, error: &NSError) -> Error {
    let message = format!("Metal refused {what}: {}", error.localizedDescription());
    CompileError::from(Diagnostic::error(message, None)).into()
}
